#include "reference/sum_budget.hpp"

#include <algorithm>

#include "reference/activation_math.hpp"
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

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.real_values())
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return largest;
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
  // Truncating each addition loses half a step on average, 0.72u of the partial sum, and it does not cancel. Matrix
  // units truncate only every 4 to 16 terms, but also cut each product when they align it.
  constexpr double kLossPerTruncation = 0.75;
  const Precision accumulator = Precision::given(declared, Rounding::f16_accumulator);
  const double roundoff = accumulator.roundoff;
  const bool truncates = declared.has(Rounding::truncating_accumulator);
  const bool whole_numbers = is_whole(layer.alpha) && is_whole(layer.beta) &&
                             std::all_of(question.inputs.begin(), question.inputs.end(),
                                         [](const Tensor& input) { return holds_only(input, is_whole); });
  // A kernel may apply alpha to the sum, or to either factor first.
  const double alpha = std::abs(layer.alpha);
  const auto stays_in_range = [&](double factor) {
    return !std::isfinite(factor) || alpha * std::abs(factor) <= FLT_MAX;
  };
  const bool factor_overflows =
      alpha > 1 && !(holds_only(question.inputs[0], stays_in_range) && holds_only(question.inputs[1], stays_in_range));
  const double underflow = accumulator.underflow * std::max(alpha, 1.0);
  const bool underflows_cancel = declared.has(Rounding::f16_accumulator) && !declared.has(Rounding::flushes_subnormals);

  const bool infinities_may_clash =
      std::ranges::any_of(sums, [](const WeightedSum& sum) { return std::isinf(sum.value); }) &&
      (factor_overflows || finite_terms_may_overflow(question, layer, accumulator));

  Budget budget(sums.size());
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const WeightedSum& sum = sums[i];
    budget[i].may_overflow = infinities_may_clash && std::isinf(sum.value);
    // Whole numbers add exactly while every partial sum, in whatever order, fits the accumulator.
    const double any_partial_sum = std::min<double>(sum.absolute, 5.0 * sum.walk);
    if (!std::isfinite(sum.value) || (whole_numbers && any_partial_sum <= 1 / roundoff)) continue;
    const double terms = sum.terms + 1;
    const double root = std::sqrt(terms);
    double error = std::max<double>(4 * roundoff * root * sum.walk, sum.drift);
    if (truncates) error += kLossPerTruncation * roundoff * terms * sum.walk;
    error = std::min(error, 2 * roundoff * terms * sum.absolute);  // The worst case, which short sums come near.
    error +=
        std::max<double>(underflow * (underflows_cancel ? std::min(5 * root, 2 * terms) : terms), sum.drift - error);
    const double products = std::min(any_partial_sum, sum.absolute * (1 - 0x1p-20) - std::abs(sum.addend));
    const double largest_sum = std::max(any_partial_sum + error, alpha > 0 ? 1.01 * products / alpha : 0);
    budget[i] = Allowance::around(error, factor_overflows || largest_sum >= accumulator.largest);
  }
  return budget;
}

/// 8-bit sums are exact; only the way back to a real value rounds.
Budget requantization_budget(const Question& question, std::span<const WeightedSum> sums,
                             const Declarations& declared) {
  const TensorDesc& dst = question.problem.output();
  const AxisSplit split = split_at(dst.shape, dst.rank() == 1 ? 0 : 1);
  const std::vector<ChannelTerms> channels = ChannelTerms::of_all(question);
  Budget budget(sums.size());
  for (int64_t i = 0; i < std::ssize(budget); ++i) {
    double error = 4 * kUnitRoundoff * std::abs(sums[i].value);
    if (declared.has(Rounding::requantizes_twice))
      error += first_rounding_error(channels[i / split.inner % split.length].factor, dst.quant.scale());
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

/// Up to 16 running totals of the size of the walk round, each with a deviation of 0.42 roundoffs.
void allow_stored_parts(DType dtype, const WeightedSum& sum, Allowance& allowance) {
  constexpr double kMostParts = 16;
  const double parts = std::min<double>(sum.terms + 1, kMostParts);
  const double roundoff = step_at(dtype, 1) / 2;
  allowance.add(1.5 * std::sqrt(parts) * roundoff * sum.walk + parts * step_at(dtype, 0) / 2);
  allowance.may_overflow =
      allowance.may_overflow || std::min<double>(sum.absolute, 5.0 * sum.walk) > traits(dtype).highest;
}

}  // namespace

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
                                                                  : requantization_budget(question, sums, declared);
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
