#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/report/compare/change.hpp"
#include "app/report/geometric_mean.hpp"
#include "app/report/report.hpp"

namespace layercheck {

/// One backend of one report.
struct Column {
  std::string label;
  std::size_t report = 0;
  ReportedDevice device;
  std::vector<const ReportedResult*> results;  ///< By row; null where the column lacks the case.
  StatusCounts counts;

  std::optional<std::size_t> baseline;  ///< The column that this one is measured against. The rest needs it.
  Relation relation = Relation::same_report;
  std::vector<Change> changes;  ///< By row.
  GeometricMean speedup;
  std::map<std::string, GeometricMean> layer_speedups;
};

struct CompareSettings {
  double threshold = kDefaultThreshold;
  std::string baseline;  ///< A backend of the first report; empty for its first.
};

/// Reports joined on case id: a row per case. It points into the reports, which must outlive it.
struct ReportComparison {
  const std::vector<LoadedReport>& reports;
  double threshold;
  std::vector<const ReportedResult*> rows{};  ///< Each case's first result.
  std::vector<Column> columns{};
  Words notes{};  ///< What a reader must know before trusting the figures.
  int64_t regressions = 0;
};

/// Measures every later report against the first, or the backends of a single report against each other.
/// Throws NothingToRun if a report shares no case with the first, and InputError for an unknown baseline.
ReportComparison compare_reports(const std::vector<LoadedReport>& reports, const CompareSettings& settings);

/// The reports' totals, in the order of their titles and then of the columns. Each has its `column`, whose label
/// stands for its `backend`, and its `title`, `cache` and `gaps`.
Json compared_totals(const ReportComparison& comparison);

}  // namespace layercheck
