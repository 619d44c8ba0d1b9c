#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/report/compare/digest.hpp"
#include "app/report/compare/offline_page.hpp"
#include "app/report/compare/outputs.hpp"

namespace layercheck {
namespace {

constexpr int kComparisonVersion = 1;

Json column_json(const Column& column) {
  Json json{{"label", column.label},
            {"report", column.report},
            {"backend", column.device.backend},
            {"device", Json::parse(column.device.details)},
            {"summary", summary_json(column.counts)}};
  if (!column.baseline) return json;
  json["baseline"] = *column.baseline;
  json["relation"] = to_string(column.relation);
  if (column.speedup.count() > 0) json["speedup"] = column.speedup.value();
  json["layers"] = Json::array();
  for (const auto& [layer, mean] : column.layer_speedups)
    json["layers"].push_back({{"layer", layer}, {"cases", mean.count()}, {"speedup", mean.value()}});
  return json;
}

/// Only what differs has a key, which keeps the page of a large sweep small.
std::string change_json(const Change& change) {
  Words members;
  for (const auto& [key, trend] : {std::pair{"verdict", change.verdict}, std::pair{"accuracy", change.accuracy},
                                   std::pair{"speed", change.speed}}) {
    if (trend != Trend::same) members.push_back(fmt::format(R"("{}":"{}")", key, to_string(trend)));
  }
  if (change.fails_differently) members.emplace_back(R"("failure":"changed")");
  if (change.speedup)
    members.push_back(fmt::format(R"("speedup":{:.6g},"noise":{:.3g})", *change.speedup, change.noise));
  if (change.regression) members.emplace_back(R"("regression":true)");
  return "{" + join(members, ",") + "}";
}

/// Joined from the results' JSON texts: parsing them again would double the time that a large comparison takes.
std::string row_json(const ReportComparison& comparison, std::size_t row) {
  Words results;
  Words changes;
  for (const Column& column : comparison.columns) {
    results.push_back(column.results[row] != nullptr ? column.results[row]->details : "null");
    changes.push_back(column.baseline ? change_json(column.changes[row]) : "null");
  }
  const ReportedResult& first = *comparison.rows[row];
  return fmt::format(R"({{"id":{},{}"layer":{},"dtype":{},"results":[{}],"changes":[{}]}})", to_text(first.id),
                     first.name.empty() ? "" : fmt::format(R"("name":{},)", to_text(first.name)), to_text(first.layer),
                     to_text(first.dtype), join(results, ","), join(changes, ","));
}

}  // namespace

std::string comparison_as_json(const ReportComparison& comparison) {
  Json head{{"version", kComparisonVersion},
            {"conclusion", comparison_conclusion(comparison)},
            {"regressions", comparison.regressions},
            {"threshold", comparison.threshold},
            {"notes", comparison.notes}};
  for (const LoadedReport& report : comparison.reports) head["reports"].push_back(Json::parse(report.details));
  for (const Column& column : comparison.columns) head["columns"].push_back(column_json(column));
  if (Json totals = compared_totals(comparison); !totals.empty()) head["totals"] = std::move(totals);

  std::string text = to_text(head, 2);
  text.erase(text.rfind('\n'));
  text += ",\n  \"cases\": [";
  for (std::size_t row = 0; row < comparison.rows.size(); ++row) {
    text += row == 0 ? "\n    " : ",\n    ";
    text += row_json(comparison, row);
  }
  text += "\n  ]\n}\n";
  return printable_json(text);
}

std::string comparison_as_html(const ReportComparison& comparison) {
  return offline_page("page.html", comparison_as_json(comparison));
}

}  // namespace layercheck
