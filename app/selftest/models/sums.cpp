#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "app/selftest/models/model.hpp"
#include "datasets/random.hpp"

namespace layercheck::selftest {
namespace {

float as_tf32(float value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~uint32_t{0x1fff});
}

float in_turn(std::span<const float> terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0F);
}

float in_lanes(std::span<const float> terms) {
  std::array<float, 8> lanes{};
  for (std::size_t i = 0; i < terms.size(); ++i) lanes[i % lanes.size()] += terms[i];
  return in_turn(lanes);
}

float in_pairs(std::span<const float> terms) {
  const std::size_t half = terms.size() / 2;
  return half == 0 ? in_turn(terms) : in_pairs(terms.first(half)) + in_pairs(terms.subspan(half));
}

float in_blocks(std::span<const float> terms) {
  constexpr std::size_t kBlock = 64;
  float sum = 0;
  for (std::size_t first = 0; first < terms.size(); first += kBlock)
    sum += in_turn(terms.subspan(first, std::min(kBlock, terms.size() - first)));
  return sum;
}

/// As atomic additions might arrive.
float in_any_order(std::span<const float> terms) {
  const RandomStream random(0, "arrival");
  Floats shuffled(terms.begin(), terms.end());
  for (int64_t i = 1; i < std::ssize(shuffled); ++i) std::swap(shuffled[i], shuffled[random.integer(i, 0, i)]);
  return in_turn(shuffled);
}

/// A split sum whose parts are added to the output, one after another.
float in_stored_parts(std::span<const float> terms, DType dtype) {
  constexpr int64_t kParts = 8;
  const auto part = static_cast<std::size_t>(ceil_div(std::ssize(terms), kParts));
  double sum = 0;
  for (std::size_t first = 0; first < terms.size(); first += part)
    sum = round_to(dtype, sum + in_turn(terms.subspan(first, std::min(part, terms.size() - first))));
  return static_cast<float>(sum);
}

float sum_of_terms(const ModelRun& run, std::span<const float> terms) {
  if (run.has(Quirk::reversed_sum)) return std::accumulate(terms.rbegin(), terms.rend(), 0.0F);
  if (run.has(Quirk::lane_sums)) return in_lanes(terms);
  if (run.has(Quirk::pairwise_sum)) return in_pairs(terms);
  if (run.has(Quirk::blocked_sum)) return in_blocks(terms);
  if (run.has(Quirk::shuffled_sum)) return in_any_order(terms);
  if (run.has(Quirk::stored_parts)) return in_stored_parts(terms, run.problem.dtype);
  if (run.has(Quirk::f16_accumulator))
    return std::accumulate(terms.begin(), terms.end(), 0.0F, [](float sum, float term) { return as_f16(sum + term); });
  return in_turn(terms);
}

float sum_of_all_products(const ModelRun& run, std::span<const float> a, std::span<const float> b) {
  if (run.has(Quirk::matrix_unit)) return kHopper.sum_of_products(a, b, run.problem.dtype);
  if (run.has(Quirk::early_matrix_unit)) return kVolta.sum_of_products(a, b, run.problem.dtype);
  if (run.has(Quirk::fused_multiply_add)) {
    float sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum = std::fma(a[i], b[i], sum);
    return sum;
  }
  Floats terms(a.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    terms[i] = run.has(Quirk::tf32_inputs) ? as_tf32(a[i]) * as_tf32(b[i]) : a[i] * b[i];
  if (run.has(Quirk::f16_products)) std::transform(terms.begin(), terms.end(), terms.begin(), as_f16);
  return sum_of_terms(run, terms);
}

int64_t integer_sum(const ModelRun& run, std::span<const float> src, std::span<const float> weights) {
  const int64_t src_zero = run.has(Quirk::src_zero_point_ignored) ? 0 : run.problem.input(0).quant.zero_point;
  const int64_t weights_zero = run.has(Quirk::weights_zero_point_ignored) ? 0 : run.problem.input(1).quant.zero_point;
  int64_t sum = 0;
  // As x86 does it: unsigned inputs times signed weights in pairs, with the zero points taken out afterwards.
  for (std::size_t first = 0; first < src.size(); first += 2) {
    int64_t pair = 0;
    for (std::size_t i = first; i < std::min(first + 2, src.size()); ++i) {
      const auto x = static_cast<int64_t>(src[i]);
      const auto w = static_cast<int64_t>(weights[i]);
      pair += x * (w - 128);
      sum += x * (128 - weights_zero) - src_zero * (w - weights_zero);
    }
    sum += run.has(Quirk::saturating_pairs) ? std::clamp<int64_t>(pair, INT16_MIN, INT16_MAX) : pair;
  }
  return sum;
}

float dequantized_sum(const ModelRun& run, int64_t sum, int64_t channel) {
  const float scale = run.problem.input(0).quant.scale() *
                      run.problem.input(1).quant.scale(run.has(Quirk::first_channel_scale) ? 0 : channel);
  const float step = run.problem.output().quant.scale();
  if (run.has(Quirk::two_step_requantization)) return static_cast<float>(in_two_steps(sum, scale / step)) * step;
  if (run.has(Quirk::q15_multiplier))
    return static_cast<float>(sum) * (std::round(scale / step * 32768) / 32768) * step;
  return static_cast<float>(sum) * scale;
}

}  // namespace

double in_two_steps(int64_t sum, double multiplier) {
  int exponent = 0;
  const double mantissa = std::round(std::ldexp(std::frexp(multiplier, &exponent), 31));
  return std::round(std::ldexp(std::round(std::ldexp(static_cast<double>(sum) * mantissa, -31)), exponent));
}

float sum_of_products(const ModelRun& run, std::span<const float> a, std::span<const float> b) {
  const bool skips_tail = run.has(Quirk::dropped_tail) || run.has(Quirk::overlapping_tail);
  const std::size_t count = skips_tail ? a.size() / 4 * 4 : a.size() - (run.has(Quirk::dropped_last_term) ? 1 : 0);
  const float sum = sum_of_all_products(run, a.first(count), b.first(count));
  return run.has(Quirk::overlapping_tail) && count < a.size() ? sum + sum_of_all_products(run, a.last(4), b.last(4))
                                                              : sum;
}

float channel_output(const ModelRun& run, std::span<const float> src, int64_t channel,
                     const ActivationFunction& function) {
  const auto weights = std::span(run.inputs[1]).subspan(channel * src.size(), src.size());
  const bool has_bias = run.inputs.size() > 2 && !run.has(Quirk::lost_bias);
  const float bias = has_bias ? run.inputs[2][channel] * (run.has(Quirk::doubled_bias) ? 2.0F : 1) : 0;
  if (!is_float(run.problem.dtype)) {
    const auto counted = src.first(src.size() - (run.has(Quirk::dropped_last_term) ? 1 : 0));
    return activated(run, function,
                     dequantized_sum(run, integer_sum(run, counted, weights) + static_cast<int64_t>(bias), channel));
  }
  const float sum = sum_of_products(run, src, weights);
  if (run.has(Quirk::activation_before_bias)) return activated(run, function, sum) + bias;
  return activated(
      run, function,
      (run.has(Quirk::rounded_before_bias) ? static_cast<float>(round_to(run.problem.dtype, sum)) : sum) + bias);
}

}  // namespace layercheck::selftest
