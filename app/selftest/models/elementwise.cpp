#include "layers/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

/// `values` of `shape`, repeated to fill `whole`.
Floats broadcast_to(const Floats& values, Shape shape, const Shape& whole) {
  shape.insert(shape.begin(), whole.size() - shape.size(), 1);
  const Shape strides = row_major_strides(shape);
  Floats result(element_count(whole));
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const Shape at = unravel(i, whole);
    int64_t source = 0;
    for (std::size_t axis = 0; axis < at.size(); ++axis) source += at[axis] % shape[axis] * strides[axis];
    result[i] = values[source];
  }
  return result;
}

float model_power(const ModelRun& run, float a, float b) {
  if (run.has(Quirk::power_by_logarithm)) return std::exp2(b * std::log2(a));
  if (!run.has(Quirk::power_by_logarithm_with_sign)) return std::pow(a, b);
  const float size = std::exp2(b * std::log2(std::abs(a)));
  return a > 0 ? size : b != std::floor(b) ? NAN : std::fmod(b, 2.0F) == 0 ? size : -size;
}

/// One Newton step after an estimate of 8 bits, as NEON has it, leaves 16.
float estimated_reciprocal_of(float b) {
  const auto estimate = static_cast<float>(round_to(DType::bf16, 1 / b));
  return estimate * (2 - b * estimate);
}

float model_operation(const ModelRun& run, ElementwiseOp op, float a, float b) {
  if (run.has(Quirk::operands_swapped)) std::swap(a, b);
  if (op == ElementwiseOp::add) return a + b;
  if (op == ElementwiseOp::sub) return a - b;
  if (op == ElementwiseOp::mul) return a * b;
  if (op == ElementwiseOp::pow) return model_power(run, a, b);
  if (op == ElementwiseOp::div)
    return run.has(Quirk::estimated_reciprocal) ? a * estimated_reciprocal_of(b)
           : run.has(Quirk::times_reciprocal)   ? a * (1 / b)
                                                : a / b;
  if (std::isunordered(a, b) && !run.has(Quirk::nan_swallowed)) return NAN;
  return op == ElementwiseOp::min ? std::fmin(a, b) : std::fmax(a, b);
}

/// TFLite's: both terms go on a grid `bits` finer than twice the coarser input's, and their sum is requantized.
float in_fixed_point(const ModelRun& run, ElementwiseOp op, float a, float b, int bits) {
  const double a_scale = run.problem.input(0).quant.scale();
  const double b_scale = run.problem.input(1).quant.scale();
  const float step = run.problem.output().quant.scale();
  const int64_t a_steps = std::llround(a / a_scale);
  const int64_t b_steps = std::llround(b / b_scale);
  if (op == ElementwiseOp::mul)
    return step * static_cast<float>(in_two_steps(a_steps * b_steps, a_scale * b_scale / step));
  const double coarse = 2 * std::max(a_scale, b_scale);
  const double first = in_two_steps(a_steps * (1 << bits), a_scale / coarse);
  const double second = in_two_steps(b_steps * (1 << bits), b_scale / coarse);
  const int64_t sum = std::llround(op == ElementwiseOp::add ? first + second : first - second);
  return step * static_cast<float>(in_two_steps(sum, std::ldexp(coarse, -bits) / step));
}

Floats model_elementwise(const ModelRun& run) {
  const auto& layer = run.problem.as<Elementwise>();
  const TensorDesc& dst = run.problem.output();
  Floats given = run.real_input(1);
  if (run.has(Quirk::quantization_of_a_for_b)) {
    const Quantization& quant = run.problem.input(0).quant;
    given = run.inputs[1];
    for (float& value : given) value = quant.scale() * (value - static_cast<float>(quant.zero_point));
  }
  const Floats second = broadcast_to(given, layer.shapes[1], dst.shape);
  Floats values = broadcast_to(run.real_input(0), layer.shapes[0], dst.shape);
  const bool is_short = run.has(Quirk::short_fixed_point_addition);
  const bool uses_integers =
      is_short || run.has(Quirk::fixed_point_addition) || run.has(Quirk::two_step_requantization);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float b = run.has(Quirk::flat_broadcast) ? given[i % given.size()] : second[i];
    float result = uses_integers ? in_fixed_point(run, layer.op, values[i], b, is_short ? 4 : 20)
                                 : model_operation(run, layer.op, values[i], b);
    if (run.has(Quirk::stored_before_activation)) result = static_cast<float>(round_to(dst.dtype, result));
    values[i] = activated(run, layer.activation, result);
  }
  return values;
}

const bool kModelsElementwise = Models::add<Elementwise>(model_elementwise);

}  // namespace
}  // namespace layercheck::selftest
