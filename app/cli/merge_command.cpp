#include "app/cli/merge_command.hpp"

#include <memory>

#include "app/report/junit.hpp"
#include "app/report/merge.hpp"
#include "app/report/output_paths.hpp"
#include "app/report/style.hpp"
#include "app/report/totals.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

struct MergeFlags {
  Words shards;
  Words labels;
  std::string report;
  std::string junit;
  bool partial = false;
};

ExitCode run_merge(const MergeFlags& flags) {
  if (flags.shards.empty() || (flags.report.empty() && flags.junit.empty()))
    throw InputError("name the shards and an output, such as: layercheck merge shard-*.json --report all.json");
  const Words outputs{flags.report, flags.junit};
  note_reports_as_inputs(flags.shards);
  const OutputClaim claim(outputs);
  check_not_a_report(flags.junit);

  const MergedReport merged = merge_shards(flags.shards, flags.labels);
  if (!merged.gaps.empty() && !flags.partial)
    throw InputError("{}; --partial merges what there is", join(merged.gaps, "; "));
  for (const Words& sentences : {merged.gaps, merged.warnings}) {
    for (const std::string& sentence : sentences) show(stderr, fmt::format("warning: {}\n", printable_line(sentence)));
  }
  if (!flags.report.empty()) write_report(flags.report, *merged.header, merged.cases);
  if (!flags.junit.empty()) write_junit(flags.junit, *merged.header, merged.cases);

  const StatusCounts counts = count_statuses(merged.cases);
  const std::string partial = printable_line(partial_verdict(*merged.header, counts));
  show(uses_standard_output(outputs) ? stderr : stdout,
       fmt::format("{}{}{}\n", counts.to_string(), merged.gaps.empty() ? "" : " (incomplete)",
                   partial.empty() ? "" : "; " + partial));
  if (counts.any_went_wrong() || !merged.gaps.empty()) return kExitFailed;
  return counts.total() > counts[Status::unsupported] ? kExitPassed : kExitNothingRan;
}

}  // namespace

Command merge_command() {
  const auto flags = std::make_shared<MergeFlags>();
  return {"merge",
          "Join the reports of a sweep's shards into one",
          {{"shards", &flags->shards, "FILE", "The report of each --shard I/N, in any order"},
           {"--report", &flags->report, "FILE", "Write the JSON report; - is standard output"},
           {"--label", &flags->labels, "KEY=VALUE", "Note this in the report, beside the shards' labels"},
           {"--junit", &flags->junit, "FILE", "Write JUnit XML"},
           {"--partial", &flags->partial, "", "Accept missing or unfinished shards, and mark the result incomplete"}},
          [flags] { return run_merge(*flags); },
          "Exits as the whole sweep would have.\n\n"
          "Example:\n"
          "  layercheck merge shard-*.json --report all.json --junit all.xml"};
}

}  // namespace layercheck
