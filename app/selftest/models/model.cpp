#include "app/selftest/models/model.hpp"

#include <algorithm>
#include <cmath>

namespace layercheck::selftest {
namespace {

double flushed(const ModelRun& run, double value) {
  return run.has(Quirk::flushed_subnormals) && std::abs(value) < 0x1p-14 ? 0 : value;
}

double stored_float(const ModelRun& run, double value) {
  const DType dtype = run.problem.output().dtype;
  value = flushed(run, value) / run.problem.output().quant.scale();
  if (!run.has(Quirk::truncating_store) || !std::isfinite(value)) return value;
  const double step = step_at(dtype, value);
  return std::trunc(value / step) * step;
}

double stored_integer(const ModelRun& run, float value) {
  const TensorDesc& dst = run.problem.output();
  const float steps = value / dst.quant.scale();
  const float rounded = run.has(Quirk::truncating_store)      ? std::trunc(steps)
                        : run.has(Quirk::ties_away_from_zero) ? std::round(steps)
                                                              : std::nearbyint(steps);
  // x86 converts whatever does not fit an int32 to the lowest one.
  if (run.has(Quirk::overflowing_conversion) && std::abs(rounded) >= 0x1p31F) return INT32_MIN;
  const int64_t stored = static_cast<int64_t>(std::clamp(rounded, -0x1p62F, 0x1p62F)) + dst.quant.zero_point;
  return static_cast<double>(run.has(Quirk::wrapping_store) ? stored & 0xff : stored);
}

}  // namespace

Floats ModelRun::real_input(std::size_t index) const {
  const Quantization& quant = problem.input(index).quant;
  const auto zero_point = static_cast<float>(has(Quirk::src_zero_point_ignored) ? 0 : quant.zero_point);
  Floats values = inputs[index];
  for (float& value : values) value = quant.scale() * (value - zero_point);
  return values;
}

Floats channels_last(const Floats& values, const Shape& shape) {
  const AxisSplit split = split_at(shape, 1);
  Floats result;
  for (int64_t pixel = 0; pixel < split.outer * split.inner; ++pixel) {
    for (int64_t channel = 0; channel < split.length; ++channel)
      result.push_back(values[(pixel / split.inner * split.length + channel) * split.inner + pixel % split.inner]);
  }
  return result;
}

Tensor run_model(const Problem& problem, std::span<const Tensor> inputs, Quirk quirk, Quirk arithmetic) {
  ModelRun run{problem, {}, quirk, arithmetic, inputs};
  for (const Tensor& input : inputs) {
    Floats& values = run.inputs.emplace_back(input.desc().elements());
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(flushed(run, input.raw(i)));
  }
  const TensorDesc dst = problem.output().logical();
  Floats values = (*Models::find(*problem.layer))(run);
  if (run.has(Quirk::nhwc_output)) values = channels_last(values, dst.shape);
  Tensor output = Tensor::zeros(dst);
  const int64_t written = dst.elements() - (run.has(Quirk::unwritten_tail) ? dst.elements() % 8 : 0);
  for (int64_t i = 0; i < written; ++i)
    output.set_raw(i, is_float(dst.dtype) ? stored_float(run, values[i]) : stored_integer(run, values[i]));
  return output;
}

}  // namespace layercheck::selftest
