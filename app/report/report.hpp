#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "app/json.hpp"
#include "app/report/status.hpp"

namespace layercheck {

constexpr int kReportVersion = 1;

/// One entry of a report's `cases`. It is kept as compact JSON text, a tenth the size of the parsed form.
struct CaseEntry {
  Status status = Status::error;
  std::string text;  ///< Empty while the case has not run.
};

class StatusCounts {
 public:
  void add(Status status) { ++counts_[static_cast<std::size_t>(status)]; }
  int64_t operator[](Status status) const { return counts_[static_cast<std::size_t>(status)]; }
  int64_t total() const;
  /// Of the statuses that turn a run red.
  int64_t wrong() const;
  bool any_went_wrong() const { return wrong() > 0; }
  /// "12 passed, 1 failed, 3 unsupported"
  std::string to_string() const;

 private:
  std::array<int64_t, 8> counts_{};
};

StatusCounts count_statuses(const std::vector<CaseEntry>& cases);
/// The total and each status's count.
Json summary_json(const StatusCounts& counts);

/// Writes `header` (every key but `summary` and `cases`), the summary, and the entries that ran, one per line.
/// The file is replaced atomically; "-" is standard output. Throws InputError.
void write_report(const std::filesystem::path& path, const Json& header, const std::vector<CaseEntry>& cases);

}  // namespace layercheck
