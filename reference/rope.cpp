#include "layers/rope.hpp"

#include <array>
#include <cmath>

#include "core/tasks.hpp"
#include "reference/approximation.hpp"
#include "reference/interval.hpp"
#include "reference/layers.hpp"
#include "reference/rope_deviations.hpp"
#include "reference/rope_turns.hpp"

namespace layercheck::reference {
namespace {

/// Calls `take(pair, position, turn, the two elements)` for every pair, on several threads.
template <class Take>
void for_each_rope_pair(const Question& question, Take take) {
  const auto& layer = question.problem.as<Rope>();
  const int64_t heads = layer.shape[1];
  const int64_t length = layer.shape[2];
  const std::vector<double> frequencies = rope_frequencies(layer, static_cast<double>(layer.turned()));
  spread_tasks(layer.shape[0] * length, 40.0 * static_cast<double>(element_count(layer.shape)), [&](int64_t row) {
    const auto position = static_cast<double>(layer.position + row % length);
    std::vector<Turn> turns;
    if (layer.has_tables()) {
      turns = turns_from_tables(question, row);
    } else {
      for (const double each : frequencies) turns.push_back({std::cos(position * each), std::sin(position * each)});
    }
    for (int64_t head = 0; head < heads; ++head) {
      const int64_t first = ((row / length * heads + head) * length + row % length) * layer.shape[3];
      for (int64_t pair = 0; pair < layer.pairs(); ++pair) {
        const auto [one, other] = places_of_pair(layer, pair);
        take(pair, position, turns[pair], Pair{first + one, first + other});
      }
    }
  });
}

/// How far each pair's f32 angle may be off, at position 1; docs/error-budgets.md gives the reasons.
std::vector<double> rope_angle_errors(const Rope& layer) {
  std::vector<double> errors = rope_frequencies(layer, static_cast<double>(layer.turned()));
  for (std::size_t i = 0; i < errors.size(); ++i) {
    // Any power function gives exactly 1 for the first pair.
    const double of_frequency = i == 0 ? 0 : 9 - 4 * std::log(errors[i]) + 2 * static_cast<double>(i);
    errors[i] *= kUnitRoundoff * (3 + of_frequency);
  }
  return errors;
}

/// The error of a * cos + b * sin that comes from rounding the two factors, the two products and their sum.
class TurnRounding {
 public:
  TurnRounding(const Question& question, const Declarations& declared) : narrowings_(declared) {
    if (!question.problem.as<Rope>().has_tables()) {
      // OpenCL allows 4 ulps. Near a zero, reducing the angle leaves an error of that size at 1.
      Budget of_one{Allowance::around(8 * kUnitRoundoff)};
      if (declared.has(Rounding::approximate_functions))
        allow_approximate_functions(Approximation::relative, std::array{1.0}, of_one);
      function_error_ = of_one.front().above;
    }
    is_narrow_ = declared.has(Rounding::rounded_intermediates);
    narrowings_.allow(question.problem.input().dtype);
    narrowings_.allow(question.problem.output().dtype);
  }

  /// Of one product, whose factor may be off by `spread` for its angle's sake, which is counted elsewhere.
  void add_product(Allowance& allowance, double x, double factor, double spread) const {
    const double size = std::abs(x) * (std::abs(factor) + spread + function_error_);
    allowance.add(std::abs(x) * function_error_ + 2 * kUnitRoundoff * size);
    allowance.may_overflow = allowance.may_overflow || !(size <= FLT_MAX);
    if (!is_narrow_) return;
    const Interval exact = Interval::around(factor, spread + function_error_);
    const Interval rounded = narrowings_.widened(narrowings_.widened(exact).times(x).widen(0, kUnitRoundoff));
    const Allowance reach = rounded.seen_from(x * factor);
    allowance = {stored_size(allowance.below + reach.below), stored_size(allowance.above + reach.above),
                 allowance.may_overflow || reach.may_overflow};
  }

  /// The products' own ranges then hold the angle's error.
  bool is_narrow() const { return is_narrow_; }

 private:
  Narrowings narrowings_;
  double function_error_ = 0;
  bool is_narrow_ = false;
};

Budget rope_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const auto& layer = question.problem.as<Rope>();
  const std::vector<double> x = question.inputs[0].real_values();
  const std::vector<double> angle_errors = rope_angle_errors(layer);
  const std::vector<double> frequencies = rope_frequencies(layer, static_cast<double>(layer.turned()));
  const TurnRounding rounding(question, declared);
  Budget budget(values.size());
  for_each_rope_pair(question, [&](int64_t pair, double position, const Turn& turn, const Pair& at) {
    // Beyond 2^24, the first position and its sum with the row are rounded too.
    const double of_position = position > 0x1p24 ? 2 * kUnitRoundoff * frequencies[pair] : 0;
    const double angle = layer.has_tables() ? 0 : position * (angle_errors[pair] + of_position);
    // How far a coordinate moves as its point goes that far round the circle.
    const auto swing = [angle](double own, double other) {
      return std::min(angle * std::abs(other) + angle * angle / 2 * std::abs(own),
                      std::abs(own) + std::sqrt(own * own + other * other));
    };
    for (const std::size_t side : {0U, 1U}) {
      const double own = x[at[side]];
      const double other = side == 0 ? -x[at[1]] : x[at[0]];
      Allowance& allowance = budget[at[side]];
      if (std::isnan(own) || std::isnan(other) || std::isnan(turn.cosine) || std::isnan(turn.sine)) continue;
      if (!std::isfinite(values[at[side]])) {
        allowance.may_overflow = true;  // Which infinity it is, or NaN, hangs on the sign of a factor.
        continue;
      }
      if (!rounding.is_narrow() && angle > 0) allowance.add(swing(values[at[side]], values[at[1 - side]]));
      rounding.add_product(allowance, own, turn.cosine, swing(turn.cosine, turn.sine));
      rounding.add_product(allowance, other, turn.sine, swing(turn.sine, turn.cosine));
      if (allowance.wider_side() == FLT_MAX) allowance = Allowance::unjudged();  // It may be more than a float holds.
    }
  });
  return budget;
}

Answer rope(const Question& question) {
  std::vector<double> values = question.inputs[0].real_values();
  for_each_rope_pair(question, [&](int64_t /*pair*/, double /*position*/, const Turn& turn, const Pair& at) {
    const double one = values[at[0]];
    const double other = values[at[1]];
    values[at[0]] = one * turn.cosine - other * turn.sine;
    values[at[1]] = other * turn.cosine + one * turn.sine;
  });
  // A lone row at position 0 does not turn.
  const Omission unturned{
      "lost_turn", "a plain copy of src",
      [](const Question& asked, std::span<const double> /*values*/, int64_t i) { return asked.inputs[0].raw(i); }};
  return {.values = std::move(values),
          .derive_budget = rope_budget,
          .omissions = {unturned},
          .deviations = rope_deviations};
}

const bool kHasRope = add_reference<Rope>(rope);

}  // namespace
}  // namespace layercheck::reference
