#include "app/cli/compare_command.hpp"

#include <future>
#include <memory>

#include "app/report/compare/outputs.hpp"
#include "app/report/output_paths.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

struct CompareFlags {
  Words reports;
  std::string threshold;
  std::string baseline;
  std::string markdown;
  std::string json;
  std::string csv;
  std::string html;
};

std::vector<LoadedReport> load_reports(const Words& paths, bool with_details) {
  std::vector<std::future<LoadedReport>> loading;
  for (const std::string& path : paths)
    loading.push_back(std::async(std::launch::async, load_report, path, with_details));
  std::vector<LoadedReport> reports;
  reports.reserve(loading.size());
  for (auto& report : loading) reports.push_back(report.get());
  return reports;
}

ExitCode run_compare(const CompareFlags& flags) {
  if (flags.reports.empty())
    throw InputError("name one or more reports, such as: layercheck compare before.json after.json");
  CompareSettings settings{.baseline = flags.baseline};
  if (!flags.threshold.empty()) settings.threshold = parse_threshold(flags.threshold);
  const Words outputs{flags.markdown, flags.json, flags.csv, flags.html};
  note_reports_as_inputs(flags.reports);
  const OutputClaim claim(outputs);
  for (const std::string& path : outputs) check_not_a_report(path);

  const std::vector<LoadedReport> reports = load_reports(flags.reports, !flags.json.empty() || !flags.html.empty());
  const ReportComparison comparison = compare_reports(reports, settings);
  if (!flags.markdown.empty()) replace_file(flags.markdown, comparison_as_markdown(comparison));
  if (!flags.json.empty()) replace_file(flags.json, comparison_as_json(comparison));
  if (!flags.csv.empty()) {
    const std::string table = comparison_as_csv(comparison);  // CSV has no escapes, so only a file keeps every byte.
    replace_file(flags.csv, is_stream(flags.csv) ? printable_keeping_line_ends(table) : table);
  }
  if (!flags.html.empty()) replace_file(flags.html, comparison_as_html(comparison));
  if (!uses_standard_output(outputs) && has_standard_output())
    replace_file("-", comparison_as_text(comparison, Style(stdout)));
  return comparison.regressions > 0 ? kExitFailed : kExitPassed;
}

}  // namespace

Command compare_command() {
  const auto flags = std::make_shared<CompareFlags>();
  return {
      "compare",
      "Compare the reports of runs, drivers or devices, or show one report",
      {{"reports", &flags->reports, "FILE", "JSON reports; the later ones are measured against the first"},
       {"--threshold", &flags->threshold, "PERCENT", "The least change of time that counts, beside the noise [10%]"},
       {"--baseline", &flags->baseline, "BACKEND", "The backend that others are measured against [the first]"},
       {"--html", &flags->html, "FILE", "Write one page that works offline"},
       {"--markdown", &flags->markdown, "FILE", "Write a summary for a pull request; - is standard output"},
       {"--json", &flags->json, "FILE", "Write every case and change as JSON"},
       {"--csv", &flags->csv, "FILE", "Write a row for each case and backend"}},
      [flags] { return run_compare(*flags); },
      "Exits with 1 if a later report has a worse verdict, or a slower case on the same device.\n\n"
      "Examples:\n"
      "  layercheck compare before.json after.json --threshold 5%\n"
      "  layercheck compare cpu.json gpu.json --html devices.html\n"
      "  layercheck compare nightly.json --markdown -"};
}

}  // namespace layercheck
