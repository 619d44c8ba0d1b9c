// The layers that compute without weights.

#include <arm_compute/runtime/NEON/functions/NEArithmeticAddition.h>
#include <arm_compute/runtime/NEON/functions/NEArithmeticSubtraction.h>
#include <arm_compute/runtime/NEON/functions/NEElementwiseOperations.h>
#include <arm_compute/runtime/NEON/functions/NEPixelWiseMultiplication.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>
#include <arm_compute/runtime/NEON/functions/NEReductionOperation.h>
#include <arm_compute/runtime/NEON/functions/NEScale.h>

#include <map>

#include "backends/adapters/acl/layers.hpp"

namespace layercheck::adapter {
namespace {

/// An operand with the dimensions of `whole`. `own_axis` maps an axis of that to its own, or to a negative number.
template <class Mapping>
acl::Tensor* aligned_with(const lc_problem& problem, AclFunction& function, const lc_tensor& whole,
                          const lc_tensor& operand, Mapping own_axis) {
  Extents axes;
  Extents extents;
  for (const int64_t axis : axes_innermost_first(problem, whole)) {
    const int64_t own = own_axis(axis);
    if (own >= 0) axes.push_back(own);
    extents.push_back(own >= 0 ? operand.dl.shape[own] : 1);
  }
  return function.tensor(problem, operand, axes, extents);
}

}  // namespace

void use_pooling(const lc_problem& problem, AclFunction& function) {
  need(integers(problem, "dilation") == Extents{1, 1}, "NEPoolingLayer has no dilation");
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  const auto rounding =
      integer(problem, "ceil_mode") != 0 ? acl::DimensionRoundingType::CEIL : acl::DimensionRoundingType::FLOOR;
  const acl::PoolingLayerInfo pooling(word(problem, "op") == "max" ? acl::PoolingType::MAX : acl::PoolingType::AVG,
                                      acl::Size2D(integer(problem, "kernel", 1), integer(problem, "kernel", 0)),
                                      src->info()->data_layout(), window_of(problem, rounding),
                                      integer(problem, "count_pad") == 0);
  function.use<acl::NEPoolingLayer>("NEPoolingLayer", src, function.tensor(problem, problem.output), pooling);
}

void use_elementwise(const lc_problem& problem, AclFunction& function) {
  need(has_activation(problem, "identity"), "the library's NEON arithmetic fuses no activation");
  const lc_tensor& output = *problem.output;
  const auto broadcast = [&](const lc_tensor& operand) {
    return aligned_with(problem, function, output, operand,
                        [&](int64_t axis) { return axis - output.dl.ndim + operand.dl.ndim; });
  };
  acl::Tensor* a = broadcast(*problem.inputs[0]);
  acl::Tensor* b = broadcast(*problem.inputs[1]);
  acl::Tensor* dst = broadcast(output);
  constexpr auto kSaturate = acl::ConvertPolicy::SATURATE;
  const std::string_view op = word(problem, "op");
  if (op == "add") return function.use<acl::NEArithmeticAddition>("NEArithmeticAddition", a, b, dst, kSaturate);
  if (op == "sub") return function.use<acl::NEArithmeticSubtraction>("NEArithmeticSubtraction", a, b, dst, kSaturate);
  if (op == "div") return function.use<acl::NEElementwiseDivision>("NEElementwiseDivision", a, b, dst);
  if (op == "min") return function.use<acl::NEElementwiseMin>("NEElementwiseMin", a, b, dst);
  if (op == "max") return function.use<acl::NEElementwiseMax>("NEElementwiseMax", a, b, dst);
  if (op == "mul") {
    // The only policy that goes with a factor of 1.
    return function.use<acl::NEPixelWiseMultiplication>("NEPixelWiseMultiplication", a, b, dst, 1.0F, kSaturate,
                                                        acl::RoundingPolicy::TO_ZERO);
  }
  function.roundings = "approximate_functions";
  function.use<acl::NEElementwisePower>("NEElementwisePower", a, b, dst);
}

void use_reduce(const lc_problem& problem, AclFunction& function) {
  using Kind = acl::ReductionOperation;
  static const std::map<std::string_view, Kind> operations{{"sum", Kind::SUM},
                                                           {"mean", Kind::MEAN_SUM},
                                                           {"max", Kind::MAX},
                                                           {"min", Kind::MIN},
                                                           {"argmax", Kind::ARG_IDX_MAX}};
  need(integers(problem, "axes").size() == 1, "NEReductionOperation takes one axis");
  const lc_tensor& input = *problem.inputs[0];
  const int64_t reduced = integer(problem, "axes");
  const int64_t dropped = input.dl.ndim - problem.output->dl.ndim;
  acl::Tensor* src = aligned_with(problem, function, input, input, [](int64_t axis) { return axis; });
  acl::Tensor* dst = aligned_with(problem, function, input, *problem.output, [&](int64_t axis) {
    return axis == reduced ? -1 : axis - (axis > reduced ? dropped : 0);
  });
  function.use<acl::NEReductionOperation>("NEReductionOperation", src, dst,
                                          static_cast<unsigned>(dimension_of(problem, input, reduced)),
                                          operations.at(word(problem, "op")));
}

void use_resize(const lc_problem& problem, AclFunction& function) {
  const std::string_view coordinates = word(problem, "coordinates");
  acl::ScaleKernelInfo settings(word(problem, "mode") == "nearest" ? acl::InterpolationPolicy::NEAREST_NEIGHBOR
                                                                   : acl::InterpolationPolicy::BILINEAR,
                                acl::BorderMode::REPLICATE);
  settings.sampling_policy = coordinates == "half_pixel" ? acl::SamplingPolicy::CENTER : acl::SamplingPolicy::TOP_LEFT;
  settings.align_corners = coordinates == "align_corners";
  acl::Tensor* src = function.tensor(problem, problem.inputs[0]);
  function.use<acl::NEScale>("NEScale", src, function.tensor(problem, problem.output), settings);
}

}  // namespace layercheck::adapter
