#pragma once

// For layers whose straying kernels can be modelled one output at a time.

#include <cmath>

#include "reference/reference.hpp"
#include "reference/sum_budget.hpp"

namespace layercheck::reference {

/// `value_at(question, element)` gives a real output of such a kernel. It saturates as `dst` does.
template <class ValueAt>
Deviation deviation_by_element(std::string phrase, std::string declaration, const Shape& dst, ValueAt value_at) {
  const auto model = [value_at](const Question& question, std::span<const double> /*values*/, const Row& row) {
    const TensorDesc& desc = question.problem.output();
    const auto real = [&](double stored) { return (stored - desc.quant.zero_point) * desc.quant.scale(); };
    std::vector<double> outputs;
    for (int64_t i = row.first; i < row.end; i += row.step) {
      const double value = value_at(question, i);
      outputs.push_back(is_float(desc.dtype)
                            ? round_to(desc.dtype, value)
                            : std::clamp(value, real(traits(desc.dtype).lowest), real(traits(desc.dtype).highest)));
    }
    return outputs;
  };
  return {std::move(phrase), std::move(declaration), split_at(dst, std::ssize(dst) - 1), {model}};
}

/// What a rounding multiply and a rounding shift make of a whole number of `step`. All are real values.
inline double requantized_twice(double value, double step, double output_step) {
  const double first_step = 2 * first_rounding_error(step, output_step);
  if (first_step > 0) value = std::floor(value / first_step + 0.5) * first_step;
  return std::round(value / output_step) * output_step;
}

}  // namespace layercheck::reference
