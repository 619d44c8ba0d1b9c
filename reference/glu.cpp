#include "layers/glu.hpp"

#include <cmath>

#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/interval.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {
namespace {

Budget glu_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  constexpr double kNearUnderflow = 4 * kLeastNormal;  // Within which a lone activation may give zero too.
  const ActivationFunction& function = question.problem.as<Glu>().activation;
  const std::vector<double> gate = question.inputs[0].real_values();
  const std::vector<double> up = question.inputs[1].real_values();
  std::vector<double> activated(gate.size());
  Budget budget(gate.size());
  for (std::size_t i = 0; i < gate.size(); ++i) {
    activated[i] = activate(function, gate[i]);
    budget[i] = activation_allowance(function, gate[i], {});
  }
  if (declared.has(Rounding::approximate_functions))
    allow_approximate_functions(approximation_of(function), activated, budget);

  Narrowings narrowings(declared);
  narrowings.allow(question.problem.output().dtype);
  if (declared.has(Rounding::rounded_intermediates)) narrowings.allow(question.problem.input().dtype);
  for (std::size_t i = 0; i < gate.size(); ++i) {
    if (!budget[i].is_judged() || std::isnan(activated[i]) || std::isnan(up[i])) continue;
    Interval factor{.may_overflow = budget[i].may_overflow};
    factor.hold(activated[i] - budget[i].below).hold(activated[i] + budget[i].above);
    if (activated[i] != 0 && factor.smallest() < kNearUnderflow) factor.widen(kNearUnderflow);
    // Two products, in either order where the activation ends in one.
    budget[i] = narrowings.widened(factor).times(up[i]).widen(0, 2 * kUnitRoundoff).seen_from(values[i]);
    if (std::abs(gate[i] * up[i]) > FLT_MAX) budget[i].may_overflow = true;
  }
  return budget;
}

std::vector<Deviation> glu_deviations(const Question& question) {
  const TensorDesc& gate = question.problem.input();
  if (gate.dtype == DType::f32 || gate.dtype == question.problem.output().dtype) return {};
  const auto rounds = [](const Question& asked, std::span<const double> /*values*/, const Row& row) {
    std::vector<double> products;
    for (int64_t i = row.first; i < row.end; ++i) {
      const double activated = activate(asked.problem.as<Glu>().activation, asked.inputs[0].raw(i));
      products.push_back(round_to(asked.problem.input().dtype, activated) * asked.inputs[1].raw(i));
    }
    return products;
  };
  return {{fmt::format("with the activation rounded to {}", to_string(gate.dtype)),
           "rounded_intermediates",
           split_at(gate.shape, gate.rank() - 1),
           {rounds}}};
}

Answer glu(const Question& question) {
  const ActivationFunction& function = question.problem.as<Glu>().activation;
  const std::vector<double> up = question.inputs[1].real_values();
  std::vector<double> values = question.inputs[0].real_values();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = activate(function, values[i]) * up[i];
  return {.values = std::move(values), .derive_budget = glu_budget, .deviations = glu_deviations};
}

const bool kHasGlu = add_reference<Glu>(glu);

}  // namespace
}  // namespace layercheck::reference
