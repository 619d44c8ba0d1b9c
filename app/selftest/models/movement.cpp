#include "app/selftest/models/model.hpp"
#include "layers/concatenate.hpp"
#include "layers/permute.hpp"

namespace layercheck::selftest {

Floats model_concatenate(const ModelRun& run) {
  const auto& layer = run.problem.as<Concatenate>();
  const TensorDesc& desc = run.problem.output();
  const AxisSplit joined = split_at(desc.shape, layer.axis_index());
  Floats dst(desc.elements());
  int64_t start = 0;
  for (std::size_t input = 0; input < run.inputs.size(); ++input) {
    const Floats part = run.real_input(input);
    const int64_t length = std::ssize(part) / joined.outer;
    for (int64_t i = 0; i < std::ssize(part); ++i) {
      const float copied = desc.quant.scale() * (run.inputs[input][i] - static_cast<float>(desc.quant.zero_point));
      dst[i / length * joined.length * joined.inner + start + i % length] =
          run.has(Quirk::not_requantized) ? copied : part[i];
    }
    start += run.has(Quirk::equal_extents_assumed) ? std::ssize(run.inputs[0]) / joined.outer : length;
  }
  return dst;
}

Floats model_permute(const ModelRun& run) {
  constexpr int64_t kBlock = 4;
  const auto& layer = run.problem.as<Permute>();
  Shape order = layer.order;
  for (int64_t axis = 0; run.has(Quirk::inverse_order) && axis < std::ssize(order); ++axis)
    order[layer.order[axis]] = axis;
  const Floats src = run.real_input(0);
  Floats dst(src.size());
  for (int64_t i = 0; i < std::ssize(src); ++i) {
    const Shape from = unravel(i, layer.shape);
    int64_t to = 0;
    for (const int64_t axis : order) to = to * layer.shape[axis] + from[axis];
    if (!run.has(Quirk::edge_blocks_skipped) || from.back() < layer.shape.back() / kBlock * kBlock) dst[to] = src[i];
  }
  return dst;
}

const bool kModelsConcatenate = Models::add<Concatenate>(model_concatenate);

const bool kModelsPermute = Models::add<Permute>(model_permute);

}  // namespace layercheck::selftest
