#include "reference/matrix_unit_budget.hpp"

#include <algorithm>

#include "reference/decoded_weights.hpp"
#include "reference/value_ranges.hpp"

namespace layercheck::reference {
namespace {

constexpr double kFp8LastPlace = 0x1p-13;

/// Bounds the products that have a subnormal factor, once that is raised.
double largest_raised_product(const Question& question, const Alignment& unit) {
  const auto least = [&](std::size_t i) {
    return unit.least_normal[i] * std::ranges::max(question.problem.input(i).quant.scales);
  };
  double largest = 0;
  for (const std::size_t i : {0, 1}) {
    if ((i == 0 && question.narrowed_to) || holds_subnormals(question.inputs[i]))
      largest = std::max(largest, least(i) * std::max(largest_finite(question.inputs[1 - i]), least(1 - i)));
  }
  return largest;
}

std::vector<WeightedSum> raised_sums(const Question& question, const SumLayer& layer, const Alignment& unit) {
  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  for (const std::size_t i : {0, 1})
    inputs[i] = with_small_values_as(std::move(inputs[i]), unit.least_normal[i], unit.least_normal[i]);
  return layer.compute(question.on(inputs), std::nullopt);
}

void reach_both_ways(Allowance& allowance, double error) {
  allowance.reach(-error);
  allowance.reach(error);
}

/// Of the coarsest unit that a kernel with these declarations may use.
Alignment alignment_of(const Question& question, const Declarations& declared) {
  const auto least = [&](std::size_t input) {
    const DType dtype = question.type_of(input);
    return is_float(dtype) ? least_normal(dtype) : 0;
  };
  const std::array least_normals{least(0), least(1)};
  if (uses_fp8_unit(question.problem, declared)) return {least_normals, kFp8LastPlace, 32 * kFp8LastPlace};
  return {least_normals, 2 * kUnitRoundoff, kBlockLoss};
}

void allow_cuts(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                const Alignment& unit, const SumError& error_of, Budget& budget) {
  // Right kernels use under half of a budget, so the other half takes such cuts first.
  const auto with_cut = [&](std::size_t i, double cut) {
    return sums[i].walk > 0 && std::isfinite(sums[i].value) ? budget[i].above / 2 + cut : 0;
  };
  const auto widens_any = [&](const auto& cut_of) {
    for (std::size_t i = 0; i < budget.size(); ++i) {
      if (with_cut(i, cut_of(i)) > budget[i].above) return true;
    }
    return false;
  };
  // Two cheaper bounds on the cut spare most data the passes after them.
  const double largest = std::abs(layer.alpha) * largest_raised_product(question, unit);
  if (!widens_any([&](std::size_t i) { return unit.block_loss * sums[i].terms * largest; })) return;
  const std::vector<WeightedSum> raised = raised_sums(question, layer, unit);
  if (!widens_any([&](std::size_t i) { return unit.block_loss * (raised[i].absolute - sums[i].absolute); })) return;

  const std::vector<WeightedSum> cut = layer.compute(question, Scrutiny{.alignment = unit});
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const double error = std::min(with_cut(i, cut[i].drift), error_of(raised[i]));
    if (error > budget[i].above) reach_both_ways(budget[i], error);
  }
}

}  // namespace

bool uses_fp8_unit(const Problem& problem, const Declarations& declared) {
  return declared.has(Rounding::fp8_accumulator) && is_fp8(problem.input(0).dtype) && is_fp8(problem.input(1).dtype);
}

/// Each product of a run is cut toward zero, at 2^-13 of the run's partial sum. With random signs those losses have a
/// deviation of 0.3 * 2^-13 sqrt(run) L2. With one sign they add up, to at most half a run of such steps.
double fp8_unit_error(const WeightedSum& sum) {
  const double run = std::min<double>(sum.terms, 128);
  return kFp8LastPlace * (1.5 * std::sqrt(run) * sum.walk + run / 2 * std::abs(sum.value - sum.addend));
}

void allow_raised_factors(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                          const Declarations& declared, const SumError& error_of, Budget& budget) {
  const bool may_decode = declared.has(Rounding::truncating_accumulator) && rounds_weights(question.problem, declared);
  Budget on_decoded = may_decode ? budget : Budget{};
  allow_cuts(question, layer, sums, alignment_of(question, declared), error_of, budget);
  if (!may_decode) return;

  const DecodedWeights weights(question);
  const Question decoded = weights.question();
  if (std::ranges::none_of(decoded.inputs.first(2), holds_subnormals)) return;
  Alignment unit = alignment_of(decoded, declared);
  unit.has_other_bits = !weights.is_exact();
  allow_cuts(decoded, layer, layer.compute(decoded, std::nullopt), unit, error_of, on_decoded);
  for (std::size_t i = 0; i < budget.size(); ++i) budget[i].join(0, on_decoded[i]);
}

void allow_loss_beyond_f32(const WeightedSum& sum, double loss, Allowance& allowance) {
  if (std::isfinite(sum.value) && std::abs(sum.value) - loss <= FLT_MAX) reach_both_ways(allowance, loss);
}

}  // namespace layercheck::reference
