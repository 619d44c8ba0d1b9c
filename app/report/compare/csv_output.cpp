#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>

#include "app/report/compare/outputs.hpp"

namespace layercheck {
namespace {

/// A spreadsheet would run a text that starts like a formula; an apostrophe keeps it text.
std::string csv_text(std::string_view text) {
  const std::string cell = (text.find_first_of("=+-@\t\r") == 0 ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + "\"";
}

std::string csv_number(std::optional<double> number) {
  return number ? fmt::format("{:.6g}", *number) : "";
}

std::string csv_timing(const ReportedResult* result, double ReportedTiming::*figure) {
  return result != nullptr && result->timing ? csv_number(*result->timing.*figure) : "";
}

constexpr std::string_view kCsvResultHeadings =
    "status,reason,implementation,budget_used,max_abs_error,median_us,gflops,gbytes_per_s";

std::string csv_result(const ReportedResult* result) {
  if (result == nullptr) return ",,,,,,,";
  return join({to_string(result->status), csv_text(result->reason), csv_text(result->implementation),
               csv_number(result->budget_used), csv_number(result->max_abs_error),
               csv_timing(result, &ReportedTiming::median_us), csv_timing(result, &ReportedTiming::gflops),
               csv_timing(result, &ReportedTiming::gbytes_per_s)},
              ",");
}

constexpr std::string_view kCsvChangeHeadings =
    "baseline,baseline_status,baseline_median_us,speedup,noise,verdict_change,accuracy_change,speed_change,regression";

std::string csv_change(const ReportComparison& comparison, const Column& column, std::size_t row) {
  if (!column.baseline) return ",,,,,,,,";
  const Column& baseline = comparison.columns[*column.baseline];
  const ReportedResult* before = baseline.results[row];
  const Change& change = column.changes[row];
  return fmt::format("{},{},{},{},{},{},{},{},{}", csv_text(baseline.label),
                     before != nullptr ? to_string(before->status) : "", csv_timing(before, &ReportedTiming::median_us),
                     csv_number(change.speedup), change.speedup ? csv_number(change.noise) : "",
                     to_string(change.verdict), to_string(change.accuracy), to_string(change.speed), change.regression);
}

/// What the totals of models add to the table.
class CsvTotals {
 public:
  static constexpr std::string_view kHeadings = ",total,occurrences,total_us,share";

  explicit CsvTotals(const ReportComparison& comparison)
      : comparison_(comparison), totals_(compared_totals(comparison)) {
    for (const Json& total : totals_) {
      for (const Json& layer : total["layers"]) {
        const auto count = layer["occurrences"].get<double>();
        const bool is_timed = layer.contains("median_us");
        places_[{total["column"].get<std::size_t>(), layer.value("id", "")}].push_back(
            fmt::format(",{},{:.0f},{},{}", csv_text(total.value("title", "")), count,
                        is_timed ? csv_number(count * layer.value("median_us", 0.0)) : "",
                        is_timed ? csv_number(layer.value("share", 0.0)) : ""));
      }
    }
  }

  bool empty() const { return totals_.empty(); }

  /// The last cells of a case's row, once for each total that it is part of.
  Words endings(std::size_t column, const std::string& id) const {
    const auto found = places_.find({column, id});
    return found != places_.end() ? found->second : Words{empty() ? "" : ",,,,"};
  }

  std::string sum_rows() const {
    std::string text;
    for (const Json& total : totals_) {
      const Column& column = comparison_.columns[total["column"].get<std::size_t>()];
      const std::string gaps = total.value("gaps", "");
      text += fmt::format("total,,,,{},{},{},{},{},,,,,,,,,,,,,,,,{},,{},1\n",
                          csv_text(comparison_.reports[column.report].path), csv_text(column.device.backend),
                          csv_text(column.device.name), gaps.empty() ? "whole" : "partial", csv_text(gaps),
                          csv_text(total.value("title", "")), csv_number(total.value("total_us", 0.0)));
    }
    return text;
  }

 private:
  const ReportComparison& comparison_;
  Json totals_;
  std::map<std::pair<std::size_t, std::string>, Words> places_;
};

}  // namespace

std::string comparison_as_csv(const ReportComparison& comparison) {
  const CsvTotals totals(comparison);
  std::string text = fmt::format("id,name,layer,dtype,report,backend,device,{},{}{}\n", kCsvResultHeadings,
                                 kCsvChangeHeadings, totals.empty() ? "" : CsvTotals::kHeadings);
  for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
    const ReportedResult& first = *comparison.rows[row];
    for (std::size_t index = 0; index < comparison.columns.size(); ++index) {
      const Column& column = comparison.columns[index];
      const bool is_missing = column.baseline && column.changes[row].verdict == Trend::missing;
      if (column.results[row] == nullptr && !is_missing) continue;
      std::string line;
      for (const std::string* cell :
           {&first.id, &first.name, &first.layer, &first.dtype, &comparison.reports[column.report].path,
            &column.device.backend, &column.device.name})
        line += csv_text(*cell) + ",";
      line += fmt::format("{},{}", csv_result(column.results[row]), csv_change(comparison, column, row));
      for (const std::string& ending : totals.endings(index, first.id)) text += line + ending + "\n";
    }
  }
  return text + totals.sum_rows();
}

}  // namespace layercheck
