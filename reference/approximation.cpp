#include "reference/approximation.hpp"

#include <algorithm>
#include <cmath>

#include "layers/activation_function.hpp"
#include "layers/softmax.hpp"

namespace layercheck::reference {
namespace {

/// Vector libraries keep their polynomials short, and split arguments as n ln 2 + r, which leaves an error of up to one
/// f32 step at 88, where exp overflows: 2^-17. This is twice that, and still 32 times less than one f16 rounding.
constexpr double kApproximationError = 0x1p-16;

bool has_transcendental_activation(const Problem& problem) {
  using enum ActivationKind;
  const std::unique_ptr<Layer> layer = problem.layer->clone();
  for (const Field& field : layer->fields()) {
    if (field.name != "activation") continue;
    const ActivationKind kind = parse_activation(std::get<WordMember>(field.member).get()).kind;
    return kind == elu || kind == sigmoid || kind == tanh || kind == softplus || kind == swish || kind == gelu;
  }
  return false;
}

}  // namespace

void allow_approximate_functions(const Problem& problem, std::span<const double> values, Budget& budget) {
  const bool is_softmax = problem.layer->kind() == LayerKind::softmax;
  if (!is_softmax && !has_transcendental_activation(problem)) return;
  // A probability is a quotient of exponentials, so its error is relative. The others end in a sum or a logarithm.
  const double least_size = is_softmax && !problem.as<Softmax>().log ? 0 : 1;
  for (std::size_t i = 0; i < budget.size(); ++i) {
    if (std::isfinite(values[i])) budget[i].add(kApproximationError * std::max(std::abs(values[i]), least_size));
  }
}

}  // namespace layercheck::reference
