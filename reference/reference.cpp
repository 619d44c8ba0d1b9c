#include "reference/reference.hpp"

#include <cmath>

#include "reference/approximation.hpp"
#include "reference/layers.hpp"
#include "reference/subnormals.hpp"

namespace layercheck::reference {

Budget Answer::budget(const Question& question, const Declarations& declared) const {
  Budget result = derive_budget(question, values, declared);
  if (declared.has(Rounding::approximate_functions)) allow_approximate_functions(question.problem, values, result);
  if (!is_float(question.problem.dtype)) {
    // Dividing by the output's scale in f32: the reciprocal, then the product.
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i].add(std::isfinite(values[i]) ? 2 * kUnitRoundoff * std::abs(values[i]) : 0);
  } else if (!moves_data) {
    allow_flushed_operands(question, values, declared, result);
  }
  return result;
}

Answer answer(const Question& question) {
  switch (question.problem.layer->kind()) {
    case LayerKind::softmax:
      return softmax(question);
    case LayerKind::fully_connected:
      return fully_connected(question);
    case LayerKind::gemm:
      return gemm(question);
    case LayerKind::activation:
      return activation(question);
    case LayerKind::concatenate:
      return concatenate(question);
    case LayerKind::permute:
      return permute(question);
    case LayerKind::roi_align:
      return roi_align(question);
    case LayerKind::convolution:
      return convolution(question);
    case LayerKind::winograd_input_transform:
      return winograd_input_transform(question);
    case LayerKind::winograd_filter_transform:
      return winograd_filter_transform(question);
    case LayerKind::winograd_output_transform:
      return winograd_output_transform(question);
    case LayerKind::chain:
      break;
  }
  throw std::logic_error("a chain is answered step by step");
}

}  // namespace layercheck::reference
