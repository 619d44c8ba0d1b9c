#include "layers/activation.hpp"

#include <cmath>

#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {
namespace {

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
  Answer answer = with_fixed_budget(std::move(values), std::move(budget));
  answer.approximation = approximation_of(function);
  return answer;
}

const bool kHasActivation = add_reference<Activation>(activation);

}  // namespace
}  // namespace layercheck::reference
