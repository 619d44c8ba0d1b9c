#include "reference/norm_budget.hpp"

#include <numeric>
#include <optional>

#include "core/tasks.hpp"
#include "reference/activation_math.hpp"
#include "reference/interval.hpp"
#include "reference/norm_rows.hpp"
#include "reference/positive_sums.hpp"

namespace layercheck::reference {
namespace {

/// How far a running mean in f32 strays on this row. It loses small updates while it keeps large ones, which no sum
/// does.
double running_mean_error(std::span<const double> row) {
  float mean = 0;
  double sum = 0;
  double worst = 0;
  double count = 0;
  for (const double x : row) {
    mean += (static_cast<float>(x) - mean) * static_cast<float>(1 / ++count);
    sum += x;
    if (std::isfinite(mean)) worst = std::max(worst, std::abs(mean * count - sum));
  }
  return worst / count;
}

/// What correct kernels may find for a row: its mean, and 1 / sqrt(variance + epsilon).
class RowStatistics {
 public:
  /// `stored_as` is a 16-bit type in which a kernel may keep both of those and epsilon.
  RowStatistics(const Norm& layer, const Precision& precision, std::optional<DType> stored_as)
      : layer_(layer), precision_(precision), stored_as_(stored_as) {}

  void include(std::span<const double> row) {
    const RowMoments moments = RowMoments::of(row, layer_.centers);
    if (!std::isfinite(moments.variance)) {
      least = 0;
      return;
    }
    Interval variance = sum_of_squares(row, moments);
    if (layer_.centers) variance = with_inexact_mean(row, moments, variance);
    const bool overflows = variance.high * static_cast<double>(row.size()) > precision_.largest;
    const auto stored = [&](double value) { return stored_as_ ? round_to(*stored_as_, value) : value; };
    for (const double epsilon : {double{layer_.epsilon}, stored(layer_.epsilon)}) {
      const double low = overflows ? 0 : 1 / std::sqrt(variance.high + epsilon);
      const double high = 1 / std::sqrt(std::max(variance.low, 0.0) + (epsilon < kLeastNormal ? 0 : epsilon));
      least = std::min(least, low);
      most = std::max(most, high);
      if (!stored_as_) return;
      // The root's own error comes before this rounding.
      least = std::min(least, stored(low * (1 - 18 * kUnitRoundoff)));
      most = std::max(most, stored(high * (1 + 18 * kUnitRoundoff)));
    }
    mean.hold(stored(mean.low)).hold(stored(mean.high));
  }

  Interval mean;
  double least = HUGE_VAL;  ///< 0 if a sum may overflow.
  double most = 0;

 private:
  /// Over the length.
  Interval sum_of_squares(std::span<const double> row, const RowMoments& moments) const {
    const auto length = static_cast<double>(row.size());
    std::vector<double> squares(row.size());
    double underflow = std::min(moments.variance, precision_.underflow);
    for (std::size_t i = 0; i < row.size(); ++i) {
      squares[i] = (row[i] - moments.mean) * (row[i] - moments.mean);
      // A kernel may divide each square by the length before it adds them.
      underflow +=
          std::max(std::min(squares[i] / length, kLeastNormal), std::min(squares[i], precision_.underflow) / length);
    }
    const SumRatios ratios = SumRatios::of(squares, moments.variance * length, precision_);
    return {moments.variance * ratios.low - underflow, moments.variance * ratios.high + underflow};
  }

  /// Two passes add the square of the mean's error to the variance. Welford's updates and merges measure each value
  /// from another inexact mean, which errs either way.
  Interval with_inexact_mean(std::span<const double> row, const RowMoments& moments, const Interval& variance) {
    const auto length = static_cast<double>(row.size());
    std::vector<double> sizes(row.size());
    double total = 0;
    double distance = 0;
    double underflow = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      total += sizes[i] = std::abs(row[i]);
      distance += std::abs(row[i] - moments.mean) / length;
      underflow += std::min(sizes[i] / length, precision_.underflow);
    }
    const double size = total / length;
    const double of_sum = size * (SumRatios::of(sizes, total, precision_).high - 1);
    // Beyond that: 5u for the division, and 3u for the residual and the merging of means.
    const double error = std::max(of_sum, 2 * running_mean_error(row)) + 8 * precision_.roundoff * size + underflow;
    mean.hold(moments.mean - error).hold(moments.mean + error);

    // However far off its means are, a kernel sees half of the deviation that is more than their rounding.
    const double seen = std::max(std::sqrt(std::max(variance.low, 0.0)) / 2 - 4 * precision_.roundoff * size, 0.0);
    const double high = variance.high + 2 * error * (distance + error);
    // A merge squares the distance between two means, of which one may be an empty part's 0, times their counts.
    if (total > precision_.largest || std::max(size * size, high * length * length) > FLT_MAX) least = 0;
    return {std::max(variance.low - 2 * error * distance, seen * seen), high};
  }

  const Norm& layer_;
  Precision precision_;
  std::optional<DType> stored_as_;
};

/// What one element may become before the activation.
class NormElement {
 public:
  NormElement(const Problem& problem, const Declarations& declared)
      : layer_(problem.as<Norm>()), of_normalized_(declared), of_later_steps_(declared) {
    const DType dst = problem.output().dtype;
    if (!layer_.centers) of_normalized_.allow(dst);
    if (!declared.has(Rounding::rounded_before_bias) && !declared.has(Rounding::rounded_intermediates)) return;
    for (const DType dtype : {problem.input().dtype, dst}) {
      of_normalized_.allow(dtype);
      if (layer_.centers) of_later_steps_.allow(dtype);
    }
  }

  Interval range(const Interval& x, const RowStatistics& row, double scale, double bias) const {
    // In units of u, at OpenCL's limits: under the root, so halved, 2 for the residual or the subtraction, 5 for the
    // mean and 1 for epsilon; then 6 for the root and 5 for dividing by it; and 1 each for the residual or the
    // subtraction and the two products.
    constexpr double kFixedError = 18 * kUnitRoundoff;
    const Interval inverse_root{std::min(row.least, row.most), row.most};
    Interval centered = x;
    if (layer_.centers) {
      // x * a + (bias - mean * a), with a = scale / root, rounds terms as large as x and the mean.
      centered = Interval{x.low - row.mean.high, x.high - row.mean.low, x.may_overflow};
      centered.widen(2 * kUnitRoundoff * (x.largest() + row.mean.largest()));
    }
    Interval normalized = centered.times(inverse_root).widen(0, kFixedError);
    if (layer_.centers) normalized.widen(2 * kLeastNormal);
    Interval scaled = of_normalized_.widened(normalized).times(scale);

    // The three factors may be multiplied in any order.
    const double size = std::abs(scale);
    if (may_be_subnormal(centered, inverse_root, size)) {
      // Rounding to a subnormal number at most doubles it.
      scaled.hold(0).hold(2 * normalized.low * scale).hold(2 * normalized.high * scale);
    }
    const double largest = std::max(x.largest(), row.mean.largest());
    if (std::max({largest * size, row.most * size, largest * row.most * std::max(size, 1.0)}) > FLT_MAX ||
        row.least == 0)
      scaled.may_overflow = true;

    scaled = of_later_steps_.widened(scaled);
    if (!layer_.bias) return scaled;
    const Interval shifted = scaled.plus(bias).widen(kUnitRoundoff * std::abs(bias), kUnitRoundoff);
    return layer_.activation.kind == ActivationKind::identity ? shifted : of_later_steps_.widened(shifted);
  }

 private:
  /// An interval that reaches zero holds what underflow gives already, unless all of it is that small.
  static bool may_be_subnormal(const Interval& centered, const Interval& inverse_root, double scale) {
    const double size = centered.smallest() > 0 ? centered.smallest() : centered.largest();
    const double factor = inverse_root.low > 0 ? inverse_root.low : inverse_root.high;
    return std::min({size, size * scale, size * factor, factor * scale}) < kLeastNormal;
  }

  const Norm& layer_;
  Narrowings of_normalized_;
  Narrowings of_later_steps_;
};

}  // namespace

Budget norm_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const auto& layer = question.problem.as<Norm>();
  const NormRows rows = layer.rows();
  const NormWeights weights(question);
  const NormElement element(question.problem, declared);
  std::optional<DType> statistics_type;
  if (layer.centers && declared.has(Rounding::rounded_intermediates) && question.problem.input().dtype != DType::f32)
    statistics_type = question.problem.input().dtype;
  Budget budget(values.size());
  spread_tasks(rows.count, 100.0 * static_cast<double>(values.size()), [&](int64_t row) {
    const int64_t first = row * rows.length;
    const std::vector<double> exact = norm_input(question, first, rows.length);
    // A kernel may take the statistics, the values that it divides, or both from the sum as it stored it.
    const std::vector<double> stored = as_stored_sum(question, exact);
    if (!std::ranges::all_of(exact, [](double x) { return std::isfinite(x); })) {
      // Beside an infinity the others become 0 or NaN, unless a sum or a product overflows first.
      for (int64_t i = 0; i < rows.length; ++i)
        budget[first + i].may_overflow =
            values[first + i] == 0 && std::abs(stored[i]) * std::max(std::abs(weights.scale(first + i)), 1.0) > FLT_MAX;
      return;
    }
    RowStatistics statistics(layer, Precision::given(declared, Rounding::f16_accumulator), statistics_type);
    statistics.include(exact);
    if (stored != exact) statistics.include(stored);
    const RowMoments moments = RowMoments::of(exact, layer.centers);
    const double root = std::sqrt(moments.variance + layer.epsilon);
    if (root == 0 && statistics.mean.largest() == 0) return;  // Zeros over zero.

    for (int64_t i = 0; i < rows.length; ++i) {
      const double scale = weights.scale(first + i);
      const double bias = weights.bias(first + i);
      if (std::isnan(scale) || std::isnan(bias)) continue;
      if (std::isinf(statistics.most)) {
        budget[first + i] = Allowance::unjudged();
        continue;
      }
      const double value = (exact[i] - moments.mean) / root * scale + bias;
      const Interval range = element.range(Interval::around(exact[i]).hold(stored[i]), statistics, scale, bias);
      budget[first + i] = activation_allowance(layer.activation, value, range.seen_from(value));
    }
  });
  return budget;
}

}  // namespace layercheck::reference
