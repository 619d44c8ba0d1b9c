#include "app/report/report.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <numeric>

#include "app/report/printable.hpp"
#include "core/file.hpp"

namespace layercheck {

int64_t StatusCounts::total() const {
  return std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
}

int64_t StatusCounts::wrong() const {
  int64_t count = 0;
  for (std::size_t i = 0; i < counts_.size(); ++i) count += went_wrong(static_cast<Status>(i)) ? counts_[i] : 0;
  return count;
}

std::string StatusCounts::to_string() const {
  Words parts;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    if (counts_[i] > 0 || static_cast<Status>(i) <= Status::failed)
      parts.push_back(fmt::format("{} {}", counts_[i], status_names()[i]));
  }
  return join(parts, ", ");
}

StatusCounts count_statuses(const std::vector<CaseEntry>& cases) {
  StatusCounts counts;
  for (const CaseEntry& entry : cases) {
    if (!entry.text.empty()) counts.add(entry.status);
  }
  return counts;
}

Json summary_json(const StatusCounts& counts) {
  Json summary{{"total", counts.total()}};
  for (const std::string& name : status_names()) summary[name] = counts[parse_status(name)];
  return summary;
}

void write_report(const std::filesystem::path& path, const Json& header, const std::vector<CaseEntry>& cases) {
  Json head = header;
  head["summary"] = summary_json(count_statuses(cases));
  const std::string head_text = printable_json(to_text(head, 2));

  FileReplacement file(path);
  file.write(std::string_view(head_text).substr(0, head_text.rfind('\n')));
  file.write(",\n  \"cases\": [");
  std::string_view separator = "\n    ";
  for (const CaseEntry& entry : cases) {
    if (entry.text.empty()) continue;
    file.write(separator);
    file.write(printable_json(entry.text));
    separator = ",\n    ";
  }
  file.write("\n  ]\n}\n");
  file.commit();
}

}  // namespace layercheck
