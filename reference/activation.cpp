#include "layers/activation.hpp"

#include <cmath>
#include <optional>
#include <tuple>

#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {
namespace {

Answer activation(const Question& question) {
  const ActivationFunction& function = question.problem.as<Activation>().activation;
  const Tensor& src = question.inputs[0];
  const double dequantizing = is_float(src.desc().dtype) ? 0 : 2 * kUnitRoundoff;
  const auto outcome_of = [&](double x) {
    const Allowance input = dequantizing > 0 ? Allowance::around(dequantizing * std::abs(x)) : Allowance{};
    return std::pair(activate(function, x), activation_allowance(function, x, input));
  };

  // Bytes have few values, so each is worked out once.
  const std::span<const std::byte> bytes = src.bytes();
  std::vector<std::optional<std::pair<double, Allowance>>> by_byte(size_of(src.desc().dtype) == 1 ? 256 : 0);
  std::vector<double> values = src.real_values();
  Budget budget(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (by_byte.empty()) {
      std::tie(values[i], budget[i]) = outcome_of(values[i]);
      continue;
    }
    auto& known = by_byte[static_cast<std::size_t>(bytes[i])];
    if (!known) known = outcome_of(values[i]);
    std::tie(values[i], budget[i]) = *known;
  }
  Answer answer = with_fixed_budget(std::move(values), std::move(budget));
  answer.approximation = approximation_of(function);
  return answer;
}

const bool kHasActivation = add_reference<Activation>(activation);

}  // namespace
}  // namespace layercheck::reference
