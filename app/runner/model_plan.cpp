#include "app/runner/model_plan.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "app/report/style.hpp"

namespace layercheck {
namespace {

/// The cases of one model in one phase.
using ModelPart = std::vector<const PlannedCase*>;
/// A choice for each key that some test of a part sweeps.
using Alternative = std::map<std::string, std::string>;
using EntryIndices = std::map<std::pair<const PlannedCase*, std::string>, int64_t>;

/// Only those of which something is selected.
std::vector<ModelPart> model_parts(const std::vector<PlannedCase>& cases, const std::vector<PlannedCase>& unselected) {
  std::vector<ModelPart> parts;
  std::map<std::pair<const ModelRecord*, std::string>, std::size_t> positions;
  for (const PlannedCase& item : cases) {
    if (!item.labels.model) continue;
    const auto [known, is_new] = positions.try_emplace({item.labels.model.get(), item.labels.phase}, parts.size());
    (is_new ? parts.emplace_back() : parts[known->second]).push_back(&item);
  }
  for (const PlannedCase& item : unselected) {
    const auto known = positions.find({item.labels.model.get(), item.labels.phase});
    if (known != positions.end()) parts[known->second].push_back(&item);
  }
  return parts;
}

std::vector<Alternative> alternatives_of(const ModelPart& part) {
  constexpr std::size_t kMostAlternatives = 64;
  std::vector<Alternative> alternatives(1);
  std::map<std::string, Words> choices;
  for (const PlannedCase* item : part) {
    for (const auto& [key, value] : item->labels.alternative) {
      Words& known = choices[key];
      if (known.size() <= kMostAlternatives && std::ranges::find(known, value) == known.end()) known.push_back(value);
    }
  }
  for (const auto& [key, values] : choices) {
    if (alternatives.size() * values.size() > kMostAlternatives) {
      show(stderr,
           fmt::format("warning: no totals, since the sweeps give over {} ways to run the model\n", kMostAlternatives));
      return {};
    }
    std::vector<Alternative> longer;
    for (const Alternative& shorter : alternatives) {
      for (const std::string& value : values) longer.emplace_back(shorter)[key] = value;
    }
    alternatives = std::move(longer);
  }
  return alternatives;
}

/// Empty if the backend has none of them.
Json planned_layers(const ModelPart& part, const Alternative& alternative, const std::string& backend,
                    const EntryIndices& indices) {
  const auto belongs = [&](const PlannedCase* item) {
    return std::ranges::all_of(item->labels.alternative,
                               [&](const auto& choice) { return alternative.at(choice.first) == choice.second; });
  };
  std::set<int64_t> covered_sweeps;
  for (const PlannedCase* item : part) {
    if (belongs(item)) covered_sweeps.insert(item->labels.sweep);
  }
  Json layers = Json::array();
  std::map<int64_t, std::size_t> positions;
  for (const PlannedCase* item : part) {
    // A test that was not swept to this alternative is a gap in it.
    if (!belongs(item) && !covered_sweeps.insert(item->labels.sweep).second) continue;
    Json layer{{"id", item->id}, {"occurrences", std::max<int64_t>(item->labels.occurrences, 1)}};
    if (!item->labels.name.empty()) layer["name"] = item->labels.name;
    if (const auto entry = indices.find({item, backend}); entry != indices.end() && belongs(item)) {
      layer["index"] = entry->second;
      if (const auto [known, is_new] = positions.try_emplace(entry->second, layers.size()); !is_new) {
        Json& count = layers[known->second]["occurrences"];
        count = count.get<int64_t>() + layer["occurrences"].get<int64_t>();
        continue;
      }
    }
    layers.push_back(std::move(layer));
  }
  return positions.empty() ? Json::array() : layers;
}

}  // namespace

Json declared_models(const std::vector<PlannedCase>& cases) {
  Json models = Json::array();
  std::set<const ModelRecord*> seen;
  for (const PlannedCase& item : cases) {
    const ModelRecord* model = item.labels.model.get();
    if (model != nullptr && model->is_declared && seen.insert(model).second) models.push_back(model_json(*model));
  }
  return models;
}

bool weights_outgrow_caches(const std::vector<PlannedCase>& cases, const std::vector<PlannedCase>& unselected) {
  constexpr double kUsualCacheBytes = 8 << 20;
  return std::ranges::any_of(model_parts(cases, unselected), [&](const ModelPart& part) {
    double bytes = 0;
    std::set<int64_t> sweeps;
    for (const PlannedCase* item : part) {
      if (!sweeps.insert(item->labels.sweep).second) continue;
      bytes += static_cast<double>(item->weight_bytes) * std::max<double>(item->labels.occurrences, 1);
    }
    return part.front()->labels.model->is_declared && bytes > kUsualCacheBytes;
  });
}

Json planned_totals(const std::vector<PlannedCase>& cases, const std::vector<PlannedCase>& unselected,
                    const std::vector<PlannedEntry>& whole) {
  EntryIndices indices;
  Words backends;
  for (const PlannedEntry& entry : whole) {
    if (std::ranges::find(backends, entry.backend) == backends.end()) backends.push_back(entry.backend);
    if (entry.item->labels.model) indices[{entry.item, entry.backend}] = entry.index;
    for (const PlannedCase* duplicate : entry.duplicates) indices[{duplicate, entry.backend}] = entry.index;
  }
  Json totals = Json::array();
  for (const ModelPart& part : model_parts(cases, unselected)) {
    const CaseLabels& labels = part.front()->labels;
    Json left_out = model_json(*labels.model)["left_out"];
    for (Json& each : left_out) each.erase("nodes");
    for (const Alternative& alternative : alternatives_of(part)) {
      for (const std::string& backend : backends) {
        Json layers = planned_layers(part, alternative, backend, indices);
        if (layers.empty()) continue;
        Json& total = totals.emplace_back(Json{{"backend", backend}, {"total_us", 0}, {"partial", true}});
        if (!labels.model->name.empty()) total["model"] = labels.model->name;
        if (!labels.phase.empty()) total["phase"] = labels.phase;
        if (!alternative.empty()) total["with"] = alternative;
        total["left_out"] = left_out;
        total["layers"] = std::move(layers);
      }
    }
  }
  return totals;
}

}  // namespace layercheck
