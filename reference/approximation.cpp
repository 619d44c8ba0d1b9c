#include "reference/approximation.hpp"

#include <algorithm>
#include <cmath>

namespace layercheck::reference {

Approximation approximation_of(const ActivationFunction& function) {
  using enum ActivationKind;
  const ActivationKind kind = function.kind;
  if (kind == exp || kind == rsqrt) return Approximation::relative;
  const bool is_transcendental = kind == elu || kind == sigmoid || kind == tanh || kind == softplus || kind == swish ||
                                 kind == gelu || kind == gelu_tanh || kind == log || kind == erf ||
                                 function.is_periodic();
  // They end in a sum or a logarithm, so a small result errs as much as one of size 1.
  return is_transcendental ? Approximation::relative_above_one : Approximation::none;
}

void allow_approximate_functions(Approximation approximation, std::span<const double> values, Budget& budget) {
  if (approximation == Approximation::none) return;
  const double least_size = approximation == Approximation::relative ? 0 : 1;
  for (std::size_t i = 0; i < budget.size(); ++i) {
    if (std::isfinite(values[i])) budget[i].add(kApproximationError * std::max(std::abs(values[i]), least_size));
  }
}

}  // namespace layercheck::reference
