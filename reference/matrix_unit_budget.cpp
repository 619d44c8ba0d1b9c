#include "reference/matrix_unit_budget.hpp"

#include <algorithm>

#include "reference/altered_inputs.hpp"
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
    const Tensor& factor = question.inputs[i];
    const bool is_narrowed = unit.least_normal[i] > 0 && unit.least_normal[i] > least_normal(factor.desc().dtype);
    if (is_narrowed || holds_subnormals(factor))
      largest = std::max(largest, least(i) * std::max(largest_finite(question.inputs[1 - i]), least(1 - i)));
  }
  return largest;
}

std::vector<WeightedSum> raised_sums(const Question& question, const SumLayer& layer, const Alignment& unit) {
  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  for (const std::size_t i : {0, 1})
    inputs[i] = with_small_values_as(std::move(inputs[i]), unit.least_normal[i], unit.least_normal[i]);
  return layer.compute({question.problem, inputs, question.random_signs, question.int8_activations}, std::nullopt);
}

void reach_both_ways(Allowance& allowance, double error) {
  allowance.reach(-error);
  allowance.reach(error);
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

Alignment alignment_of(const Problem& problem, const Declarations& declared) {
  const auto least = [&](std::size_t input) {
    const DType dtype = problem.input(input).dtype;
    return is_float(dtype) ? least_normal(dtype) : 0;
  };
  const std::array least_normals{least(may_narrow_input(problem, declared) ? 1 : 0), least(1)};
  if (uses_fp8_unit(problem, declared)) return {least_normals, kFp8LastPlace, 32 * kFp8LastPlace};
  return {least_normals, 2 * kUnitRoundoff, kBlockLoss};
}

void allow_raised_factors(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                          const Alignment& unit, const std::function<double(const WeightedSum&)>& error_of,
                          Budget& budget) {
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

void allow_loss_beyond_f32(const WeightedSum& sum, double share, Allowance& allowance) {
  const double loss = share * sum.absolute;
  const bool is_beyond = std::max(sum.walk, sum.offset_walk) == FLT_MAX && std::isfinite(sum.value);
  if (is_beyond && std::abs(sum.value) - loss <= FLT_MAX) reach_both_ways(allowance, loss);
}

}  // namespace layercheck::reference
