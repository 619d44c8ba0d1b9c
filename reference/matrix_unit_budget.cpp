#include "reference/matrix_unit_budget.hpp"

#include <algorithm>

#include "reference/value_ranges.hpp"

namespace layercheck::reference {
namespace {

/// The most for which a matrix unit can take a product with a subnormal factor.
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

}  // namespace

std::vector<float> walks_of_raised_factors(const Question& question, const SumLayer& layer,
                                           std::span<const WeightedSum> sums) {
  const double walk_of_one = 2 * std::abs(layer.alpha) * largest_raised_product(question);
  if (std::ranges::none_of(sums, [&](const WeightedSum& sum) { return sum.walk > 0 && sum.walk < walk_of_one; }))
    return {};
  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  for (Tensor& factor : std::span(inputs).first(2)) {
    if (holds_subnormals(factor)) factor = with_subnormals_as(factor, least_normal(factor.desc().dtype));
  }
  const std::vector<WeightedSum> raised =
      layer.compute({question.problem, inputs, question.random_signs, question.int8_activations}, std::nullopt);
  std::vector<float> gains(sums.size());
  for (std::size_t i = 0; i < gains.size(); ++i)
    gains[i] = stored_size(std::max(0.0, std::min<double>(walk_of_one, raised[i].walk) - sums[i].walk));
  return gains;
}

void allow_cuts_beyond_f32(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                           Budget& budget) {
  const auto is_beyond = [](const WeightedSum& sum) { return sum.walk == FLT_MAX && std::isfinite(sum.value); };
  if (std::ranges::none_of(sums, is_beyond)) return;
  const double largest =
      std::abs(layer.alpha) * largest_finite(question.inputs[0]) * largest_finite(question.inputs[1]);
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const double cut = 2 * kUnitRoundoff * sums[i].terms * largest;
    if (!is_beyond(sums[i]) || std::abs(sums[i].value) - cut > FLT_MAX) continue;
    for (const double offset : {-cut, cut}) budget[i].reach(offset);
  }
}

/// Each product of a run is cut toward zero, at 2^-13 of the run's partial sum. With random signs those losses have a
/// deviation of 0.3 * 2^-13 sqrt(run) L2. With one sign they add up, to at most half a run of such steps.
double fp8_unit_error(const WeightedSum& sum, double raised) {
  const double run = std::min<double>(sum.terms, 128);
  return 0x1p-13 * (1.5 * std::sqrt(run) * (sum.walk + raised) + run / 2 * (std::abs(sum.value - sum.addend) + raised));
}

}  // namespace layercheck::reference
