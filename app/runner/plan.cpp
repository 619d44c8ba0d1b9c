#include "app/runner/plan.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "app/config/export_folder.hpp"
#include "app/judge/blocks/block_plan.hpp"
#include "app/runner/case_files.hpp"
#include "app/runner/id_pattern.hpp"
#include "layers/network.hpp"

namespace layercheck {
namespace {

const Words& backends_of(const PlannedCase& item) {
  static const Words unnamed{"default"};
  return item.labels.backends.empty() ? unnamed : item.labels.backends;
}

uint64_t variant_of(const Case& item, const Json& settings) {
  return stable_hash(item.actual.string() + join(item.declares.words(), ",") +
                     to_text(settings.value("opencl_kernel", Json())));
}

/// Shards are cut by this figure, so changing it moves cases between them.
int64_t estimated_cost(const Case& item, const Graph& largest) {
  constexpr int64_t kFixedCost = 300'000;
  constexpr int64_t kLargestCost = INT64_MAX / kMaxCases - kFixedCost;  // So that a whole sweep's can be summed.
  const std::optional<Chain>& chain = item.network.chain;
  int64_t cost = static_cast<int64_t>(std::min<double>(item.graph.flops() / 4, kLargestCost));
  for (const Operand& value : item.graph.values) {
    if (value.role != Role::output) cost += 30 * value.desc.stored_elements();
  }
  for (const Operand& value : largest.values) cost += value.role == Role::output ? 100 * value.desc.elements() : 0;
  if (chain) cost += 100 * item.graph.find("dst")->desc.elements();
  const int64_t runs = chain ? std::ssize(chain->batch_sequence()) * chain->pools : 1;
  return kFixedCost + runs * std::min(cost, kLargestCost / runs);
}

void estimate_needs(const Case& item, PlannedCase& planned) {
  std::optional<Graph> at_other_batch;
  if (const std::optional<Chain>& chain = item.network.chain)
    at_other_batch = item.network.chain_graph(item.storage(), std::ranges::max(chain->batch_sequence()));
  const Graph& largest = at_other_batch ? *at_other_batch : item.graph;
  planned.cost = estimated_cost(item, largest);
  for (const Node& node : largest.nodes) {
    planned.memory_bytes += reference_bytes(node.problem);
    for (const Operand& operand : node.problem.operands) {
      // Two sets of data and the kernel's buffer. Laying out takes another copy, and packing may widen.
      const int64_t copies = operand.role == Role::constant ? 6 : operand.desc.is_dense() ? 3 : 5;
      planned.memory_bytes += copies * operand.desc.storage_bytes();
      planned.weight_bytes += operand.role == Role::constant ? operand.desc.storage_bytes() : 0;
      planned.timing_bytes += operand.role == Role::constant ? 0 : 4 * operand.desc.storage_bytes();
    }
  }
}

PlannedCase planned_with_id(std::string id, const Case& item, CaseLabels labels) {
  const Json settings = case_settings(item);
  PlannedCase planned{std::move(id),
                      to_text(settings),
                      case_flags(item),
                      std::move(labels),
                      {},
                      variant_of(item, settings),
                      stable_hash(reference_key(item)),
                      0,
                      0};
  estimate_needs(item, planned);
  return planned;
}

}  // namespace

PlannedCase plan_case(const Case& item, CaseLabels labels) {
  return planned_with_id(case_id(item), item, std::move(labels));
}

Shard parse_shard(const std::string& text) {
  constexpr double kMostShards = 100'000;
  const Words parts = split(text, '/');
  const auto whole = [](const std::string& part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string::npos;
  };
  if (parts.size() == 2 && whole(parts[0]) && whole(parts[1])) {
    const double index = parse_number(parts[0]);
    const double count = parse_number(parts[1]);
    if (index >= 1 && index <= count && count <= kMostShards)
      return {static_cast<int64_t>(index), static_cast<int64_t>(count)};
  }
  throw InputError(R"(--shard: expected I/N with I from 1 to N and N at most {}, got "{}")", kMostShards, text);
}

std::vector<PlannedCase> plan_cases(const std::vector<Test>& tests, const Selection& selection,
                                    std::vector<PlannedCase>* unselected) {
  std::vector<IdPattern> filters;
  try {
    for (const std::string& filter : selection.filters) filters.emplace_back(filter);
  } catch (const InputError& error) {
    throw InputError("--filter: {}", error.what());
  }
  const std::unordered_set<std::string> ids(selection.ids.begin(), selection.ids.end());
  std::vector<PlannedCase> cases;
  CaseFiles files;
  expand_tests(tests, [&](const Case& item, const CaseLabels& labels) {
    Words files_outside_id = files.note_inputs(item);  // Selected or not, they are the user's.
    const Words& tags = selection.tags;
    const auto leave_out = [&] {
      if (unselected != nullptr && labels.model) unselected->push_back(plan_case(item, labels));
    };
    if (!tags.empty() &&
        std::find_first_of(tags.begin(), tags.end(), labels.tags.begin(), labels.tags.end()) == tags.end())
      return leave_out();
    std::string id = case_id(item);
    if (!(filters.empty() && ids.empty()) && !ids.contains(id) &&
        std::none_of(filters.begin(), filters.end(), [&](const IdPattern& filter) { return filter.is_found_in(id); }))
      return leave_out();
    cases.push_back(planned_with_id(std::move(id), item, labels));
    cases.back().files_outside_id = std::move(files_outside_id);
    if (selection.names_folders) cases.back().folder = case_folder_name(item);
  });
  return cases;
}

Words named_backends(const std::vector<PlannedCase>& cases) {
  Words names;
  for (const PlannedCase& item : cases) {
    for (const std::string& name : backends_of(item)) {
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
  }
  return names;
}

std::vector<PlannedEntry> plan_entries(const std::vector<PlannedCase>& cases,
                                       const std::map<std::string, Words>& backends) {
  std::vector<PlannedEntry> entries;
  std::unordered_map<uint64_t, std::size_t> positions;
  for (const PlannedCase& item : cases) {
    for (const std::string& name : backends_of(item)) {
      for (const std::string& backend : backends.at(name)) {
        const auto [known, is_new] =
            positions.try_emplace(stable_hash(item.id + "\n" + backend, item.variant), entries.size());
        if (is_new) entries.push_back({&item, backend, std::ssize(entries)});
        PlannedEntry& entry = entries[known->second];
        if (&item != (entry.duplicates.empty() ? entry.item : entry.duplicates.back()))
          entry.duplicates.push_back(&item);
      }
    }
  }
  return entries;
}

CaseLabels merged_labels(const PlannedEntry& entry) {
  CaseLabels labels = entry.item->labels;
  std::unordered_set<int64_t> sweeps{labels.sweep};
  for (const PlannedCase* duplicate : entry.duplicates) {
    const CaseLabels& other = duplicate->labels;
    if (!labels.model || other.model != labels.model || other.phase != labels.phase ||
        !sweeps.insert(other.sweep).second)
      continue;
    labels.occurrences = std::max<int64_t>(labels.occurrences, 1) + std::max<int64_t>(other.occurrences, 1);
    labels.nodes.insert(labels.nodes.end(), other.nodes.begin(), other.nodes.end());
  }
  return labels;
}

std::string plan_digest(const std::vector<PlannedEntry>& entries) {
  uint64_t digest = stable_hash("");
  for (const PlannedEntry& entry : entries)
    digest = stable_hash(fmt::format("{} {} {}\n", entry.item->id, entry.backend, entry.item->variant), digest);
  return hex_digest(digest);
}

std::vector<PlannedEntry> entries_of_shard(std::vector<PlannedEntry> entries, const Shard& shard) {
  if (shard.count == 1) return entries;
  std::unordered_map<uint64_t, int64_t> cost_of_group;
  const PlannedCase* previous = nullptr;
  for (const PlannedEntry& entry : entries) {
    if (std::exchange(previous, entry.item) != entry.item) cost_of_group[entry.item->group] += entry.item->cost;
  }
  std::vector<std::pair<int64_t, uint64_t>> dearest_first;
  dearest_first.reserve(cost_of_group.size());
  for (const auto& [group, cost] : cost_of_group) dearest_first.emplace_back(cost, group);
  std::sort(dearest_first.rbegin(), dearest_first.rend());

  using Load = std::pair<int64_t, int64_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int64_t index = 1; index <= shard.count; ++index) loads.emplace(0, index);
  std::unordered_set<uint64_t> ours;
  for (const auto& [cost, group] : dearest_first) {
    const Load lightest = loads.top();
    loads.pop();
    loads.emplace(lightest.first + cost, lightest.second);
    if (lightest.second == shard.index) ours.insert(group);
  }
  std::erase_if(entries, [&](const PlannedEntry& entry) { return !ours.contains(entry.item->group); });
  return entries;
}

}  // namespace layercheck
