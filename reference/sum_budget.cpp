#include "reference/sum_budget.hpp"

#include <algorithm>

#include "core/block_formats.hpp"
#include "reference/activation_math.hpp"
#include "reference/decoded_weights.hpp"
#include "reference/matrix_unit_budget.hpp"
#include "reference/value_ranges.hpp"
#include "reference/winograd_budget.hpp"

namespace layercheck::reference {
namespace {

template <class Predicate>
bool holds_only(const Tensor& tensor, Predicate holds) {
  for (int64_t i = tensor.desc().elements(); i-- > 0;) {
    if (!holds(tensor.raw(i))) return false;
  }
  return true;
}

bool is_whole(double value) {
  return value == std::floor(value);
}

/// A partial sum that is larger overflows, which is allowed apart from the error.
double in_f32(double size) {
  return std::min<double>(size, FLT_MAX);
}

/// Scales that come after the sum can multiply what fits f32 by `lift`.
double accumulated_walk(const WeightedSum& sum, double lift = 1) {
  return lift * (in_f32(sum.walk / lift) + in_f32(sum.offset_walk / lift));
}

bool is_scaled(const TensorDesc& desc) {
  return is_block_scaled(desc.dtype) || desc.quant != Quantization{};
}

/// Whether a kernel may overflow f32 in a sum of stored numbers that a scale then shrinks.
bool stored_sums_may_overflow(const Question& question) {
  constexpr double kLargestCode = 65536;  // Beyond any fp8 number, and any code times its group's factor.
  const auto largest = [](const Tensor& factor) {
    return is_scaled(factor.desc()) ? kLargestCode : largest_finite(factor);
  };
  const auto terms = static_cast<double>(question.problem.operands[0].fill_role.terms);
  return terms * largest(question.inputs[0]) * largest(question.inputs[1]) >= FLT_MAX;
}

/// The most by which a factor's scale magnifies what a sum of stored numbers loses near zero.
double largest_scale(const Tensor& factor) {
  return std::max<double>(is_block_scaled(factor.desc().dtype) ? kLargestBlockValue : 1,
                          std::ranges::max(factor.desc().quant.scales));
}

/// The most by which the scales lift a sum of stored numbers. Only `mxfp4` has block scales beyond f16; its least code
/// is 1/2.
double largest_lift(const Question& question) {
  const Tensor& weights = question.inputs[1];
  const double block_scale = weights.desc().dtype == DType::mxfp4 ? 2 * largest_finite(weights) : 0;
  return largest_scale(question.inputs[0]) * std::max(largest_scale(weights), block_scale);
}

/// Whether the finite terms of some sum might overflow, which turns the opposite infinity beside them into NaN.
bool finite_terms_may_overflow(const Question& question, const SumLayer& layer, const Precision& accumulator) {
  const auto terms = static_cast<double>(question.problem.operands[0].fill_role.terms);
  const double products = terms * largest_finite(question.inputs[0]) * largest_finite(question.inputs[1]) *
                          std::max(std::abs(layer.alpha), 1.0);
  const double addend = question.inputs.size() > 2 ? std::abs(layer.beta) * largest_finite(question.inputs[2]) : 0;
  return products + addend >= accumulator.largest;
}

Budget float_sum_budget(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                        const Declarations& declared) {
  const Precision accumulator = Precision::given(declared, Rounding::f16_accumulator);
  const double roundoff = accumulator.roundoff;
  const bool truncates = declared.has(Rounding::truncating_accumulator);
  const bool has_short_sums = uses_fp8_unit(question.problem, declared);
  // A scale is one more rounding of each term, or of the sum.
  const int scales = is_scaled(question.problem.input(0)) + is_scaled(question.problem.input(1));
  const bool whole_numbers = scales == 0 && !has_short_sums && is_whole(layer.alpha) && is_whole(layer.beta) &&
                             std::all_of(question.inputs.begin(), question.inputs.end(),
                                         [](const Tensor& input) { return holds_only(input, is_whole); });
  // A kernel may apply alpha to the sum, or to either factor first.
  const double alpha = std::abs(layer.alpha);
  const auto stays_in_range = [&](double factor) {
    return !std::isfinite(factor) || alpha * std::abs(factor) <= FLT_MAX;
  };
  const bool factor_overflows = (alpha > 1 && !(holds_only(question.inputs[0], stays_in_range) &&
                                                holds_only(question.inputs[1], stays_in_range))) ||
                                (scales > 0 && stored_sums_may_overflow(question));
  const bool unscaled_sums_may_overflow = alpha < 1 && finite_terms_may_overflow(question, layer, accumulator);
  const double underflow = accumulator.underflow * std::max(alpha, 1.0);
  const double magnification = largest_scale(question.inputs[0]) * largest_scale(question.inputs[1]);
  const double magnified_underflow = scales == 0 ? 0 : kLeastNormal * std::max(alpha, 1.0) * magnification;
  const auto leaves_f32 = [](const WeightedSum& sum) { return sum.walk + sum.offset_walk >= FLT_MAX; };
  const double lift = std::ranges::any_of(sums, leaves_f32) ? largest_lift(question) : magnification;
  const bool underflows_cancel = declared.has(Rounding::f16_accumulator) && !declared.has(Rounding::flushes_subnormals);

  const bool infinities_may_clash =
      std::ranges::any_of(sums, [](const WeightedSum& sum) { return std::isinf(sum.value); }) &&
      (factor_overflows || finite_terms_may_overflow(question, layer, accumulator));

  const auto error_of = [&](const WeightedSum& sum) {
    const double walk = accumulated_walk(sum, lift);
    const double terms = sum.terms + 1.0 + scales;
    const double root = std::sqrt(terms);
    // Drift is measured on partial sums that may pass f32, where a kernel's would overflow instead.
    const double drift = std::min<double>(sum.drift, 4 * roundoff * terms * lift * FLT_MAX);
    double error = std::max(4 * roundoff * root * walk, drift);
    if (truncates) error += kLossPerTruncation * roundoff * terms * walk;
    error = std::min(error, 2 * roundoff * terms * sum.absolute);  // The worst case, which short sums come near.
    error += std::max(underflow * (underflows_cancel ? std::min(5 * root, 2 * terms) : terms), drift - error);
    return error + (magnified_underflow * terms + (has_short_sums ? fp8_unit_error(sum) : 0));
  };

  Budget budget(sums.size());
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const WeightedSum& sum = sums[i];
    // Where alpha makes the products vanish beside the addend, only the factors tell whether their sum fits.
    const double visible_products = sum.absolute * (1 - 0x1p-20) - std::abs(sum.addend);
    const bool hides_overflow = unscaled_sums_may_overflow && visible_products <= 0;
    budget[i].may_overflow = hides_overflow || (infinities_may_clash && std::isinf(sum.value));
    const double walk = accumulated_walk(sum);
    // Whole numbers add exactly while every partial sum, in whatever order, fits the accumulator.
    const double any_partial_sum = std::min(sum.absolute, 5 * walk);
    if (!std::isfinite(sum.value) || (whole_numbers && any_partial_sum <= 1 / roundoff)) continue;
    const double error = error_of(sum);
    const double products = std::min(any_partial_sum, visible_products);
    const double largest_sum = std::max(any_partial_sum + error, alpha > 0 ? 1.01 * products / alpha : 0);
    budget[i] = Allowance::around(error, factor_overflows || hides_overflow || largest_sum >= accumulator.largest);
    // Alpha can lift the terms of a sum that fits far beyond f32, where `error` no longer follows their size.
    if (alpha > 1 && sum.walk >= FLT_MAX) budget[i] = Allowance::unjudged();
    if (lift > 1 && walk >= FLT_MAX) allow_loss_beyond_f32(sum, error, budget[i]);
    if (truncates && walk >= FLT_MAX) allow_loss_beyond_f32(sum, kBlockLoss * sum.absolute, budget[i]);
  }
  if (truncates || has_short_sums) allow_raised_factors(question, layer, sums, declared, error_of, budget);
  return budget;
}

/// 8-bit sums are exact; only the way back to a real value rounds.
Budget requantization_budget(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                             const Declarations& declared) {
  const Problem& problem = question.problem;
  const TensorDesc& dst = problem.output();
  const AxisSplit split = split_at(dst.shape, layer.has_channels_last ? dst.rank() - 1 : 1);
  Budget budget(sums.size());
  for (int64_t i = 0; i < std::ssize(budget); ++i) {
    const WeightedSum& sum = sums[i];
    double error = 4 * kUnitRoundoff * std::abs(sum.value);
    if (layer.adds_floats) error = 5 * kUnitRoundoff * (std::abs(sum.value - sum.addend) + std::abs(sum.addend));
    if (declared.has(Rounding::requantizes_twice)) {
      const double step =
          double{problem.input(0).quant.scale()} * problem.input(1).quant.scale(i / split.inner % split.length);
      if (layer.alpha != 0) error += first_rounding_error(std::abs(layer.alpha) * step, dst.quant.scale());
    }
    budget[i] = Allowance::around(error);
  }
  return budget;
}

/// Widens to what becomes of both ends when the sum is stored before the addend joins it.
void allow_stored_sum(DType dtype, const SumLayer& layer, const WeightedSum& sum, Allowance& allowance) {
  const auto stored = [dtype](double value) { return round_to(dtype, value); };
  const Allowance unstored = allowance;
  const auto admit = [&](double result) {
    if (std::isfinite(result)) allowance.reach(result - sum.value);
    allowance.may_overflow = allowance.may_overflow || !std::isfinite(result);
  };
  for (const double end : {sum.value - unstored.below, sum.value + unstored.above}) {
    // A library may add the bias in f32 for some sizes, and still leave the activation to another kernel.
    if (layer.activation.kind != ActivationKind::identity) admit(stored(end));
    const double products = end - sum.addend;
    const double scaled_after = layer.alpha == 0 ? 0 : layer.alpha * stored(products / layer.alpha);
    for (const double first : {stored(products), scaled_after, stored(scaled_after)}) {
      for (const double second : {double{sum.addend}, stored(sum.addend)}) {
        admit(first + second);
        // A separate activation reads that result from memory too.
        if (layer.activation.kind != ActivationKind::identity) admit(stored(first + second));
      }
    }
  }
  allowance.add(kUnitRoundoff * (std::abs(sum.value) + std::abs(sum.addend)));  // Those steps round in f32 first.
}

}  // namespace

/// Up to 16 running totals of the size of the walk round, each with a deviation of 0.42 roundoffs.
void allow_stored_parts(DType dtype, const WeightedSum& sum, Allowance& allowance) {
  constexpr double kMostParts = 16;
  const double parts = std::min<double>(sum.terms + 1, kMostParts);
  const double roundoff = step_at(dtype, 1) / 2;
  allowance.add(1.5 * std::sqrt(parts) * roundoff * in_f32(sum.walk) + parts * step_at(dtype, 0) / 2);
  allowance.may_overflow = allowance.may_overflow || std::min(sum.absolute, 5 * sum.walk) > traits(dtype).highest;
}

double first_rounding_error(double sum_step, double output_step) {
  // With the multiplier m 2^-s, the first rounding is worth 2^-(s+1) steps. Above one half it is the only one.
  const double multiplier = sum_step / output_step;
  return multiplier < 0.5 + 4 * kUnitRoundoff ? std::ldexp(output_step, std::min(std::ilogb(multiplier), -2)) : 0;
}

Budget sum_budget(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                  const Declarations& declared) {
  const DType dtype = question.problem.output().dtype;
  Budget budget = has_winograd_budget(question.problem, declared) ? winograd_budget(question, sums, declared)
                  : is_float(dtype)                               ? float_sum_budget(question, layer, sums, declared)
                                    : requantization_budget(question, layer, sums, declared);
  if (layer.widen != nullptr) layer.widen(question, sums, declared, budget);
  allow_flushed_weights(question, layer, declared, budget);
  const bool stores_sums = is_float(dtype) && declared.has(Rounding::rounded_before_bias);
  const bool stores_parts = is_float(dtype) && declared.has(Rounding::rounded_partial_sums);
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const WeightedSum& sum = sums[i];

    if (budget[i].is_judged() && std::isfinite(sum.value)) {
      if (stores_parts) allow_stored_parts(dtype, sum, budget[i]);
      if (stores_sums) allow_stored_sum(dtype, layer, sum, budget[i]);
    }
    // A sum of 0 may have either sign, and so may the infinity that rsqrt makes of it.
    if (sum.value == 0 && layer.activation.kind == ActivationKind::rsqrt) budget[i] = Allowance::unjudged();
    budget[i] = activation_allowance(layer.activation, sum.value, budget[i]);
  }
  return budget;
}

}  // namespace layercheck::reference
