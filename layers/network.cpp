#include "layers/network.hpp"

#include <algorithm>
#include <cmath>

#include "layers/abilities.hpp"
#include "layers/building_blocks.hpp"
#include "layers/limits.hpp"
#include "layers/registry.hpp"

namespace layercheck {
namespace {

const LayerInfo& chain_kind() {
  using enum DType;
  static const LayerInfo info{
      "chain",
      "layers run one after another in managed memory",
      {f32, f16, bf16, qasymm8, qasymm8_signed, qs8, qs16},
      R"(--shape 8x128 --steps '[{"layer":"fully_connected","out_features":24},{"layer":"softmax"}]')",
      nullptr,
      false};
  return info;
}

void check_step_names(const std::vector<Step>& steps) {
  if (steps.empty() || steps.size() > Chain::kMaxSteps)
    throw FieldError("steps", "a chain needs 1 to {} steps, not {}", Chain::kMaxSteps, steps.size());
  Words names{std::string(Chain::kInputName)};
  for (const Step& step : steps) {
    if (std::find(names.begin(), names.end(), step.name) != names.end()) {
      throw FieldError(fmt::format("steps/{}/name", names.size() - 1), R"(the name "{}" is already taken)", step.name);
    }
    names.push_back(step.name);
  }
}

/// Adds a chain's steps to a graph, one by one.
class ChainBuilder {
 public:
  ChainBuilder(Shape input_shape, const Storage& storage) : storage_(storage) {
    const auto own = storage.formats.find("src");
    graph_.values.push_back(
        {"src", {std::move(input_shape), own == storage.formats.end() ? storage.dtype : own->second}});
  }

  void add(const Step& step, bool is_last) {
    const std::vector<std::size_t> sources = sources_of(step);
    Problem problem = problem_of(step, sources, is_last);
    if (graph_.nodes.empty()) (graph_.values.front() = problem.operands.front()).name = "src";
    graph_.add(step.name, std::move(problem), sources, step.name + ".");

    const Node& node = graph_.nodes.back();
    previous_ = node.values[node.problem.input_count()];
    if (is_last) graph_.values[previous_].name = "dst";
    for (std::size_t value = previous_; value < graph_.values.size(); ++value) {
      readable_names_.push_back(value == previous_ ? step.name : graph_.values[value].name);
      readable_values_.push_back(value);
    }
  }

  Graph take() { return std::move(graph_); }

 private:
  std::vector<std::size_t> sources_of(const Step& step) const {
    if (step.from.empty()) return {previous_};
    std::vector<std::size_t> sources;
    for (const std::string& name : step.from) {
      const auto found = std::find(readable_names_.begin(), readable_names_.end(), name);
      if (found == readable_names_.end())
        throw FieldError("from", "{}", unknown_word_message("earlier step", name, readable_names_));
      sources.push_back(readable_values_[found - readable_names_.begin()]);
    }
    return sources;
  }

  Problem problem_of(const Step& step, const std::vector<std::size_t>& sources, bool is_last) const {
    std::vector<Shape> shapes;
    for (const std::size_t source : sources) shapes.push_back(graph_.values[source].desc.shape);
    std::shared_ptr<Layer> layer = step.layer->clone();
    set_input_shapes(*layer, shapes);
    check_dtype(layer->info(), storage_.dtype);
    layer->resolve(storage_.dtype, 0);

    Problem problem = make_problem(layer, storage_of(step, *layer, sources, is_last));
    if (const std::size_t count = problem.count(Role::input); count != sources.size()) {
      throw FieldError("from", "this layer reads {}, not {}",
                       count == 1 ? "one input" : fmt::format("{} inputs", count), sources.size());
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (const DType given = graph_.values[sources[i]].desc.dtype; given != problem.input(i).dtype) {
        throw FieldError("from", "{} needs the type {}, not {}", problem.operands[i].name,
                         to_string(problem.input(i).dtype), to_string(given));
      }
      if (problem.input(i).shape == shapes[i]) continue;
      throw FieldError("from", "{} needs the shape {}, not {}", problem.operands[i].name,
                       to_string(problem.input(i).shape), to_string(shapes[i]));
    }
    for (Operand& operand : problem.operands) {
      if (!operand.is_weights() || !is_float(storage_.dtype)) continue;
      // Weights of full size would grow the values at every step, until f16 overflows or a softmax saturates.
      const double reach = std::ldexp(2.0, -std::ilogb(static_cast<double>(operand.fill_role.terms)) / 2);
      operand.fill = {FillKind::uniform, -reach, reach};
    }
    return problem;
  }

  /// An input has the format of the value that it reads.
  Storage storage_of(const Step& step, const Layer& layer, const std::vector<std::size_t>& sources,
                     bool is_last) const {
    Storage own{storage_.dtype, storage_.layout, storage_.padding};
    if (storage_.formats.empty()) return own;
    std::size_t index = 0;
    for (const Operand& operand : layer.operands(own.dtype)) {
      const auto named =
          storage_.formats.find(is_last && operand.name == "dst" ? "dst" : step.name + "." + operand.name);
      if (operand.role == Role::input && index < sources.size()) {
        own.formats[operand.name] = graph_.values[sources[index++]].desc.dtype;
      } else if (named != storage_.formats.end()) {
        own.formats[operand.name] = named->second;
      }
    }
    return own;
  }

  const Storage& storage_;
  Graph graph_;
  std::size_t previous_ = 0;
  Words readable_names_{std::string(Chain::kInputName)};
  std::vector<std::size_t> readable_values_{0};
};

}  // namespace

Shape Chain::batch_sequence() const {
  Shape sequence = batches;
  if (sequence.empty() || sequence.front() != shape.front()) sequence.insert(sequence.begin(), shape.front());
  return sequence;
}

Network Network::of(const LayerInfo& kind) {
  Network network;
  if (&kind == &chain_kind()) {
    network.chain.emplace();
  } else {
    network.steps.emplace_back(kind.make());
  }
  return network;
}

const LayerInfo& Network::kind() const {
  return chain ? chain_kind() : steps.front().layer->info();
}

std::vector<Field> Network::fields() {
  if (!chain) return steps.front().layer->fields();
  return {required(with_role(FieldRole::shape,
                             {"shape", &chain->shape, "shape of the chain's input; the first dimension is the batch"})),
          {"memory", enum_member(chain->memory, "memory plan", {"none", "blob", "offset"}),
           "a buffer per tensor, reused buffers, or one arena"},
          {"pools", &chain->pools, "runs that go at once, each in its own copy of the plan", 1, 64},
          {"batches", &chain->batches, "batch sizes to reconfigure to in turn"}};
}

Graph Network::resolve(const Storage& storage, uint64_t seed) {
  check_dtype(kind(), storage.dtype);
  if (!chain) {
    steps.front().layer->resolve(storage.dtype, seed);
    Graph graph;
    graph.add("", make_problem(steps.front().layer->clone(), storage));
    return graph;
  }
  check_step_names(steps);
  Graph graph = chain_graph(storage, chain->shape[0]);
  for (const int64_t batch : chain->batches) {
    const Graph other = chain_graph(storage, batch);
    for (std::size_t i = 0; i < graph.values.size(); ++i) {
      const Operand& value = graph.values[i];
      if (value.role == Role::constant && other.values[i].desc.shape != value.desc.shape)
        throw FieldError("batches", "batch {} would change the shape of {}", batch, value.name);
    }
  }
  return graph;
}

Graph Network::chain_graph(const Storage& storage, int64_t batch) const {
  Shape shape = chain.value().shape;
  shape[0] = batch;
  ChainBuilder builder(std::move(shape), storage);
  for (std::size_t i = 0; i < steps.size(); ++i)
    within_field(fmt::format("steps/{}", i), [&] { builder.add(steps[i], i + 1 == steps.size()); });
  Graph graph = builder.take();
  int64_t bytes = 0;
  for (const Operand& value : graph.values)
    bytes += value.desc.storage_bytes() * (value.role == Role::output ? chain->pools : 1);
  check_case_bytes(bytes);
  return graph;
}

const std::vector<const LayerInfo*>& network_kinds() {
  static const std::vector<const LayerInfo*> kinds = [] {
    std::vector<const LayerInfo*> result = all_layers();
    result.push_back(&chain_kind());
    return result;
  }();
  return kinds;
}

const Words& network_names() {
  static const Words names = [] {
    Words result;
    for (const LayerInfo* kind : network_kinds()) result.emplace_back(kind->name);
    return result;
  }();
  return names;
}

const LayerInfo& find_network_kind(std::string_view name) {
  return *network_kinds()[find_word("layer", name, network_names())];
}

void set_input_shapes(Layer& layer, const std::vector<Shape>& shapes) {
  if (auto* shaped = dynamic_cast<ShapedByInputs*>(&layer)) return shaped->take_input_shapes(shapes);
  for (const Field& field : layer.fields()) {
    if (field.role != FieldRole::shape) continue;
    if (Shape* const* one = std::get_if<Shape*>(&field.member)) {
      **one = shapes.front();
    } else {
      *std::get<std::vector<Shape>*>(field.member) = shapes;
    }
  }
}

}  // namespace layercheck
