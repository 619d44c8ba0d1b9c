#include "reference/rms_norm_budget.hpp"

#include <numeric>

#include "core/tasks.hpp"
#include "layers/rms_norm.hpp"
#include "reference/drift.hpp"
#include "reference/norm_rows.hpp"
#include "reference/precision.hpp"

namespace layercheck::reference {
namespace {

/// The values of 1 / sqrt(mean square + epsilon) that correct kernels may find for a row.
struct InverseRootRange {
  double least = HUGE_VAL;
  double most = 0;

  void include(std::span<const double> row, double epsilon, const Precision& precision) {
    const auto length = static_cast<double>(row.size());
    std::vector<double> squares;
    squares.reserve(row.size());
    double underflow = epsilon < kLeastNormal ? epsilon : 0;
    for (const double x : row) {
      if (x == 0) continue;
      squares.push_back(x * x);
      // A kernel may divide each square by the length before it adds them.
      underflow += std::max(std::min(x * x / length, kLeastNormal), std::min(x * x, precision.underflow) / length);
    }
    const double total = std::accumulate(squares.begin(), squares.end(), 0.0);
    if (std::isinf(total)) {
      least = 0;
      return;
    }
    underflow += std::min(total / length, precision.underflow);

    // One rounding for all the squares together, and one for each addition.
    const auto roundings = static_cast<double>(squares.size());
    const double worst = precision.roundoff * roundings;
    const double walk = 4 * precision.roundoff * std::sqrt(roundings);
    const double share =
        worst <= walk ? worst
                      : std::min(worst, std::max(walk, drift_of(squares, 2 * precision.roundoff * total) / total));
    // An addition errs by a share of the computed sum, so even one that stalls keeps 1 / (1 + worst) of the total.
    const double low = total * std::max(1 - share, 1 / (1 + worst));
    const double high = total * (1 + share);
    least = std::min(least, high > precision.largest ? 0 : 1 / std::sqrt(high / length + underflow + epsilon));
    most = std::max(most, 1 / std::sqrt(std::max(low / length - underflow + epsilon, 0.0)));
  }
};

/// What one element may become, from the product of its three factors in any order.
class ScaledElement {
 public:
  ScaledElement(const Problem& problem, const Declarations& declared)
      : flushes_(declared.has(Rounding::flushes_subnormals)) {
    const auto allow = [this](DType dtype) {
      if (dtype != DType::f32) narrowings_.push_back(&traits(dtype));
    };
    allow(problem.output().dtype);
    if (declared.has(Rounding::rounded_before_bias)) allow(problem.input().dtype);
  }

  void widen(Allowance& allowance, double value, double x, double inverse_root, double scale) const {
    const auto hold = [&](double result) {
      if (std::isfinite(result - value)) {
        allowance.reach(result - value);
      } else if (result != value && !std::isnan(value)) {
        allowance.may_overflow = true;
      }
    };
    const double normalized = x * inverse_root;
    hold(normalized * scale);
    for (const DTypeTraits* type : narrowings_) {
      hold(round_to(*type, normalized) * scale);
      if (flushes_ && std::abs(normalized) < std::ldexp(1.0, type->min_exponent)) hold(0 * scale);
    }
    for (const double intermediate : {x, normalized, x * scale, inverse_root * scale}) {
      if (std::abs(intermediate) < kLeastNormal) {
        hold(0 * scale);
        hold(2 * normalized * scale);  // Rounding to a subnormal number at most doubles it.
      }
      if (std::abs(intermediate) > FLT_MAX && std::isfinite(value)) allowance.may_overflow = true;
    }
  }

 private:
  bool flushes_;
  std::vector<const DTypeTraits*> narrowings_;  ///< To which the normalized value may be rounded before it is scaled.
};

}  // namespace

Budget rms_norm_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  // In units of u, at OpenCL's limits: under the root, so halved, 2 for the residual, 5 for the mean and 1 for epsilon;
  // then 6 for the root and 5 for dividing by it; and 1 each for the residual and the two products.
  constexpr double kFixedError = 18 * kUnitRoundoff;
  const auto& layer = question.problem.as<RmsNorm>();
  const int64_t length = layer.row_length();
  const std::vector<double> scale = question.inputs.back().real_values();
  const Precision precision = Precision::given(declared, Rounding::f16_accumulator);
  const ScaledElement element(question.problem, declared);
  Budget budget(values.size());
  spread_tasks(layer.rows(), 60.0 * static_cast<double>(values.size()), [&](int64_t row) {
    const int64_t first = row * length;
    std::vector<std::vector<double>> readings{norm_input(question, first, length)};
    if (!std::ranges::all_of(readings[0], [](double x) { return std::isfinite(x); })) {
      // Beside an infinity the others become 0, unless a sum or a product overflows first.
      const std::vector<double> stored = as_stored_sum(question, readings[0]);
      for (int64_t i = 0; i < length; ++i)
        budget[first + i].may_overflow =
            values[first + i] == 0 && std::abs(stored[i]) * std::max(std::abs(scale[i]), 1.0) > FLT_MAX;
      return;
    }
    // A kernel may take the mean square, the values that it divides, or both from the sum as it stored it.
    if (std::vector<double> stored = as_stored_sum(question, readings[0]); stored != readings[0])
      readings.push_back(std::move(stored));
    InverseRootRange range;
    for (const std::vector<double>& reading : readings) range.include(reading, layer.epsilon, precision);

    for (int64_t i = 0; i < length; ++i) {
      const double value = values[first + i];
      Allowance& allowance = budget[first + i];
      if (std::isnan(value)) continue;
      if (std::isinf(range.most)) {
        allowance = Allowance::unjudged();
        continue;
      }
      allowance.may_overflow = range.least == 0;
      for (const std::vector<double>& reading : readings) {
        element.widen(allowance, value, reading[i], range.least * (1 - kFixedError), scale[i]);
        element.widen(allowance, value, reading[i], range.most * (1 + kFixedError), scale[i]);
      }
    }
  });
  return budget;
}

}  // namespace layercheck::reference
