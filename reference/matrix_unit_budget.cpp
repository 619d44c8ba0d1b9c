#include "reference/matrix_unit_budget.hpp"

#include <algorithm>

#include "reference/value_ranges.hpp"

namespace layercheck::reference {
namespace {

/// Bounds the products that have a subnormal factor, once that is raised.
double largest_raised_product(const Question& question) {
  const auto least = [](const Tensor& factor) {
    const TensorDesc& desc = factor.desc();
    return is_float(desc.dtype) ? least_normal(desc.dtype) * std::ranges::max(desc.quant.scales) : 0;
  };
  double largest = 0;
  for (const std::size_t i : {0, 1}) {
    const Tensor& other = question.inputs[1 - i];
    if (holds_subnormals(question.inputs[i]))
      largest = std::max(largest, least(question.inputs[i]) * std::max(largest_finite(other), least(other)));
  }
  return largest;
}

void reach_both_ways(Allowance& allowance, double error) {
  allowance.reach(-error);
  allowance.reach(error);
}

}  // namespace

/// Each product of a run is cut toward zero, at 2^-13 of the run's partial sum. With random signs those losses have a
/// deviation of 0.3 * 2^-13 sqrt(run) L2. With one sign they add up, to at most half a run of such steps.
double fp8_unit_error(const WeightedSum& sum) {
  const double run = std::min<double>(sum.terms, 128);
  return 0x1p-13 * (1.5 * std::sqrt(run) * sum.walk + run / 2 * std::abs(sum.value - sum.addend));
}

void allow_raised_factors(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                          double block_loss, const std::function<double(const WeightedSum&)>& error_of,
                          Budget& budget) {
  // Right kernels use under half of a budget, so the other half takes such losses first. That spares ordinary data the
  // second pass.
  const auto worst_case = [&](std::size_t i, double gained_size) {
    return sums[i].walk > 0 && std::isfinite(sums[i].value) ? budget[i].above / 2 + block_loss * gained_size : 0;
  };
  const double largest = std::abs(layer.alpha) * largest_raised_product(question);
  bool may_widen = false;
  for (std::size_t i = 0; i < budget.size(); ++i) may_widen |= worst_case(i, sums[i].terms * largest) > budget[i].above;
  if (!may_widen) return;

  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  for (Tensor& factor : std::span(inputs).first(2)) {
    if (holds_subnormals(factor)) factor = with_subnormals_as(factor, least_normal(factor.desc().dtype));
  }
  const std::vector<WeightedSum> raised =
      layer.compute({question.problem, inputs, question.random_signs, question.int8_activations}, std::nullopt);
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const double error = std::min(worst_case(i, raised[i].absolute - sums[i].absolute), error_of(raised[i]));
    if (error > budget[i].above) reach_both_ways(budget[i], error);
  }
}

void allow_cuts_beyond_f32(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                           Budget& budget) {
  for (int64_t i = 0; i < std::ssize(budget); ++i) {
    if (sums[i].absolute < FLT_MAX || !std::isfinite(sums[i].value)) continue;
    const Terms terms = layer.last_terms(question, i, INT64_MAX);
    double cut = 0;
    for (const double product : terms.products) cut += kBlockLoss * std::abs(product);
    if (std::abs(sums[i].value) - cut <= FLT_MAX) reach_both_ways(budget[i], cut);
  }
}

}  // namespace layercheck::reference
