#include "reference/reference.hpp"

#include <cmath>

#include "layers/copying.hpp"
#include "reference/altered_inputs.hpp"
#include "reference/approximation.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {

Budget Answer::budget(const Question& question, const Declarations& declared) const {
  Budget result = derive_budget(question, values, declared);
  if (declared.has(Rounding::approximate_functions)) allow_approximate_functions(approximation, values, result);
  const DType dtype = question.problem.output(output).dtype;
  if (takes_quantization(dtype)) {
    // In f32: the scale's reciprocal, the product with it, and a zero point that is added before the result is rounded.
    const TensorDesc& desc = question.problem.output(output);
    for (std::size_t i = 0; i < result.size(); ++i) {
      if (!std::isfinite(values[i])) continue;
      const double offset = double{scale_at(desc, static_cast<int64_t>(i))} * desc.quant.zero_point;
      result[i].add(kUnitRoundoff * (2 * std::abs(values[i]) + (offset == 0 ? 0 : std::abs(values[i] + offset))));
    }
  }
  if (is_float(dtype) && !moves_data) {
    allow_flushed_operands(question, *this, declared, result);
    allow_narrowed_input(question, *this, declared, result);
  }
  return result;
}

std::vector<Answer> answers(const Question& question) {
  const auto* reference = References::find(*question.problem.layer);
  require(reference != nullptr, "every layer needs a reference");
  const bool is_empty = question.problem.output().elements() == 0;
  std::vector<Answer> result =
      is_empty ? std::vector(question.problem.count(Role::output), with_fixed_budget({}, {})) : (*reference)(question);
  require(result.size() == question.problem.count(Role::output), "a reference answers for each output");
  for (std::size_t i = 0; i < result.size(); ++i) result[i].output = i;
  return result;
}

}  // namespace layercheck::reference
