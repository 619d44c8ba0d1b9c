// Reductions and pooling.

#include <algorithm>
#include <cmath>

#include "app/selftest/models/model.hpp"
#include "layers/pooling.hpp"
#include "layers/reduce.hpp"

namespace layercheck::selftest {
namespace {

/// Of real terms. Bytes are summed as integers.
float model_mean(const ModelRun& run, const Floats& terms, int64_t divisor) {
  const auto count = static_cast<float>(divisor);
  if (is_float(run.problem.dtype)) return sum_of_products(run, terms, Floats(terms.size(), 1)) / count;
  const Quantization& quant = run.problem.input().quant;
  int64_t sum = 0;
  for (const float term : terms) sum += std::llround(term / quant.scale()) + quant.zero_point;
  if (run.has(Quirk::sums_in_16_bits)) sum = static_cast<uint16_t>(sum);
  sum -= std::ssize(terms) * quant.zero_point;
  const float step = run.problem.output().quant.scale();
  if (run.has(Quirk::two_step_requantization))
    return step * static_cast<float>(in_two_steps(sum, double{quant.scale()} / count / step));
  return static_cast<float>(sum) * quant.scale() / count;
}

/// The largest term and its number.
std::pair<float, int64_t> model_maximum(const ModelRun& run, const Floats& terms) {
  std::pair<float, int64_t> best{run.has(Quirk::search_from_zero) ? 0 : -INFINITY, 0};
  const int64_t count = std::ssize(terms) - (run.has(Quirk::dropped_tail) ? std::ssize(terms) % 4 : 0);
  for (int64_t i = 0; i < count; ++i) {
    const float term = run.has(Quirk::compared_in_f16) ? as_f16(terms[i]) : terms[i];
    if (std::isnan(term) && !run.has(Quirk::nan_swallowed)) return {term, i};
    if (term > best.first || (term == best.first && run.has(Quirk::last_index_on_tie))) best = {term, i};
  }
  return best;
}

float model_reduction(const ModelRun& run, ReduceOp op, Floats terms) {
  if (op == ReduceOp::sum || run.has(Quirk::mean_not_divided)) return model_mean(run, terms, 1);
  if (op == ReduceOp::mean)
    return model_mean(run, terms, std::ssize(terms) - (run.has(Quirk::mean_of_one_less) ? 1 : 0));
  const float sign = op == ReduceOp::min ? -1 : 1;
  for (float& term : terms) term *= sign;
  const auto [largest, number] = model_maximum(run, terms);
  return op == ReduceOp::argmax ? static_cast<float>(number) : sign * largest;
}

/// Of neighbouring axes.
Floats model_reduce(const ModelRun& run) {
  const auto& layer = run.problem.as<Reduce>();
  const AxisSplit rows{split_at(layer.shape, layer.axes.front()).outer, layer.terms(),
                       split_at(layer.shape, layer.axes.back()).inner};
  const Floats src = run.real_input(0);
  Floats dst;
  Floats terms(rows.length);
  for (int64_t output = 0; output < rows.outer * rows.inner; ++output) {
    for (int64_t i = 0; i < rows.length; ++i)
      terms[i] = src[(output / rows.inner * rows.length + i) * rows.inner + output % rows.inner];
    dst.push_back(model_reduction(run, layer.op, terms));
  }
  return dst;
}

float model_window(const ModelRun& run, const Pooling& layer, const float* plane, int64_t top, int64_t left) {
  const int64_t height = layer.shape[2];
  const int64_t width = layer.shape[3];
  const Pair step = run.has(Quirk::dilation_ignored) ? Pair{1, 1} : layer.dilation;
  const bool counts_pad = layer.count_pad != run.has(Quirk::window_padding_miscounted);
  Floats pixels;
  int64_t divisor = 0;
  for (int64_t y = top; y < top + layer.kernel[0] * step[0]; y += step[0]) {
    for (int64_t x = left; x < left + layer.kernel[1] * step[1]; x += step[1]) {
      const bool inside = y >= 0 && y < height && x >= 0 && x < width;
      const bool overhangs = y >= height + layer.pad[2] || x >= width + layer.pad[3];
      if (inside || run.has(Quirk::window_padded_with_zeros)) pixels.push_back(inside ? plane[y * width + x] : 0);
      if (inside || (counts_pad && (!overhangs || run.has(Quirk::window_overhang_counted)))) ++divisor;
    }
  }
  return layer.op == PoolingOp::max ? model_maximum(run, pixels).first : model_mean(run, pixels, divisor);
}

Floats model_pooling(const ModelRun& run) {
  const auto& layer = run.problem.as<Pooling>();
  const auto [height, width] = layer.output_size();
  const Floats src = run.real_input(0);
  Floats dst;
  for (int64_t plane = 0; plane < layer.shape[0] * layer.shape[1]; ++plane) {
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      dst.push_back(model_window(run, layer, &src[plane * layer.shape[2] * layer.shape[3]],
                                 pixel / width * layer.stride[0] - layer.pad[0],
                                 pixel % width * layer.stride[1] - layer.pad[1]));
    }
  }
  return dst;
}

const bool kModelsReduce = Models::add<Reduce>(model_reduce);
const bool kModelsPooling = Models::add<Pooling>(model_pooling);

}  // namespace
}  // namespace layercheck::selftest
