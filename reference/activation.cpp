#include "layers/activation.hpp"

#include <cmath>

#include "reference/activation_math.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {

Answer activation(const Question& question) {
  const ActivationFunction& function = question.problem.as<Activation>().activation;
  const double dequantizing = is_float(question.problem.dtype) ? 0 : 2 * kUnitRoundoff;
  std::vector<double> values = question.inputs[0].real_values();
  Budget budget(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Allowance input = dequantizing > 0 ? Allowance::around(dequantizing * std::abs(values[i])) : Allowance{};
    budget[i] = activation_allowance(function, values[i], input);
    values[i] = activate(function, values[i]);
  }
  return with_fixed_budget(std::move(values), std::move(budget));
}

}  // namespace layercheck::reference
