#include "app/judge/check_case.hpp"

#include <algorithm>
#include <list>

#include "app/judge/dump.hpp"
#include "app/judge/judged_result.hpp"
#include "app/judge/managed_runs.hpp"
#include "app/judge/revealing_fill.hpp"
#include "app/judge/timed/graph_timing.hpp"
#include "app/judge/timed/timed_work.hpp"
#include "app/timing/stopwatch.hpp"
#include "layers/copying.hpp"

namespace layercheck {
namespace {

/// What goes before a remark on a node: nothing for a lone layer.
std::string place_of(const Node& node) {
  return node.name.empty() ? "" : step_title(node) + ": ";
}

template <class ReasonOf>
std::string first_reason(const Graph& graph, ReasonOf reason_of) {
  for (const Node& node : graph.nodes) {
    if (const std::string reason = reason_of(node.problem); !reason.empty()) return place_of(node) + reason;
  }
  return {};
}

/// A step's layer as a case of its own, with the layer's fills and quantization.
Case step_alone(const Case& chain, const Node& node) {
  Case alone = chain;
  alone.network = {};
  alone.network.steps.emplace_back(node.problem.layer->clone());
  alone.inputs.clear();
  alone.quant.clear();
  alone.formats.clear();
  for (const Operand& operand : node.problem.operands) alone.formats[operand.name] = operand.desc.dtype;
  alone.resolve();
  return alone;
}

class GraphCheck {
 public:
  GraphCheck(const Case& item, CaseData& data, Backend& backend, const CheckOptions& options)
      : item_(item),
        chain_(item.network.chain),
        data_(data),
        backend_(backend),
        options_(options),
        managed_(backend, chain_ ? chain_->memory : MemoryReuse::none, chain_ ? chain_->pools : 1) {}

  CaseResult run() {
    // Settling the quantization of a large case takes long.
    if (std::string reason = item_.graph.is_quantized() ? early_refusal(backend_, item_) : ""; !reason.empty())
      return {Status::unsupported, std::move(reason)};
    Graph graph = data_.settled(item_.graph);
    std::map<std::string, Quantization> quant = chosen_quantization(graph);
    if (std::string reason = unsupported_reason(backend_, graph); !reason.empty())
      return {.status = Status::unsupported, .reason = std::move(reason), .quant = std::move(quant)};
    // Before a kernel has a chance to crash.
    if (is_dumping()) dump_case_data(options_.dump, data_);
    if (is_dumping() && graph.nodes.size() == 1) dump_references(options_.dump, data_.own()->first());

    const std::vector<Constants> constants = data_.constants();
    const Stopwatch preparing;
    managed_.configure(std::move(graph), constants);
    backend_.device().finish();
    const double prepare_seconds = preparing.seconds();

    const bool is_timed = options_.timing && !item_.problem().has_empty_operand();
    if (options_.timing && !is_timed) warnings_.emplace_back("a case with an empty tensor is not timed");
    if (passes_everywhere() && is_timed) time(*options_.timing, prepare_seconds);
    if (result_.status == Status::passed) result_.warnings = std::move(warnings_);
    Words implementations;
    for (std::size_t node = 0; node < item_.graph.nodes.size(); ++node)
      implementations.push_back(managed_.kernel(node).implementation());
    result_.implementation = join(implementations, " + ");
    result_.quant = std::move(quant);
    if (chain_) result_.memory = managed_.memory();
    return std::move(result_);
  }

 private:
  bool is_dumping() const { return !options_.dump.empty(); }
  int64_t batch() const { return managed_.graph().values.front().desc.shape.front(); }

  void set_batch(int64_t size) {
    if (size != batch())
      managed_.configure(data_.settled(item_.network.chain_graph(item_.storage(), size)), data_.constants());
    managed_.allocate();
  }

  bool passes_everywhere() {
    if (!chain_) return passes_round(own_);
    for (const int64_t size : chain_->batch_sequence()) {
      set_batch(size);
      std::list<Round> others;
      std::vector<const Round*> pools;
      while (std::ssize(pools) < chain_->pools) {
        Round& round = rounds_done_ == 0 ? own_ : others.emplace_back();
        if (!passes_round(round)) return false;
        pools.push_back(&round);
      }
      if (const auto fault = check_managed_runs(backend_.device(), managed_, pools))
        return fail(fault->place, fault->cause);
    }
    return true;
  }

  bool fail(const std::string& place, const std::string& cause) {
    result_.status = Status::failed;
    result_.reason = fmt::format("{} at batch {}: {}", place, batch(), cause);
    return false;
  }

  bool passes_round(Round& round) {
    const Graph& graph = managed_.graph();
    round.values.resize(graph.values.size());
    round.nodes.reserve(graph.nodes.size());
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      std::shared_ptr<NodeData> data = data_.of_node(graph, index, rounds_done_, round.values);
      Trial trial = try_kernel({backend_, node.problem, managed_.kernel(index), *data},
                               {item_.declares, item_.tolerance}, options_.memory_checks);
      if (is_dumping()) dump(node, data->first(), trial);
      keep_result(node, data->first(), trial);
      if (result_.status != Status::passed) return chain_ && fail(step_title(node), std::string(result_.reason));

      const std::size_t inputs = node.problem.input_count();
      for (std::size_t i = 0; index == 0 && i < inputs; ++i) round.values[node.values[i]] = &data->first().inputs()[i];
      if (index > 0 && !(options_.timing && &round == &own_)) data.reset();
      round.nodes.push_back({std::move(data), std::move(trial)});
      for (std::size_t i = inputs; i < node.values.size(); ++i)
        round.values[node.values[i]] = &round.nodes.back().trial.outputs[i - inputs];
    }
    ++rounds_done_;
    return true;
  }

  void dump(const Node& node, const Oracle& any, const Trial& trial) const {
    const Oracle& oracle = any.suited_to(trial.criterion.declared);
    if (chain_ && !trial.passed()) dump_step(options_.dump, node, oracle, trial.outputs);
    if (rounds_done_ > 0 || &node != &managed_.graph().nodes.back()) return;
    if (item_.graph.nodes.size() > 1 || &oracle != &any) dump_references(options_.dump, oracle);
    dump_actuals(options_.dump, node.problem, trial.outputs);
  }

  /// The result is that of the node that failed, or else came nearest to it. In the first round, every node says what
  /// the case's own data hides from it.
  void keep_result(const Node& node, const Oracle& oracle, const Trial& trial) {
    CaseResult result = judged_result(oracle, trial, item_.layout);
    if (rounds_done_ == 0) {
      if (!chain_) look_into_blind_spots(item_, data_.samples(), backend_, result);
      if (chain_ && is_generated(item_))
        look_into_blind_spots(step_alone(item_, node), data_.samples(), backend_, result);
      warn_of_blind_spots(item_, result);
      for (const std::string& warning : result.warnings) warnings_.push_back(place_of(node) + warning);
    }
    if (result.status != Status::passed || !result_.accuracy ||
        result.accuracy.value().comparison.budget_used > result_.accuracy->comparison.budget_used)
      result_ = std::move(result);
  }

  void time(const TimingOptions& options, double prepare_seconds) try {
    set_batch(item_.graph.values.front().desc.shape.front());
    Round other;
    if (item_.graph.nodes.size() > 1 && !passes_round(other)) return;
    Timing timing = time_graph(backend_, managed_, own_, other, options);
    timing.prepare_us = 1e6 * prepare_seconds;
    result_.timing = std::move(timing);
  } catch (const TimingFault& fault) {
    result_.status = Status::failed;
    result_.reason = fmt::format("the kernel {}", fault.what());
    result_.failed_when_timed = true;
    result_.warnings.clear();
  }

  const Case& item_;
  const std::optional<Chain>& chain_;
  CaseData& data_;
  Backend& backend_;
  const CheckOptions& options_;
  ManagedGraph managed_;
  Round own_;  ///< On the case's own data.
  int64_t rounds_done_ = 0;
  CaseResult result_;
  Words warnings_;
};

}  // namespace

std::string impossible_reason(const Case& item) {
  if (item.in_place && !item.problem().is_in_place()) {
    if (!item.network.chain && item.problem().layer->can_run_in_place())
      return "in place, dst needs elements of its input's size";
    return fmt::format("{} cannot run in place", item.network.kind().name);
  }
  return first_reason(item.graph,
                      [](const Problem& problem) { return problem.layer->impossible_reason(problem.dtype); });
}

std::string early_refusal(Backend& backend, const Case& item) {
  if (!item.graph.is_quantized()) return unsupported_reason(backend, item.graph);
  return first_reason(item.graph, [&](const Problem& problem) { return backend.limit_reason(problem); });
}

std::string unsupported_reason(Backend& backend, const Graph& graph) {
  return first_reason(graph, [&](const Problem& problem) { return backend.unsupported_reason(problem); });
}

CaseResult check_on_backend(const Case& item, CaseData& data, Backend& backend, const CheckOptions& options) try {
  return GraphCheck(item, data, backend, options).run();
} catch (const Unsupported& limit) {
  return {Status::unsupported, limit.what()};
}

}  // namespace layercheck
