#include "app/judge/timed/graph_timing.hpp"

#include "app/judge/timed/judged_timing.hpp"
#include "app/judge/watched_buffer.hpp"
#include "app/timing/stopwatch.hpp"
#include "backends/plugin/python_plugin.hpp"

namespace layercheck {
namespace {

TimedWork node_work(Backend& backend, const ManagedGraph& managed, std::size_t node, const Round::NodeRun& judged) {
  const Arguments& arguments = managed.arguments(0, node);
  const Candidate candidate{backend, managed.graph().nodes[node].problem, managed.kernel(node), *judged.data};
  const Trial& trial = judged.trial;
  TimedWork work{.run = [&kernel = candidate.kernel, &arguments] { kernel.run(arguments); },
                 .repeats_bits = trial.repeats_bits()};
  for (std::size_t i = 0; i < arguments.operands.size(); ++i) {
    const Operand& operand = candidate.problem.operands[i];
    if (operand.role == Role::output) work.outputs.push_back({arguments.operands[i], &operand});
    // A step may read one value twice.
    const auto is_same = [&](const TimedWork::Port& port) { return port.buffer == arguments.operands[i]; };
    if (operand.role != Role::input || std::ranges::any_of(work.inputs, is_same)) continue;
    work.inputs.push_back({arguments.operands[i], &operand});
    work.own.inputs.push_back(&candidate.data.first().inputs()[i]);
    work.other.inputs.push_back(&candidate.data.second().inputs()[i]);
  }
  work.own.is_right = [candidate, &trial](std::span<const Tensor> outputs) {
    return same_bits(outputs, trial.outputs) || passes(candidate.data.first(), outputs, trial.criterion);
  };
  work.other.is_right = [candidate, &trial](std::span<const Tensor> outputs) {
    return passes_on_second_data(candidate, trial.criterion, outputs);
  };
  return work;
}

/// Without the same bits there is nothing to hold a whole chain to, but each step is timed alone too.
TimedWork chain_work(const ManagedGraph& managed, const Round& own, const Round& other) {
  TimedWork work{.run = [&managed] { managed.run(0); }, .repeats_bits = own.repeats_bits()};
  const Graph& graph = managed.graph();
  for (std::size_t value = 0; value < graph.values.size(); ++value) {
    if (!graph.is_external(value)) continue;
    const bool is_input = graph.values[value].role == Role::input;
    (is_input ? work.inputs : work.outputs).push_back({&managed.buffer(0, value), &graph.values[value]});
    if (!is_input) continue;
    work.own.inputs.push_back(own.values[value]);
    work.other.inputs.push_back(other.values[value]);
  }
  const auto judge_by = [](const Round& round) {
    return [&round](std::span<const Tensor> outputs) {
      return !round.repeats_bits() || same_bits(outputs, round.nodes.back().trial.outputs);
    };
  };
  work.own.is_right = judge_by(own);
  work.other.is_right = judge_by(other);
  return work;
}

/// A second kernel for each node. After a flush, running it warms the code, the inputs and the scratch memory, as a
/// model's earlier layers would, and leaves the first kernel's weights cold. None if there are few weights.
std::vector<std::unique_ptr<Kernel>> prepare_twins(Backend& backend, const Graph& graph, const Round& round) {
  constexpr int64_t kFewWeightBytes = 32 << 10;  // Fetching them costs less than a flush disturbs.
  std::vector<std::unique_ptr<Kernel>> twins;
  int64_t weight_bytes = 0;
  for (const Operand& value : graph.values)
    weight_bytes += value.role == Role::constant ? value.desc.storage_bytes() : 0;
  if (weight_bytes <= kFewWeightBytes) return twins;
  for (const Node& node : graph.nodes)
    twins.push_back(backend.prepare(node.problem, round.nodes[twins.size()].data->constants()));
  return twins;
}

/// To send the inputs and fetch the outputs, once the buffers are in use.
double transfer_seconds(const TimedWork& work) {
  const std::vector<Tensor> inputs = work.stored_inputs(work.own);
  std::vector<Tensor> outputs;
  for (const TimedWork::Port& port : work.outputs) outputs.push_back(Tensor::zeros(port.operand->desc));
  const Stopwatch transferring;
  work.send(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) work.outputs[i].buffer->read(outputs[i].bytes());
  return transferring.seconds();
}

/// Nothing for compiled kernels. It leaves wrong outputs behind.
std::optional<double> call_overhead_us(Device& device, const ManagedGraph& managed, TimingOptions options) {
  std::vector<const plugin::InterpretedKernel*> kernels;
  for (std::size_t node = 0; node < managed.graph().nodes.size(); ++node) {
    kernels.push_back(dynamic_cast<const plugin::InterpretedKernel*>(&managed.kernel(node)));
    if (kernels.back() == nullptr || !kernels.back()->is_interpreted()) return std::nullopt;
  }
  const std::function<void()> run = [&] {
    for (std::size_t node = 0; node < kernels.size(); ++node) kernels[node]->run_empty(managed.arguments(0, node));
  };
  run();
  options.min_seconds /= 10;
  options.max_seconds = std::min(options.max_seconds, 2 * options.min_seconds);
  return sample_runs(
             TimingScope(device), run, [] {}, true, options)
      .median;
}

}  // namespace

Timing time_graph(Backend& backend, const ManagedGraph& managed, const Round& own, const Round& other,
                  const TimingOptions& options) {
  Device& device = backend.device();
  const std::vector<Node>& nodes = managed.graph().nodes;
  TimedWork whole =
      nodes.size() == 1 ? node_work(backend, managed, 0, own.nodes.front()) : chain_work(managed, own, other);
  std::vector<std::unique_ptr<Kernel>> twins;
  if (options.cold_weights) twins = prepare_twins(backend, managed.graph(), own);
  const auto twins_of = [&](std::size_t first, std::size_t end) -> std::function<void()> {
    if (twins.empty()) return {};
    return [&, first, end] {
      for (std::size_t node = first; node < end; ++node) twins[node]->run(managed.arguments(0, node));
    };
  };
  whole.run_twin = twins_of(0, nodes.size());
  Timing timing;
  timing.run = sample_judged_runs(device, whole, options);
  if (!device.is_host()) timing.transfer_us = 1e6 * transfer_seconds(whole);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    timing.add_work(nodes[node].problem, own.nodes[node].trial.criterion.declared);
    if (nodes[node].name.empty()) continue;
    TimedWork step = node_work(backend, managed, node, own.nodes[node]);
    step.run_twin = twins_of(node, node + 1);
    timing.steps.push_back({nodes[node].name, sample_judged_runs(device, step, options)});
  }
  timing.call_overhead_us = call_overhead_us(device, managed, options);
  return timing;
}

}  // namespace layercheck
