#include "app/runner/journal.hpp"

#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstring>

#include "app/report/checked_json.hpp"
#include "app/report/report_file.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck {

Json parse_journal(std::string_view text, const std::function<void(Json&)>& take) {
  const auto next_line = [&] {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    return parse_within_limits(line).value_or(Json());
  };
  Json run = next_line();
  if (!run.is_object()) throw InputError("its first line describes no run");
  while (!text.empty()) {
    Json entry = next_line();
    try {
      check_entry(entry);
    } catch (const InputError&) {
      continue;
    }
    take(entry);
  }
  return run;
}

Journal::Journal(const std::filesystem::path& report, const Json& run, const std::vector<CaseEntry>& entries)
    : path_(journal_path(report)) {
  FileReplacement fresh(path_);
  fresh.write(to_text(run) + "\n");
  for (const CaseEntry& entry : entries) {
    if (!entry.text.empty()) fresh.write(entry.text + "\n");
  }
  fresh.commit();
  file_.open(path_, std::ios::app);
}

void Journal::append(const std::string& entry) {
  if (!(file_ << entry << '\n' << std::flush))
    throw InputError("{}: cannot write: {}", path_.string(), std::strerror(errno));
}

void Journal::remove() {
  file_.close();
  std::filesystem::remove(path_);
}

}  // namespace layercheck
