#include "reference/decoded_weights.hpp"

#include <algorithm>

#include "layers/low_bit.hpp"
#include "reference/altered_inputs.hpp"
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
  problem_.operands[1].desc = inputs_[1].desc();
}

void allow_flushed_weights(const Question& question, const SumLayer& layer, const Declarations& declared,
                           Budget& budget) {
  const DType narrow = decoded_type(question.problem);
  if (!rounds_weights(question.problem, declared) || !may_flush(narrow, declared)) return;
  const DecodedWeights weights(question);
  const Question decoded = weights.question();
  if (!holds_subnormals(decoded.inputs[1])) return;
  std::vector<Tensor> inputs(decoded.inputs.begin(), decoded.inputs.end());
  inputs[1] = with_small_values_as(std::move(inputs[1]), least_normal(narrow), 0);
  const std::vector<WeightedSum> kept = layer.compute(decoded, std::nullopt);
  const std::vector<WeightedSum> flushed = layer.compute(decoded.on(inputs), std::nullopt);
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const Allowance unflushed = budget[i];
    budget[i].join(offset_between(kept[i].value, flushed[i].value), unflushed);
  }
}

}  // namespace layercheck::reference
