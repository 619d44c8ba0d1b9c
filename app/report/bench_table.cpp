#include "app/report/bench_table.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "app/report/geometric_mean.hpp"

namespace layercheck {
namespace {

/// A case's entries by backend; null where it has none.
using CaseAcross = std::vector<Json>;

std::vector<CaseAcross> cases_across(const Words& backends, const std::vector<CaseEntry>& cases) {
  std::vector<CaseAcross> rows;
  std::map<std::string, std::size_t> positions;
  for (const CaseEntry& each : cases) {
    if (each.text.empty()) continue;
    Json entry = Json::parse(each.text);
    for (const char* key : {"params", "accuracy", "nodes", "replay"}) entry.erase(key);
    const std::size_t column = std::ranges::find(backends, entry.value("backend", "")) - backends.begin();
    if (column == backends.size()) continue;
    const auto [known, is_new] = positions.try_emplace(entry.value("id", ""), rows.size());
    if (is_new || !rows[known->second][column].is_null()) {
      known->second = rows.size();
      rows.emplace_back(backends.size());
    }
    rows[known->second][column] = std::move(entry);
  }
  return rows;
}

/// Of the whole case, or of one step of a chain; 0 if it was not timed.
double median_of(const Json& entry, std::optional<std::size_t> step) {
  if (!entry.contains("timing")) return 0;
  const Json& timing = entry["timing"];
  if (!step) return timing["median_us"];
  return timing.contains("steps") && *step < timing["steps"].size() ? timing["steps"][*step].value("median_us", 0.0)
                                                                    : 0;
}

/// What follows a comma in the name of a kernel, or of a chain's, says how it departs from the case: "in f32".
Words kernel_caveats(const Json& entry) {
  Words caveats;
  for (const std::string& kernel : split(entry.value("implementation", ""), '+')) {
    const std::size_t comma = kernel.find(", ");
    if (comma == std::string::npos) continue;
    const std::string caveat = kernel.substr(comma + 2, kernel.find_last_not_of(' ') - comma - 1);
    if (std::ranges::find(caveats, caveat) == caveats.end()) caveats.push_back(caveat);
  }
  return caveats;
}

class BenchTable {
 public:
  explicit BenchTable(const Words& backends) : is_alone_(backends.size() == 1), ratios_(backends.size()) {
    for (const std::string& backend : backends) {
      table_.add_column(backend, 'r');
      table_.add_column("rate", 'r');
      table_.add_column("/ " + backends.front(), 'r');
    }
    for (const char* heading : {"noise", "", "implementation", "notes", "case"}) table_.add_column(heading, 'l');
  }

  void add(const CaseAcross& row) {
    const auto timed = std::ranges::find_if(row, [](const Json& entry) { return entry.contains("timing"); });
    const Json& any = timed != row.end() ? *timed : *std::ranges::find_if(row, &Json::is_object);
    Words cells = figures(row, {});
    Words notes;
    for (const Json& entry : row) {
      if (!entry.contains("timing")) continue;
      const Json& timing = entry["timing"];
      Words own = is_alone_ ? Words{} : kernel_caveats(entry);
      for (const std::string& flag : timing.value("flags", Words{})) own.push_back(flag);
      if (timing.contains("call_overhead_us"))
        own.push_back("call overhead " + format_microseconds(timing["call_overhead_us"]));
      if (!own.empty()) notes.push_back((is_alone_ ? "" : entry.value("backend", "") + ": ") + join(own, ", "));
    }
    if (is_alone_ && timed != row.end())
      cells.insert(cells.end(),
                   {uncertainty_text(any["timing"]), roofline_text(any["timing"]), any.value("implementation", "")});
    cells.resize(table_.headings.size() - 2);
    cells.insert(
        cells.end(),
        {join(notes, "; "), any.value("id", "") + (any.contains("name") ? "  \"" + any.value("name", "") + "\"" : "")});
    table_.rows.push_back({std::move(cells)});
    if (timed == row.end()) return;
    has_times_ = true;
    const Json steps = any["timing"].value("steps", Json::array());
    for (std::size_t step = 0; step < steps.size(); ++step)
      add_row(figures(row, step), "  " + steps[step].value("name", ""));
  }

  Table finish() {
    if (!has_times_) return {};
    Words cells;
    int64_t most = 0;
    for (const GeometricMean& ratio : ratios_) {
      cells.insert(cells.end(), {"", "", ratio.count() > 0 ? ratio_text(ratio.value()) : ""});
      most = std::max(most, ratio.count());
    }
    if (most > 1) add_row(std::move(cells), "geometric mean of the cases that both timed", Colour::bold);
    return std::move(table_);
  }

 private:
  Words figures(const CaseAcross& row, std::optional<std::size_t> step) {
    Words cells;
    const double baseline = median_of(row.front(), step);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Json& entry = row[column];
      const double median = median_of(entry, step);
      if (median == 0) {
        cells.insert(cells.end(), {entry.is_null() || step ? "" : entry.value("status", ""), "", ""});
        continue;
      }
      const bool has_ratio = column > 0 && baseline > 0;
      if (has_ratio && !step) ratios_[column].add(median / baseline);
      cells.insert(cells.end(), {format_microseconds(median), step ? "" : rate_text(entry["timing"]),
                                 has_ratio ? ratio_text(median / baseline) : ""});
    }
    return cells;
  }

  void add_row(Words cells, std::string label, std::optional<Colour> colour = {}) {
    cells.resize(table_.headings.size());
    cells.back() = std::move(label);
    table_.rows.push_back({std::move(cells), colour});
  }

  bool is_alone_;
  bool has_times_ = false;
  std::vector<GeometricMean> ratios_;
  Table table_{"Median times", {}, ""};
};

}  // namespace

std::string rate_text(const Json& timing) {
  return timing.value("flops", 0.0) > 0 ? format_rate(timing.value("gflops", 0.0), "FLOP")
                                        : format_rate(timing.value("gbytes_per_s", 0.0), "B");
}

std::string uncertainty_text(const Json& timing) {
  const double interval = timing.value("median_high_us", 0.0) - timing.value("median_low_us", 0.0);
  return timing.value("samples", 0.0) == 1
             ? ""
             : fmt::format("+-{:.1f}%", 50 * interval / timing["median_us"].get<double>());
}

std::string roofline_text(const Json& timing) {
  if (!timing.contains("roofline")) return {};
  const double share = timing["roofline"].value("share", 0.0);
  if (share <= 1) return fmt::format("{:.0f}% of roofline", 100 * share);
  const bool is_cached = timing["roofline"].value("bound", "") != "compute" && timing.value("cache", "") != "cold";
  return is_cached ? "from cache" : "above roofline";
}

Table bench_table(const Json& header, const std::vector<CaseEntry>& cases) {
  Words backends;
  for (const Json& device : header["devices"]) backends.push_back(device.value("backend", ""));
  BenchTable table(backends);
  for (const CaseAcross& row : cases_across(backends, cases)) table.add(row);
  return table.finish();
}

}  // namespace layercheck
