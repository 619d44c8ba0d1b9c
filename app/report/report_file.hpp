#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "app/json.hpp"

namespace layercheck {

constexpr int64_t kMaxReportBytes = int64_t{2} << 30;

/// Reads a report as strictly as a config, hands each entry of `cases` to `take` in turn, and returns the rest. The
/// keys that this version reads have been checked for their types; others are kept as they are.
/// Throws InputError with the line and column.
Json read_report(const std::filesystem::path& path, const std::function<void(Json& entry)>& take);
/// The same for a report's text. `name` stands for the file in errors.
Json parse_report(const std::string& name, std::string text, const std::function<void(Json& entry)>& take);

/// The checks that read_report makes of one entry. Throws InputError.
void check_entry(Json& entry);
/// The same without the keys that say which case it is, as a worker sends it.
void check_outcome(Json& entry);

/// Where a run keeps its results until `report` is complete.
std::filesystem::path journal_path(const std::filesystem::path& report);

bool is_report(const std::filesystem::path& path);

}  // namespace layercheck
