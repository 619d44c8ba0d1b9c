#include "app/runner/sweep_outputs.hpp"

#include <nlohmann/json.hpp>

#include "app/judge/dump.hpp"
#include "app/report/report_file.hpp"
#include "app/runner/case_files.hpp"
#include "core/file.hpp"

namespace layercheck {

SweepOutputs::SweepOutputs(const SweepOptions& options) : options_(options) {
  if (options.report == "-" && options.junit == "-")
    throw InputError("--report and --junit cannot both go to standard output");
  if (options.resume && !has_journal()) throw InputError("--resume needs the --report file of the run to continue");
  claim_ = OutputClaim(files());
}

bool SweepOutputs::has_journal() const {
  return !options_.report.empty() && !is_stream(options_.report);
}

Words SweepOutputs::files() const {
  return {options_.report, has_journal() ? journal_path(options_.report).string() : "", options_.junit};
}

std::filesystem::path SweepOutputs::dump_folder(const PlannedEntry& entry) const {
  if (options_.dump.empty()) return {};
  return std::filesystem::path(options_.dump) / fmt::format("{:04}", entry.index + 1);
}

bool SweepOutputs::lacks_dump(const PlannedEntry& entry, const Json& earlier) const {
  if (options_.dump.empty()) return false;
  const auto folder = earlier.find("dump");
  std::error_code absent;
  return folder == earlier.end() || !folder->is_string() ||
         !std::filesystem::equivalent(folder->get<std::string>(), dump_folder(entry), absent);
}

void SweepOutputs::prepare(const std::vector<PlannedEntry>& entries) {
  Words outputs = files();
  if (options_.dump.empty()) return check_outputs_distinct(outputs);
  outputs.push_back(options_.dump + "/");
  std::error_code error;
  for (const PlannedEntry& entry : entries) {
    const std::filesystem::path folder = dump_folder(entry);
    outputs.push_back(folder);
    if (!std::filesystem::exists(folder, error)) continue;
    for (const auto& file : dumped_files(parse_case(Json::parse(entry.item->settings))))
      outputs.push_back(folder / file);
  }
  check_outputs_distinct(outputs);
  std::filesystem::create_directories(options_.dump, error);
  if (error) throw InputError("{}: cannot write: {}", options_.dump, error.message());
  check_replaceable(std::filesystem::path(options_.dump) / "params.json");
  const Shard shard = options_.shard.value_or(Shard{});
  claim_.add_part_of_folder(options_.dump, fmt::format("dump-{}-of-{}", shard.index, shard.count));
  for (const std::string& file : files()) {
    if (!file.empty()) check_replaceable(file);  // It may have just become a folder.
  }
}

}  // namespace layercheck
