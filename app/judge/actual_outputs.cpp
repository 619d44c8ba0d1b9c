#include "app/judge/actual_outputs.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "app/config/export_folder.hpp"
#include "app/judge/dump.hpp"
#include "app/judge/judged_result.hpp"
#include "app/judge/managed_runs.hpp"

namespace layercheck {
namespace {

template <class Item>
uint64_t hash_of_items(std::span<const Item> items, uint64_t state) {
  return stable_hash({reinterpret_cast<const char*>(items.data()), items.size_bytes()}, state);
}

struct FoundOutput {
  std::optional<Tensor> values;
  std::filesystem::path file;
};

FoundOutput find_output(const Case& item, const Graph& graph, const Operand& output) {
  FoundOutput found;
  for (const std::filesystem::path& file : output_files(item, output)) {
    if (!std::filesystem::exists(file)) continue;
    Tensor values = load_output(graph, output, file);
    const auto are_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    if (found.values && !std::ranges::equal(found.values->real_values(), values.real_values(), are_same)) {
      throw InputError("{} and {} hold different values; keep only the one that the device last wrote",
                       found.file.string(), file.filename().string());
    }
    found = {std::move(values), file};
  }
  if (!found.values && (has_actual_folder(item) || output.name == "dst"))
    throw InputError("{0} holds neither {1}.npy nor {1}.bin", item.actual.string(), output.name);
  return found;
}

/// A sample calibrates `dst` on fewer elements, and a lone file does not say which scale it was computed for.
bool may_have_another_scale(const Case& item, const Oracle& oracle) {
  const Operand& dst = oracle.problem().outputs().front();
  return is_asymmetric8(dst.desc.dtype) && dst.quant_rule == QuantRule::calibrated && !item.quant.contains(dst.name) &&
         oracle.coverage().share < 1 && !has_actual_folder(item);
}

}  // namespace

SuppliedValues::SuppliedValues(const Graph& graph, CaseData& data) : tensors(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    owners_.push_back(data.of_node(graph, owners_.size(), 0, ValueTensors(tensors.size())));
    for (std::size_t i = 0; i < node.problem.input_count(); ++i) {
      const std::size_t value = node.values[i];
      if (graph.values[value].role != Role::output && tensors[value] == nullptr)
        tensors[value] = &owners_.back()->first().inputs()[i];
    }
  }
  uint64_t hash = stable_hash("");
  for (std::size_t value = 0; value < tensors.size(); ++value) {
    const Quantization& quant = graph.values[value].desc.quant;
    hash = hash_of_items<float>(quant.scales, stable_hash(std::to_string(quant.zero_point), hash));
    if (tensors[value] != nullptr) hash = hash_of_items(tensors[value]->bytes(), hash);
  }
  digest = hex_digest(hash);
}

CaseResult check_actual_outputs(const Case& item, CaseData& data, const CheckOptions& options, Declarations declared) {
  const Graph graph = data.settled(item.graph);
  const bool is_dumping = !options.dump.empty();
  if (is_dumping) dump_case_data(options.dump, data);
  declared.add(item.declares);
  ValueTensors values(graph.values.size());
  std::deque<Trial> trials;
  CaseResult worst;
  Words warnings;
  for (const Node& node : graph.nodes) {
    const std::shared_ptr<NodeData> node_data = data.of_node(graph, trials.size(), 0, values);
    const Oracle& oracle = node_data->first();
    const std::size_t inputs = node.problem.input_count();
    for (std::size_t i = 0; trials.empty() && i < inputs; ++i) values[node.values[i]] = &oracle.inputs()[i];
    Trial& trial = trials.emplace_back();
    trial.criterion = {Declarations(declared).add(node.problem.layer->implied_declarations()), item.tolerance};
    trial.outputs.reserve(node.problem.outputs().size());
    std::filesystem::path first_file;
    for (const std::size_t value : std::span(node.values).subspan(inputs)) {
      const Operand& output = graph.values[value];
      FoundOutput found = find_output(item, graph, output);
      if (!found.values) {
        warnings.push_back(fmt::format("{} was not judged: actual holds only dst, and there is no {}", output.name,
                                       output_files(item, output).front().string()));
        break;
      }
      if (first_file.empty()) first_file = found.file;
      values[value] = &trial.outputs.emplace_back(std::move(*found.values));
    }
    trial.assessment = assess(oracle, trial.outputs, trial.criterion);
    const Oracle& judge = oracle.suited_to(trial.criterion.declared);
    if (is_dumping && &node == &graph.nodes.back()) {
      dump_references(options.dump, judge);
      dump_actuals(options.dump, node.problem, trial.outputs);
    }
    if (is_dumping && item.network.chain && !trial.passed()) dump_step(options.dump, node, judge, trial.outputs);

    CaseResult result = judged_result(oracle, trial, is_raw_file(first_file) ? item.layout : Layout::nchw);
    result.implementation = "file/" + first_file.filename().string();
    warn_of_blind_spots(item, result);
    const std::string place = node.name.empty() ? "" : step_title(node) + ": ";
    for (const std::string& warning : result.warnings) warnings.push_back(place + warning);
    if (!trial.passed()) result.reason.insert(0, place);
    if (!trial.passed() && may_have_another_scale(item, oracle)) {
      result.diagnosis.emplace_back(
          "a sample gives dst another scale than the whole does; if the file was computed for that one, name it with "
          "--quant");
    }
    if (!trial.passed() || !worst.accuracy ||
        result.accuracy.value().comparison.budget_used > worst.accuracy->comparison.budget_used)
      worst = std::move(result);
    if (!trial.passed()) break;
  }
  worst.warnings = std::move(warnings);
  worst.quant = chosen_quantization(graph);
  return worst;
}

}  // namespace layercheck
