// The layers that move elements, or change their format.

#include <arm_compute/runtime/NEON/functions/NEConcatenateLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDequantizationLayer.h>
#include <arm_compute/runtime/NEON/functions/NEGather.h>
#include <arm_compute/runtime/NEON/functions/NEPadLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPermute.h>
#include <arm_compute/runtime/NEON/functions/NEQuantizationLayer.h>
#include <arm_compute/runtime/NEON/functions/NEStridedSlice.h>

#include "backends/adapters/acl/layers.hpp"

namespace layercheck::adapter {
namespace {

void need_plain_copy(const lc_problem& problem) {
  need(same_quantization(*problem.inputs[0], *problem.output), "this function does not requantize");
}

}  // namespace

void use_concatenate(const lc_problem& problem, AclFunction& function) {
  std::vector<const acl::ITensor*> sources;
  std::vector<const acl::ITensorInfo*> infos;
  for (int64_t i = 0; i < problem.input_count; ++i) {
    sources.push_back(function.tensor(problem, problem.inputs[i]));
    infos.push_back(sources.back()->info());
  }
  acl::Tensor* dst = function.tensor(problem, problem.output);
  const std::size_t axis = dimension_of(problem, *problem.output, integer(problem, "axis"));
  need(problem.output->dl.ndim <= 4, "NEConcatenateLayer takes up to 4 dimensions");
  function.use_if<acl::NEConcatenateLayer>(
      "NEConcatenateLayer", acl::NEConcatenateLayer::validate(infos, dst->info(), axis), sources, dst, axis);
}

void use_permute(const lc_problem& problem, AclFunction& function) {
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  acl::Tensor* dst = function.tensor(problem, problem.output);
  acl::PermutationVector order;
  for (const int64_t axis : axes_innermost_first(problem, *problem.output)) {
    order.set(order.num_dimensions(),
              dimension_of(problem, *problem.inputs[0], integer(problem, "order", static_cast<int>(axis))));
  }
  function.use<acl::NEPermute>("NEPermute", src, dst, order);
}

void use_convert(const lc_problem& problem, AclFunction& function) {
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  acl::Tensor* dst = function.tensor(problem, problem.output);
  if (is_quantized(*problem.output)) return function.use<acl::NEQuantizationLayer>("NEQuantizationLayer", src, dst);
  function.use<acl::NEDequantizationLayer>("NEDequantizationLayer", src, dst);
}

void use_gather(const lc_problem& problem, AclFunction& function) {
  need_plain_copy(problem);
  need(integer(problem, "negative_indices") == 0, "NEGather takes no negative indices");
  const lc_tensor& table = *problem.inputs[0];
  const lc_tensor& indices = *problem.inputs[1];
  const auto dimension = static_cast<int>(table.dl.ndim - 1 - integer(problem, "axis"));
  const Extents shape = shape_of(table);
  Extents gathered(shape.rbegin(), shape.rend());
  acl::Tensor* src = function.tensor(problem, table, logical_axes(table), gathered);
  gathered[dimension] = element_count(indices);
  function.use<acl::NEGather>(
      "NEGather", src, function.tensor(problem, indices, logical_axes(indices), {gathered[dimension]}),
      function.tensor(problem, *problem.output, logical_axes(*problem.output), gathered), dimension);
}

void use_slice(const lc_problem& problem, AclFunction& function) {
  need_plain_copy(problem);
  acl::Coordinates starts;
  acl::Coordinates ends;
  acl::BiStrides steps;
  int32_t open_ends = 0;
  for (const int64_t axis : axes_innermost_first(problem, *problem.output)) {
    const auto [first, step] = slice_along(problem, axis);
    const int64_t end = first + (problem.output->dl.shape[axis] - 1) * step + (step > 0 ? 1 : -1);
    const std::size_t dimension = starts.num_dimensions();
    if (end < 0) open_ends |= 1 << dimension;  // -1 would count from the end.
    starts.set(dimension, static_cast<int>(first));
    ends.set(dimension, static_cast<int>(end));
    steps.set(dimension, static_cast<int>(step));
  }
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  function.use<acl::NEStridedSlice>("NEStridedSlice", src, function.tensor(problem, problem.output), starts, ends,
                                    steps, 0, open_ends);
}

void use_pad(const lc_problem& problem, AclFunction& function) {
  need_plain_copy(problem);
  const std::string_view mode = word(problem, "mode");
  need(mode == "constant" || mode == "reflect", "NEPadLayer lacks this mode");
  const Extents pads = integers(problem, "pads");
  const auto listed = static_cast<int64_t>(pads.size() / 2);
  acl::PaddingList borders;
  for (const int64_t axis : axes_innermost_first(problem, *problem.output)) {
    const int64_t place = place_in_lists(problem, axis, listed);
    need(place < 0 || (pads[place] >= 0 && pads[listed + place] >= 0), "NEPadLayer does not crop");
    borders.emplace_back(place < 0 ? 0 : pads[place], place < 0 ? 0 : pads[listed + place]);
  }
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  const acl::PixelValue value(real(problem, "constant_value"), src->info()->data_type(),
                              src->info()->quantization_info());
  function.use<acl::NEPadLayer>("NEPadLayer", src, function.tensor(problem, problem.output), borders, value,
                                mode == "constant" ? acl::PaddingMode::CONSTANT : acl::PaddingMode::REFLECT);
}

}  // namespace layercheck::adapter
