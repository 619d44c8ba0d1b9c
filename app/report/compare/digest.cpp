#include "app/report/compare/digest.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>

#include "app/report/totals.hpp"

namespace layercheck {
namespace {

std::string amount_text(std::optional<double> amount) {
  if (!amount) return "";
  return *amount >= 999.5 && *amount < 1e7 ? fmt::format("{:.0f}", *amount) : fmt::format("{:.3g}", *amount);
}

std::string budget_text(const ReportedResult& result) {
  return result.budget_used ? format_budget_share(*result.budget_used) : "";
}

std::string case_title(const ReportedResult& result) {
  return result.name.empty() ? result.id : fmt::format("{} ({})", result.id, result.name);
}

std::string failure_text(const ReportedResult& result) {
  std::string text = to_string(result.status) + ": " + result.reason;
  if (result.max_abs_error) text += "; largest error " + amount_text(result.max_abs_error);
  return result.diagnosis.empty() ? text : text + "; " + result.diagnosis;
}

std::optional<Colour> trend_colour(Trend trend, bool is_regression) {
  if (trend == Trend::worse) return is_regression ? Colour::red : Colour::yellow;
  return trend == Trend::better ? std::optional(Colour::green) : std::nullopt;
}

/// Fills tables with the rows of a comparison that matter most.
class RowPicker {
 public:
  RowPicker(const ReportComparison& comparison, std::size_t most_rows)
      : row_count_(comparison.rows.size()), most_rows_(most_rows) {}

  /// `weigh` gives nothing for a row that does not belong. Heavier rows come first, equal ones in the order planned.
  Table fill(Table table, const std::function<std::optional<double>(std::size_t)>& weigh,
             const std::function<TableRow(std::size_t)>& describe) const {
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t row = 0; row < row_count_; ++row) {
      if (const std::optional<double> weight = weigh(row)) order.emplace_back(-*weight, row);
    }
    std::sort(order.begin(), order.end());
    table.left_out = order.size() - std::min(order.size(), most_rows_);
    table.title += fmt::format(" ({})", order.size());
    order.resize(order.size() - table.left_out);
    for (const auto& entry : order) table.rows.push_back(describe(entry.second));
    return table;
  }

 private:
  std::size_t row_count_;
  std::size_t most_rows_;
};

std::optional<double> weight_if(bool belongs, double weight = 0) {
  return belongs ? std::optional(weight) : std::nullopt;
}

Table overview_table(const ReportComparison& comparison) {
  Table table{"", {"backend", "device", "verdicts"}, "lll"};
  for (const Column& column : comparison.columns) {
    const std::string verdicts = column.counts.total() == 0 ? "not in the report" : column.counts.to_string();
    table.rows.push_back({{column.label, device_name(column.device), verdicts}});
  }
  return table;
}

Table faults_table(const RowPicker& picker, const Column& column) {
  const auto& results = column.results;
  return picker.fill(
      {"Went wrong on " + column.label, {"status", "case", "reason"}, "lll"},
      [&](std::size_t row) { return weight_if(results[row] != nullptr && went_wrong(results[row]->status)); },
      [&](std::size_t row) {
        return TableRow{{to_string(results[row]->status), case_title(*results[row]), results[row]->reason},
                        Colour::red};
      });
}

/// For a column with nothing to compare it with: the slowest cases, or else the least accurate.
Table cases_table(const RowPicker& picker, const Column& column) {
  const auto& results = column.results;
  const bool timed = std::any_of(results.begin(), results.end(), [](const auto* result) { return result->timing; });
  return picker.fill(
      timed ? Table{"Slowest cases", {"median", "arithmetic", "traffic", "budget used", "case"}, "rrrrl"}
            : Table{"Least accurate cases", {"budget used", "case"}, "rl"},
      [&](std::size_t row) {
        const auto& timing = results[row]->timing;
        return timed ? weight_if(timing.has_value(), timing ? timing->median_us : 0) : results[row]->budget_used;
      },
      [&](std::size_t row) {
        Words cells{budget_text(*results[row]), case_title(*results[row])};
        if (const auto& timing = results[row]->timing) {
          cells.insert(cells.begin(), {format_microseconds(timing->median_us),
                                       timing->gflops > 0 ? format_rate(timing->gflops, "FLOP") : "",
                                       format_rate(timing->gbytes_per_s, "B")});
        }
        return TableRow{cells};
      });
}

/// The tables of one column against its baseline.
class ChangeTables {
 public:
  ChangeTables(const RowPicker& picker, const Column& before, const Column& after)
      : picker_(picker), before_(before), after_(after), changes_(after.changes) {}

  Table verdicts() const {
    return picker_.fill(
        {"Changed verdicts", {before_.label, after_.label, "case", "reason"}, "llll"},
        [&](std::size_t row) {
          const Trend trend = changes_[row].verdict;
          const bool only_changed = trend == Trend::changed && !changes_[row].fails_differently;
          return weight_if(trend == Trend::worse || trend == Trend::better || only_changed,
                           trend == Trend::worse ? 1 : 0);
        },
        [&](std::size_t row) {
          return TableRow{
              {to_string(before(row).status), to_string(after(row).status), case_title(after(row)), after(row).reason},
              trend_colour(changes_[row].verdict, changes_[row].regression)};
        });
  }

  Table failures() const {
    return picker_.fill(
        {"Changed failures", {"case", before_.label, after_.label}, "lll"},
        [&](std::size_t row) { return weight_if(changes_[row].fails_differently); },
        [&](std::size_t row) {
          return TableRow{{case_title(after(row)), failure_text(before(row)), failure_text(after(row))},
                          Colour::yellow};
        });
  }

  Table accuracy() const {
    return picker_.fill(
        {"Changed accuracy, as budget used", {before_.label, after_.label, "case"}, "rrl"},
        [&](std::size_t row) -> std::optional<double> {
          if (changes_[row].accuracy == Trend::same) return std::nullopt;
          return *after(row).budget_used - *before(row).budget_used;
        },
        [&](std::size_t row) {
          return TableRow{{budget_text(before(row)), budget_text(after(row)), case_title(after(row))},
                          trend_colour(changes_[row].accuracy, false)};
        });
  }

  Table speed(const std::string& title, Trend trend) const {
    return picker_.fill(
        {title, {before_.label, after_.label, "speed-up", "noise", "case"}, "rrrrl"},
        [&](std::size_t row) {
          const Change& change = changes_[row];
          return weight_if(change.speedup && change.speed == trend, std::abs(std::log(change.speedup.value_or(1))));
        },
        [&](std::size_t row) {
          const Change& change = changes_[row];
          return TableRow{
              {format_microseconds(before(row).timing->median_us), format_microseconds(after(row).timing->median_us),
               ratio_text(*change.speedup), fmt::format("{:.0f}%", 100 * change.noise), case_title(after(row))},
              trend_colour(trend, change.regression)};
        });
  }

  Table one_sided(const std::string& title, Trend trend) const {
    const Column& holder = trend == Trend::missing ? before_ : after_;
    return picker_.fill(
        {title, {holder.label, "case"}, "ll"},
        [&](std::size_t row) { return weight_if(changes_[row].verdict == trend); },
        [&](std::size_t row) {
          return TableRow{{to_string(holder.results[row]->status), case_title(*holder.results[row])}};
        });
  }

  Table layers() const {
    Table table{"Speed-up by layer, as geometric means", {"layer", "cases", "speed-up"}, "lrr"};
    const auto add = [&](const std::string& name, const GeometricMean& mean, std::optional<Colour> colour) {
      table.rows.push_back({{name, std::to_string(mean.count()), ratio_text(mean.value())}, colour});
    };
    for (const auto& [layer, mean] : after_.layer_speedups) add(layer, mean, std::nullopt);
    if (table.rows.size() > 1) add("all", after_.speedup, Colour::bold);
    return table;
  }

 private:
  const ReportedResult& before(std::size_t row) const { return *before_.results[row]; }
  const ReportedResult& after(std::size_t row) const { return *after_.results[row]; }

  const RowPicker& picker_;
  const Column& before_;
  const Column& after_;
  const std::vector<Change>& changes_;
};

}  // namespace

std::string comparison_conclusion(const ReportComparison& comparison) {
  if (comparison.reports.size() == 1) {
    StatusCounts counts;
    for (const ReportedResult& result : comparison.reports[0].results) counts.add(result.status);
    const std::string& partial = comparison.reports[0].partial;
    return counts.to_string() + (partial.empty() ? "" : "; " + partial);
  }
  int64_t verdicts = 0;
  int64_t missing = 0;
  int64_t changed_failures = 0;
  for (const Column& column : comparison.columns) {
    for (const Change& change : column.changes) {
      verdicts += change.regression && change.verdict == Trend::worse ? 1 : 0;
      changed_failures += change.fails_differently ? 1 : 0;
      missing += change.verdict == Trend::missing ? 1 : 0;
    }
  }
  const int64_t slowdowns = comparison.regressions - verdicts;
  Words kinds;
  if (verdicts > 0) kinds.push_back(counted(verdicts, "worse verdict"));
  if (slowdowns > 0)
    kinds.push_back(
        fmt::format("{} beyond noise and {:.4g}%", counted(slowdowns, "slowdown"), 100 * comparison.threshold));
  std::string text = kinds.empty()
                         ? "No regression"
                         : fmt::format("{}: {}", counted(comparison.regressions, "regression"), join(kinds, ", "));
  if (changed_failures > 0) text += "; " + counted(changed_failures, "changed failure");
  if (missing > 0) text += fmt::format("; {} missing", counted(missing, "case"));
  return text;
}

Digest make_digest(const ReportComparison& comparison, std::size_t most_rows) {
  const RowPicker picker(comparison, most_rows);
  std::vector<DigestSection> sections{{"", {overview_table(comparison)}}};
  const std::string& cache = comparison.reports[0].cache;
  const bool share_cache =
      std::ranges::all_of(comparison.reports, [&](const LoadedReport& report) { return report.cache == cache; });
  for (Table& table : total_tables(compared_totals(comparison), share_cache ? cache : "", most_rows))
    sections[0].tables.push_back(std::move(table));
  for (const Column& column : comparison.columns) {
    if (comparison.reports.size() == 1) sections[0].tables.push_back(faults_table(picker, column));
    if (comparison.columns.size() == 1) sections[0].tables.push_back(cases_table(picker, column));
    if (!column.baseline) continue;
    const Column& baseline = comparison.columns[*column.baseline];
    const ChangeTables tables(picker, baseline, column);
    sections.push_back({fmt::format("{} against {}", column.label, baseline.label),
                        {tables.verdicts(), tables.failures(), tables.accuracy(), tables.speed("Slower", Trend::worse),
                         tables.speed("Faster", Trend::better),
                         tables.speed(fmt::format("Within noise or {:.4g}%", 100 * comparison.threshold), Trend::same),
                         tables.layers(), tables.one_sided("Missing cases", Trend::missing),
                         tables.one_sided("New cases", Trend::added)}});
  }
  for (DigestSection& section : sections)
    std::erase_if(section.tables, [](const Table& table) { return table.rows.empty(); });
  return {std::move(sections), comparison_conclusion(comparison)};
}

}  // namespace layercheck
