#include "app/judge/case_data.hpp"

#include <algorithm>
#include <deque>

namespace layercheck {
namespace {

/// Copies what `values` holds, and draws the rest unless an earlier node should have given it.
Instance instance_of(const DataDraw& draw, Problem problem, ValueTensors values) {
  Instance instance{std::move(problem), {}, draw.gives_random_signs()};
  instance.inputs.reserve(instance.problem.input_count());
  for (std::size_t i = 0; i < instance.problem.input_count(); ++i) {
    const Tensor*& tensor = values[draw.value_of(i)];
    TensorDesc& desc = instance.problem.operands[i].desc;
    if (tensor != nullptr) desc.quant = tensor->desc().quant;
    tensor = &instance.inputs.emplace_back(tensor != nullptr      ? *tensor
                                           : draw.is_handed_on(i) ? Tensor(desc)
                                                                  : draw.input(instance.problem, i));
  }
  // Where elements share memory, an unused one may also be a used one.
  std::map<std::size_t, Tensor> spared;
  for (std::size_t i = 0; i < instance.inputs.size(); ++i) {
    if (instance.problem.input(i).may_overlap()) spared.emplace(i, instance.inputs[i]);
  }
  if (std::ranges::all_of(instance.inputs, &Tensor::is_allocated))
    instance.problem.layer->poison_unused(instance.inputs);
  for (auto& [i, tensor] : spared) instance.inputs[i] = std::move(tensor);
  return instance;
}

Tensor rotated(Tensor tensor) {
  const std::span<std::byte> bytes = tensor.bytes();
  std::rotate(bytes.begin(), bytes.begin() + traits(tensor.desc().dtype).block_bytes, bytes.end());
  return tensor;
}

Coverage second_coverage(const Oracle& first) {
  constexpr double kFlopsWorthComputing = 2e7;
  constexpr double kLeastShare = 1.0 / 16;
  const double flops = first.problem().layer->flops();
  const double share = flops < 2 * kFlopsWorthComputing ? 1 : std::max(kFlopsWorthComputing / flops, kLeastShare);
  const Coverage& own = first.coverage();
  return {.share = own.share < 1 ? std::min(share, own.share / 4) : share, .seed = own.seed + 1};
}

}  // namespace

const Oracle& NodeData::second() {
  if (second_) return *second_;
  const Problem& problem = first_.problem();
  ValueTensors values(draw_.item.graph.values.size());
  std::deque<Tensor> handed_on;
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    if (problem.operands[i].role == Role::constant) values[draw_.value_of(i)] = &first_.inputs()[i];
    if (draw_.is_handed_on(i)) values[draw_.value_of(i)] = &handed_on.emplace_back(rotated(first_.inputs()[i]));
  }
  return second_.emplace(instance_of({draw_.item, draw_.node, draw_.round + 1}, problem, std::move(values)),
                         second_coverage(first_));
}

Coverage CaseData::coverage_of(const Problem& problem) const {
  return samples_ ? Coverage::sample_of(problem, item_.seed) : Coverage{.seed = static_cast<uint64_t>(item_.seed)};
}

const std::vector<std::shared_ptr<NodeData>>& CaseData::nodes() {
  if (!nodes_.empty()) return nodes_;
  std::vector<std::shared_ptr<NodeData>> made;
  ValueTensors values(item_.graph.values.size());
  std::deque<Tensor> outputs;
  const bool hands_on_scales = std::ranges::any_of(
      item_.graph.nodes, [](const Node& node) { return takes_quantization(node.problem.output().dtype); });
  for (const Node& node : item_.graph.nodes) {
    const DataDraw draw{item_, made.size()};
    const bool is_read_later = hands_on_scales && &node != &item_.graph.nodes.back();
    Oracle oracle(instance_of(draw, node.problem, values), is_read_later ? Coverage{} : coverage_of(node.problem));
    draw.settle_outputs(oracle);
    for (std::size_t i = 0; is_read_later && i < node.values.size(); ++i) {
      const std::size_t inputs = oracle.inputs().size();
      values[node.values[i]] =
          i < inputs ? &oracle.inputs()[i] : &outputs.emplace_back(oracle.rounded_output(i - inputs));
    }
    made.push_back(std::make_shared<NodeData>(draw, std::move(oracle)));
  }
  return nodes_ = std::move(made);
}

Graph CaseData::settled(Graph graph) {
  // Only quantization needs the data, so a float case that the backend lacks costs no reference.
  if (!graph.is_quantized()) return graph;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    for (std::size_t i = 0; i < node.values.size(); ++i) {
      graph.values[node.values[i]].desc.quant = node.problem.operands[i].desc.quant =
          nodes()[index]->first().problem().operands[i].desc.quant;
    }
  }
  return graph;
}

std::vector<Constants> CaseData::constants() {
  std::vector<Constants> result;
  for (const std::shared_ptr<NodeData>& node : nodes()) result.push_back(node->constants());
  return result;
}

std::shared_ptr<NodeData> CaseData::own() {
  return nodes().front();
}

std::shared_ptr<NodeData> CaseData::of_node(const Graph& graph, std::size_t node, int64_t round,
                                            const ValueTensors& values) {
  if (node == 0 && round == 0) return own();
  const DataDraw draw{item_, node, round};
  const Problem& problem = graph.nodes[node].problem;
  ValueTensors known = values;
  for (std::size_t i = problem.count(Role::input); i < problem.input_count(); ++i)
    known[draw.value_of(i)] = &nodes()[node]->first().inputs()[i];
  return std::make_shared<NodeData>(draw, Oracle(instance_of(draw, problem, std::move(known)), coverage_of(problem)));
}

Expectation expectation_of(const Case& item) {
  const DataDraw draw{item};
  Instance instance = instance_of(draw, item.problem(), ValueTensors(item.graph.values.size()));
  instance.int8_activations = item.declares.int8_activations;
  Oracle oracle(std::move(instance), {}, {.whole = INT64_MAX});
  draw.settle_outputs(oracle);
  return oracle.block(0)->outputs.front();
}

std::map<std::string, Quantization> chosen_quantization(const Graph& settled) {
  std::map<std::string, Quantization> result;
  for (const Operand& value : settled.values) {
    const bool is_free = value.quant_rule != QuantRule::fixed && value.quant_rule != QuantRule::bias;
    if (is_free && takes_quantization(value.desc.dtype)) result[value.name] = value.desc.quant;
  }
  return result;
}

}  // namespace layercheck
