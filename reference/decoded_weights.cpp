#include "reference/decoded_weights.hpp"

#include <algorithm>

#include "layers/low_bit.hpp"
#include "reference/altered_inputs.hpp"
#include "reference/low_bit_products.hpp"
#include "reference/value_ranges.hpp"

namespace layercheck::reference {

bool rounds_weights(const Problem& problem, const Declarations& declared) {
  return declared.has(Rounding::rounded_weights) && has_low_bit_weights(problem);
}

DType decoded_type(const Problem& problem) {
  return problem.dtype == DType::bf16 ? DType::bf16 : DType::f16;
}

bool decodes_exactly(const Problem& problem, std::span<const double> weights) {
  const DType narrow = decoded_type(problem);
  const auto is_held = [narrow](double value) { return std::isnan(value) || round_to(narrow, value) == value; };
  return std::ranges::all_of(problem.input(1).quant.scales, is_held) && std::ranges::all_of(weights, is_held);
}

DecodedWeights::DecodedWeights(const Question& given)
    : problem_(given.problem), inputs_(given.inputs.begin(), given.inputs.end()) {
  const std::vector<double> weights = inputs_[1].real_values();
  is_exact_ = decodes_exactly(problem_, weights);
  inputs_[1] = Tensor::from_raw({inputs_[1].shape(), decoded_type(problem_)}, weights);
  if (quantizes_src(given)) {
    const std::vector<float> src = multiplied_src(given);
    inputs_[0] = Tensor::from_raw({inputs_[0].shape(), DType::f32}, std::vector<double>(src.begin(), src.end()));
  } else if (given.narrowed_to) {
    inputs_[0] = Tensor::from_raw({inputs_[0].shape(), *given.narrowed_to}, inputs_[0].real_values());
  }
  for (const std::size_t i : {0, 1}) problem_.operands[i].desc = inputs_[i].desc();
}

void allow_flushed_weights(const Question& question, const SumLayer& layer, const Declarations& declared,
                           Budget& budget) {
  const DType narrow = decoded_type(question.problem);
  if (!rounds_weights(question.problem, declared) || !may_flush(narrow, declared)) return;
  const double least = least_normal(narrow);
  const double step = step_at(narrow, 0);
  if (!holds_sizes_below(question.inputs[1], least + step)) return;

  const DecodedWeights weights(question);
  const Question decoded = weights.question();
  const std::vector<WeightedSum> kept = layer.compute(decoded, std::nullopt);
  const std::vector<double> values = decoded.inputs[1].real_values();
  const Budget unflushed = budget;
  // A kernel that rounds in another way may find a weight on the other side of the least normal number.
  const double doubt = weights.is_exact() ? 0 : step;
  double last_limit = 0;
  for (const double limit : {least - doubt, least, least + doubt}) {
    const auto is_new = [=](double value) {
      return value != 0 && std::abs(value) >= last_limit && std::abs(value) < limit;
    };
    if (std::ranges::none_of(values, is_new)) continue;
    last_limit = limit;
    std::vector<Tensor> inputs(decoded.inputs.begin(), decoded.inputs.end());
    inputs[1] = with_small_values_as(std::move(inputs[1]), limit, 0);
    const std::vector<WeightedSum> flushed = layer.compute(decoded.on(inputs), std::nullopt);
    for (std::size_t i = 0; i < budget.size(); ++i)
      budget[i].join(offset_between(kept[i].value, flushed[i].value), unflushed[i]);
  }
}

}  // namespace layercheck::reference
