#include "app/cli/trend_command.hpp"

#include <algorithm>
#include <memory>

#include "app/report/compare/change.hpp"
#include "app/report/output_paths.hpp"
#include "app/report/trend/outputs.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

struct TrendFlags {
  Words reports;
  std::string threshold;
  std::string json;
  std::string html;
  bool verbose = false;
};

/// What an earlier `trend` wrote may lie among the reports, and is no input.
Words without_outputs(Words files, const Words& outputs) {
  std::erase_if(files, [&](const std::string& file) {
    return std::ranges::any_of(outputs, [&](const std::string& output) {
      std::error_code absent;
      return std::filesystem::equivalent(file, output, absent);
    });
  });
  return files;
}

ExitCode run_trend(const TrendFlags& flags) {
  if (flags.reports.empty()) throw InputError("name some reports or their folder, such as: layercheck trend reports/");
  const double threshold = flags.threshold.empty() ? kDefaultThreshold : parse_threshold(flags.threshold);
  const Words files = files_in(flags.reports);
  const Words outputs{flags.json, flags.html};
  note_reports_as_inputs(without_outputs(files, outputs));
  const OutputClaim claim(outputs);
  for (const std::string& path : outputs) check_not_a_report(path);

  const History history = load_history(files);
  const HistoryFindings trend = examine_history(history, threshold);
  if (!flags.json.empty()) replace_file(flags.json, trend_as_json(trend));
  if (!flags.html.empty()) replace_file(flags.html, trend_as_html(trend));
  if (!uses_standard_output(outputs) && has_standard_output())
    replace_file("-", trend_as_text(trend, Style(stdout), flags.verbose));
  return trend.regressions > 0 ? kExitFailed : kExitPassed;
}

}  // namespace

Command trend_command() {
  const auto flags = std::make_shared<TrendFlags>();
  return {
      "trend",
      "Tell what broke, slowed or was fixed over many reports, and since when",
      {{"reports", &flags->reports, "FILE", "JSON reports in any order, or folders of them"},
       {"--threshold", &flags->threshold, "PERCENT", "The least change of time that counts, beside the noise [10%]"},
       {"--html", &flags->html, "FILE", "Write one page that works offline"},
       {"--json", &flags->json, "FILE", "Write every change and history as JSON; - is standard output"},
       {"--verbose", &flags->verbose, "", "List every case of every finding"}},
      [flags] { return run_trend(*flags); },
      "Exits with 1 if a case broke or slowed, and is still worse in the last report.\n\n"
      "Examples:\n"
      "  layercheck bench nightly.json --label commit=3f2a1c --report reports/monday.json\n"
      "  layercheck trend reports --html trend.html"};
}

}  // namespace layercheck
