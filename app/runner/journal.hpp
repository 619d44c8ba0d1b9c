#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

#include "app/report/report.hpp"

namespace layercheck {

/// Returns a journal's `run`, and hands over each entry, checked as a report's are. A damaged line is skipped, since a
/// kill may have torn it. Takes any bytes, and throws only InputError.
Json parse_journal(std::string_view text, const std::function<void(Json&)>& take);

/// `<report>.journal`: the report's `run`, then each finished entry on a line, so that a kill loses only running cases.
class Journal {
 public:
  /// Replaces any earlier journal with one that holds `entries`. These three throw InputError.
  Journal(const std::filesystem::path& report, const Json& run, const std::vector<CaseEntry>& entries);
  void append(const std::string& entry);
  /// Once the report holds everything.
  void remove();

 private:
  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace layercheck
