#include "layers/chain.hpp"

#include <algorithm>
#include <cmath>

#include "layers/building_blocks.hpp"
#include "layers/limits.hpp"

namespace layercheck {
namespace {

Problem shaped_step(const ChainStep& step, const std::vector<Shape>& shapes, DType dtype, Layout layout,
                    const Sides& padding) {
  std::unique_ptr<Layer> layer = step.layer->clone();
  layer->set_input_shapes(shapes);
  check_dtype(layer->kind(), dtype);
  layer->resolve(dtype, 0);
  Problem problem = make_problem(std::move(layer), dtype, layout, padding);
  if (const int weights = problem.find_input("weights"); weights >= 0 && is_float(dtype)) {
    // Weights of full size would grow the values at every step, until f16 overflows or a softmax saturates.
    const double reach = std::ldexp(2.0, -std::ilogb(static_cast<double>(problem.inputs[weights].role.terms)) / 2);
    problem.inputs[weights].fill = {FillKind::uniform, -reach, reach};
  }
  return problem;
}

std::vector<Operand> constants_of(const std::vector<ChainStep>& steps, const std::vector<ChainLink>& links) {
  std::vector<Operand> constants;
  for (std::size_t i = 0; i < links.size(); ++i) {
    for (Operand operand : std::span(links[i].problem.inputs).subspan(links[i].sources.size())) {
      operand.name = steps[i].name + "." + operand.name;
      constants.push_back(std::move(operand));
    }
  }
  return constants;
}

}  // namespace

Shape Chain::batch_sequence() const {
  Shape sequence = batches;
  if (sequence.empty() || sequence.front() != shape.front()) sequence.insert(sequence.begin(), shape.front());
  return sequence;
}

std::vector<std::size_t> Chain::sources_of(std::size_t step) const {
  if (steps[step].from.empty()) return {step};
  Words earlier{std::string(kInputName)};
  for (std::size_t i = 0; i < step; ++i) earlier.push_back(steps[i].name);
  std::vector<std::size_t> sources;
  for (const std::string& name : steps[step].from) {
    sources.push_back(std::find(earlier.begin(), earlier.end(), name) - earlier.begin());
    if (sources.back() == earlier.size())
      throw FieldError("from", "{}", unknown_word_message("earlier step", name, earlier));
  }
  return sources;
}

std::vector<ChainLink> Chain::links(int64_t batch, DType dtype, Layout layout, const Sides& padding) const {
  std::vector<Shape> tensors{shape};
  tensors[0][0] = batch;
  std::vector<ChainLink> result;
  int64_t bytes = 0;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    within_field(fmt::format("steps/{}", step), [&] {
      const std::vector<std::size_t> sources = sources_of(step);
      std::vector<Shape> shapes(sources.size());
      std::transform(sources.begin(), sources.end(), shapes.begin(),
                     [&](std::size_t source) { return tensors[source]; });
      result.push_back({shaped_step(steps[step], shapes, dtype, layout, padding), sources});
    });
    tensors.push_back(result.back().problem.output.desc.shape);
    bytes += result.back().problem.output.desc.storage_bytes() * pools;
  }
  check_case_bytes(bytes);
  return result;
}

std::vector<Field> Chain::fields() {
  return {shape_field(shape, "shape of the chain's input; the first dimension is the batch"),
          {"memory", enum_member(memory, "memory plan", {"none", "blob", "offset"}),
           "a buffer per tensor, reused buffers, or one arena"},
          {"pools", &pools, "runs that go at once, each in its own copy of the plan", 1, 64},
          {"batches", &batches, "batch sizes to reconfigure to in turn"}};
}

void Chain::resolve(DType dtype, uint64_t /*seed*/) {
  if (steps.empty() || steps.size() > kMaxSteps)
    throw FieldError("steps", "a chain needs 1 to {} steps, not {}", kMaxSteps, steps.size());
  Words names{std::string(kInputName)};
  for (const ChainStep& step : steps) {
    if (std::find(names.begin(), names.end(), step.name) != names.end()) {
      throw FieldError(fmt::format("steps/{}/name", names.size() - 1), R"(the name "{}" is already taken)", step.name);
    }
    names.push_back(step.name);
  }
  const std::vector<Operand> constants = constants_of(steps, links(shape[0], dtype));
  for (const int64_t batch : batches) {
    const std::vector<Operand> others = constants_of(steps, links(batch, dtype));
    for (std::size_t i = 0; i < constants.size(); ++i) {
      if (others[i].desc.shape == constants[i].desc.shape) continue;
      throw FieldError("batches", "batch {} would change the shape of {}", batch, constants[i].name);
    }
  }
}

std::vector<Operand> Chain::operands(DType dtype) const {
  const std::vector<ChainLink> linked = links(shape[0], dtype);
  std::vector<Operand> result = constants_of(steps, linked);
  result.insert(result.begin(), linked.front().problem.inputs.front());
  result.front().name = "src";
  result.push_back(linked.back().problem.output);
  return result;
}

double Chain::flops() const {
  double total = 0;
  // Every step has this type, and a chain that is within the size limit in its own type is so in this one.
  for (const ChainLink& link : links(shape[0], DType::qasymm8)) total += link.problem.layer->flops();
  return total;
}

}  // namespace layercheck
