#include "app/report/totals.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace layercheck {
namespace {

struct LayerOutcome {
  std::string status = "not_run";
  std::optional<double> median_us{};
  double call_overhead_us = 0;
};

LayerOutcome layer_outcome(const Json& entry) {
  const std::string status = entry.value("status", "");
  if (entry.contains("timing"))
    return {status, entry["timing"]["median_us"].get<double>(), entry["timing"].value("call_overhead_us", 0.0)};
  if (status != "passed") return {status};
  const bool is_empty = entry.value("accuracy", Json::object()).value("elements", Json()) == 0;
  return is_empty ? LayerOutcome{status, 0} : LayerOutcome{"not_timed"};
}

double time_in_model(const Json& layer) {
  return layer.value("median_us", 0.0) * layer["occurrences"].get<double>();
}

/// The number of nodes, and "2 NonZero, 1 If".
std::pair<int64_t, std::string> left_out_nodes(const Json& owner) {
  int64_t count = 0;
  Words kinds;
  for (const Json& each : owner.value("left_out", Json::array())) {
    count += each.value("count", 1);
    kinds.push_back(fmt::format("{} {}", each.value("count", 1), each.value("operator", "")));
  }
  return {count, join(kinds, ", ")};
}

/// The same layer in each of some totals; null where one lacks it.
using LayerAcross = std::vector<const Json*>;

std::vector<LayerAcross> layers_across(const std::vector<const Json*>& totals) {
  std::vector<LayerAcross> rows;
  std::map<std::string, std::size_t> positions;
  for (std::size_t column = 0; column < totals.size(); ++column) {
    for (const Json& layer : (*totals[column])["layers"]) {
      const auto [known, is_new] = positions.try_emplace(layer.value("id", ""), rows.size());
      if (is_new || rows[known->second][column] != nullptr) {
        known->second = rows.size();
        rows.emplace_back(totals.size());
      }
      rows[known->second][column] = &layer;
    }
  }
  return rows;
}

Words layer_cells(const LayerAcross& row) {
  const Json& any = **std::ranges::find_if(row, [](const Json* layer) { return layer != nullptr; });
  const double baseline = row.front() != nullptr ? time_in_model(*row.front()) : 0;
  Words cells{to_text(any["occurrences"])};
  for (std::size_t column = 0; column < row.size(); ++column) {
    const Json* layer = row[column];
    if (layer == nullptr || !layer->contains("median_us")) {
      cells.insert(cells.end(), {layer == nullptr ? "" : replace_all(layer->value("status", ""), '_', ' '), "", ""});
      continue;
    }
    const double time = time_in_model(*layer);
    cells.insert(cells.end(), {format_microseconds(time), fmt::format("{:.1f}%", 100 * layer->value("share", 0.0)),
                               column > 0 && baseline > 0 ? ratio_text(time / baseline) : ""});
  }
  cells.insert(cells.end(), {any.value("name", ""), any.value("id", "")});
  return cells;
}

Table total_table(const std::vector<const Json*>& totals, const std::string& cache, std::size_t most_rows) {
  const Json& first = *totals.front();
  Table table{"Time of " + total_title(first) + (cache.empty() ? "" : ", with --cache " + cache), {"count"}, "r"};
  TableRow sums{{"total"}, Colour::bold};
  const std::vector<LayerAcross> rows = layers_across(totals);
  for (std::size_t column = 0; column < totals.size(); ++column) {
    const Json& total = *totals[column];
    const std::string backend = total.value("backend", "");
    table.add_column(backend, 'r');
    table.add_column("share", 'r');
    table.add_column("/ " + first.value("backend", ""), 'r');
    const auto is_timed = [](const Json* layer) { return layer != nullptr && layer->contains("median_us"); };
    const bool has_same_layers =
        std::ranges::all_of(rows, [&](const LayerAcross& row) { return is_timed(row[0]) == is_timed(row[column]); });
    const double time = total.value("total_us", 0.0);
    const double baseline = first.value("total_us", 0.0);
    const std::string gaps = total_gaps(total);
    sums.cells.insert(sums.cells.end(),
                      {format_microseconds(time), gaps.empty() ? "" : "partial",
                       column > 0 && has_same_layers && baseline > 0 ? ratio_text(time / baseline) : ""});
    if (!gaps.empty()) table.notes.push_back(fmt::format("the total on {} is partial: {}", backend, gaps));
    if (total.contains("call_overhead_us")) {
      table.notes.push_back(fmt::format("the total on {} includes {} for calling Python", backend,
                                        format_microseconds(total["call_overhead_us"])));
    }
  }
  table.add_column("name", 'l');
  table.add_column("case", 'l');
  sums.cells.resize(table.headings.size());
  table.rows.push_back(std::move(sums));
  table.left_out = rows.size() - std::min(rows.size(), most_rows);
  for (std::size_t row = 0; row + table.left_out < rows.size(); ++row) table.rows.push_back({layer_cells(rows[row])});
  for (const Json& each : first.value("left_out", Json::array())) {
    if (!each.contains("reason")) continue;
    table.notes.push_back(fmt::format("left out: {} {}: {}", each.value("count", 1), each.value("operator", ""),
                                      each.value("reason", "")));
  }
  return table;
}

}  // namespace

void add_up_totals(Json& header, const std::vector<CaseEntry>& cases) {
  if (!header.contains("totals")) return;
  std::map<int64_t, LayerOutcome> outcomes;
  for (const CaseEntry& each : cases) {
    if (each.text.empty()) continue;
    const Json entry = Json::parse(each.text);
    outcomes[entry["index"].get<int64_t>()] = layer_outcome(entry);
  }
  for (Json& total : header["totals"]) {
    auto& layers = total["layers"].get_ref<Json::array_t&>();
    double sum = 0;
    double overhead = 0;
    for (Json& layer : layers) {
      const LayerOutcome& outcome = outcomes[layer.value("index", int64_t{-1})];
      for (const char* key : {"median_us", "share"}) layer.erase(key);
      layer["status"] = outcome.status;
      if (outcome.median_us) layer["median_us"] = *outcome.median_us;
      sum += time_in_model(layer);
      overhead += outcome.call_overhead_us * layer["occurrences"].get<double>();
    }
    for (Json& layer : layers) {
      if (layer.contains("median_us") && sum > 0) layer["share"] = time_in_model(layer) / sum;
    }
    std::stable_sort(layers.begin(), layers.end(),
                     [](const Json& a, const Json& b) { return time_in_model(a) > time_in_model(b); });
    total["total_us"] = sum;
    if (overhead > 0) total["call_overhead_us"] = overhead;
    total["partial"] = !total_gaps(total).empty();
  }
}

std::string total_title(const Json& total) {
  Words parts{total.value("model", "the model")};
  if (total.contains("phase")) parts.push_back(total.value("phase", ""));
  const Json choices = total.value("with", Json::object());
  for (const auto& choice : choices.items()) {
    const Json& value = choice.value();
    parts.push_back(choice.key() + "=" + (value.is_string() ? value.get<std::string>() : to_text(value)));
  }
  return join(parts, ", ");
}

std::string total_gaps(const Json& total) {
  Words gaps;
  if (const auto [count, kinds] = left_out_nodes(total); count > 0)
    gaps.push_back(fmt::format("{} left out ({})", count, kinds));
  std::map<std::string, double> untimed;
  for (const Json& layer : total["layers"]) {
    if (!layer.contains("median_us")) untimed[layer.value("status", "not_run")] += layer["occurrences"].get<double>();
  }
  for (const auto& [status, count] : untimed)
    gaps.push_back(fmt::format("{:.0f} {}", count, replace_all(status, '_', ' ')));
  return join(gaps, ", ");
}

std::vector<Table> total_tables(const Json& totals, const std::string& cache, std::size_t most_rows) {
  std::vector<Table> tables;
  for (std::size_t next = 0; next < totals.size();) {
    std::vector<const Json*> group{&totals[next++]};
    while (next < totals.size() && total_title(totals[next]) == total_title(*group.front()) &&
           totals[next]["backend"] != (*group.front())["backend"])
      group.push_back(&totals[next++]);
    const bool is_from_files = group.size() == 1 && (*group.front())["backend"] == "file";
    tables.push_back(total_table(group, is_from_files ? "" : cache, most_rows));
  }
  return tables;
}

std::string partial_verdict(const Json& header, const StatusCounts& counts) {
  if (!header.contains("models")) return {};
  Words gaps;
  for (const Json& model : header["models"]) {
    if (const auto [count, kinds] = left_out_nodes(model); count > 0)
      gaps.push_back(fmt::format("{} node(s) left out of {} ({})", count, model.value("name", "the model"), kinds));
  }
  if (counts[Status::unsupported] > 0)
    gaps.push_back(fmt::format("{} case(s) unsupported", counts[Status::unsupported]));
  return gaps.empty() ? "" : "partial: " + join(gaps, "; ");
}

std::string nodes_text(const Json& entry) {
  constexpr std::size_t kMostNamed = 8;
  Words nodes = entry.value("nodes", Words{});
  const std::size_t more = nodes.size() - std::min(nodes.size(), kMostNamed);
  nodes.resize(nodes.size() - more);
  return join(nodes, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace layercheck
