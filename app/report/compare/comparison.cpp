#include "app/report/compare/comparison.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "app/report/compare/pairing.hpp"
#include "app/report/totals.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

constexpr std::size_t kMostColumns = 256;

Column& column_of(ReportComparison& comparison, std::size_t report, const std::string& backend) {
  for (Column& column : comparison.columns) {
    if (column.report == report && column.device.backend == backend) return column;
  }
  if (comparison.columns.size() == kMostColumns) {
    throw InputError("{}: too many backends to compare: the limit is {} in all reports together",
                     comparison.reports[report].path, kMostColumns);
  }
  Column column{.report = report, .device = {.backend = backend}};
  for (const ReportedDevice& device : comparison.reports[report].devices) {
    if (device.backend == backend) column.device = device;
  }
  return comparison.columns.emplace_back(std::move(column));
}

/// An id that a backend has several times gets several rows, which join in order.
void join_on_id(ReportComparison& comparison) {
  std::unordered_map<std::string_view, std::vector<std::size_t>> rows_by_id;
  for (std::size_t report = 0; report < comparison.reports.size(); ++report) {
    for (const ReportedResult& result : comparison.reports[report].results) {
      Column& column = column_of(comparison, report, result.backend);
      column.results.resize(comparison.rows.size() + 1);
      std::vector<std::size_t>& rows = rows_by_id[result.id];
      auto free = std::partition_point(rows.begin(), rows.end(),
                                       [&](std::size_t row) { return column.results[row] != nullptr; });
      if (free == rows.end()) {
        free = rows.insert(free, comparison.rows.size());
        comparison.rows.push_back(&result);
      }
      column.results[*free] = &result;
      column.counts.add(result.status);
    }
  }
}

void check_cases_are_shared(const std::vector<LoadedReport>& reports) {
  std::set<std::string_view> ids;
  for (const LoadedReport& report : reports) {
    if (report.results.empty()) throw NothingToRun(fmt::format("{} holds no case", report.path));
    if (reports.size() > 1 && ids.empty()) {
      for (const ReportedResult& result : report.results) ids.insert(result.id);
    }
    const auto is_shared = [&](const ReportedResult& result) { return ids.contains(result.id); };
    if (ids.empty() || std::any_of(report.results.begin(), report.results.end(), is_shared)) continue;
    throw NothingToRun(fmt::format(R"({} and {} share no case: one starts with "{}", the other with "{}")",
                                   reports[0].path, report.path, reports[0].results[0].id, report.results[0].id));
  }
}

void label_columns(ReportComparison& comparison) {
  Words paths;
  for (const LoadedReport& report : comparison.reports) paths.push_back(report.path);
  const Words labels = short_names(paths);
  for (Column& column : comparison.columns) {
    const std::string& backend = column.device.backend;
    const std::string& report = labels[column.report];
    column.label = labels.size() == 1 || report == backend ? backend : fmt::format("{} {}", report, backend);
  }
}

void judge_column(ReportComparison& comparison, Column& column) {
  const Column& baseline = comparison.columns[*column.baseline];
  for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
    const Change& change = column.changes.emplace_back(
        judge_change(baseline.results[row], column.results[row], column.relation, comparison.threshold));
    comparison.regressions += change.regression ? 1 : 0;
    if (!change.speedup) continue;
    column.speedup.add(*change.speedup);
    column.layer_speedups[comparison.rows[row]->layer].add(*change.speedup);
  }
}

const ReportedTiming* first_timing(const Column& column) {
  for (const ReportedResult* result : column.results) {
    if (result != nullptr && result->timing) return &*result->timing;
  }
  return nullptr;
}

void add_column_notes(ReportComparison& comparison, const Column& column) {
  Words& notes = comparison.notes;
  const ReportedTiming* timing = first_timing(column);
  if (timing != nullptr && timing->emulated)
    notes.push_back(fmt::format("{} ran in an emulator, so its times are not compared.", column.label));
  if (!column.baseline) return;
  const Column& baseline = comparison.columns[*column.baseline];
  const ReportedTiming* baseline_timing = first_timing(baseline);
  if (const auto [before, after] = driver_versions(baseline.device, column.device);
      column.relation == Relation::rerun && before != after) {
    notes.push_back(fmt::format("{}: the driver changed from {} to {}.", column.label, before, after));
  }
  if (column.relation == Relation::rerun && timing != nullptr && baseline_timing != nullptr &&
      timing->conditions != baseline_timing->conditions) {
    notes.push_back(fmt::format("{} was timed with {}, but {} with {}.", column.label, timing->conditions,
                                baseline.label, baseline_timing->conditions));
  }
  const auto hidden = std::count_if(column.changes.begin(), column.changes.end(), [&](const Change& change) {
    return change.speed == Trend::same && 1 / change.speedup.value_or(1) > 1 + comparison.threshold;
  });
  if (column.relation == Relation::rerun && hidden > 0) {
    notes.push_back(fmt::format(
        "{}: noise may explain why {} case(s) took longer than the threshold allows. A quieter machine or a longer "
        "--max-time would tell.",
        column.label, hidden));
  }
  if (column.relation == Relation::other_device && column.speedup.count() > 0) {
    notes.push_back(fmt::format("{} is another backend or device than {}, so a slower case is not a regression.",
                                column.label, baseline.label));
  }
}

}  // namespace

ReportComparison compare_reports(const std::vector<LoadedReport>& reports, const CompareSettings& settings) {
  check_cases_are_shared(reports);
  ReportComparison comparison{reports, settings.threshold};
  join_on_id(comparison);
  choose_baselines(comparison.columns, settings.baseline);
  label_columns(comparison);
  for (const LoadedReport& report : reports) {
    if (!report.complete) comparison.notes.push_back(fmt::format("{} is incomplete.", report.path));
    if (reports.size() > 1 && !report.partial.empty())
      comparison.notes.push_back(fmt::format("{} is {}.", report.path, report.partial));
  }
  for (Column& column : comparison.columns) column.results.resize(comparison.rows.size());
  for (Column& column : comparison.columns) {
    if (column.baseline) judge_column(comparison, column);
    add_column_notes(comparison, column);
  }
  return comparison;
}

Json compared_totals(const ReportComparison& comparison) {
  Json totals = Json::array();
  std::map<std::string, std::size_t> positions;
  for (std::size_t index = 0; index < comparison.columns.size(); ++index) {
    const Column& column = comparison.columns[index];
    const LoadedReport& report = comparison.reports[column.report];
    if (!report.totals) continue;
    for (Json total : *report.totals) {
      if (total["backend"] != column.device.backend) continue;
      positions.try_emplace(total_title(total), positions.size());
      total.update({{"backend", column.label},
                    {"column", index},
                    {"title", total_title(total)},
                    {"cache", column.device.backend == "file" ? "" : report.cache},
                    {"gaps", total_gaps(total)}});
      totals.push_back(std::move(total));
    }
  }
  std::stable_sort(totals.begin(), totals.end(), [&](const Json& a, const Json& b) {
    return positions.at(a.value("title", "")) < positions.at(b.value("title", ""));
  });
  return totals;
}

}  // namespace layercheck
