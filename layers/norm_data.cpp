// The norms' own data. docs/error-budgets.md says what it is meant to show.

#include <algorithm>
#include <cmath>

#include "datasets/random.hpp"
#include "layers/norms.hpp"

namespace layercheck {
namespace {

/// Rows whose mean is up to 10,000 deviations from zero, where E[x^2] - E[x]^2 has no digit left in f32. A few peaks
/// hold most of the variance, and so show it whatever the mean's error.
class FarRows {
 public:
  FarRows(const RandomStream& random, const RandomStream& of_rows, int64_t length, DType dtype, bool are_all)
      : random_(random), of_rows_(of_rows), length_(length), dtype_(dtype), step_(step_at(dtype, kLowestMean)) {
    constexpr int64_t kLongestWithLeastNoise = 2048;
    // Without noise a long sum in order misses the mean, which blurs all but the peak. Other data must judge those.
    if (are_all && length > kLongestWithLeastNoise) return;
    noise_ = kLowestMean / 4096 * std::clamp(static_cast<double>(length) / kLongestWithLeastNoise, 1.0, 16.0);
    const double of_noise = variance_of_noise();
    peak_variance_ = kStepOfSquares * (std::floor((of_noise + noise_ * noise_) / kStepOfSquares) + 0.5) - of_noise;
    if (height(1) < step_) peaks_ = most_telling_peaks();
  }

  /// Some rows have more peaks, since the sums of 16-bit values with few can be exact.
  double operator()(int64_t i) const {
    const int64_t row = i / length_;
    const double mean = round_to(dtype_, of_rows_.uniform(row, kLowestMean, kHighestMean));
    const int64_t peaks = row % 8 == 5 ? ceil_div(length_, of_rows_.integer(INT64_MAX - row, 16, 64)) : peaks_;
    // A case's sharpness is measured on a sample, which holds the last element.
    const int64_t place = (i + (noise_ == 0 ? 1 : of_rows_.integer(INT64_MAX / 2 - row, 0, length_ - 1))) % length_;
    const int64_t period = length_ / peaks;
    if (place % period != 0 || place / period >= peaks) return mean + noise_ * random_.uniform(i, -1, 1);
    return mean + std::clamp(height(peaks), step_, mean);
  }

 private:
  static constexpr double kLowestMean = 11700;
  static constexpr double kHighestMean = 16000;
  /// In f32, for those means. E[x^2] - E[x]^2 is a multiple of it, so the true variance should lie between two.
  static constexpr double kStepOfSquares = 16;

  double height(int64_t peaks) const {
    return std::sqrt(peak_variance_ * static_cast<double>(length_) / static_cast<double>(peaks));
  }

  /// Once it is rounded to the type.
  double variance_of_noise() const {
    constexpr int kSamples = 256;
    double squares = 0;
    for (int i = 0; i < kSamples; ++i) {
      const double value = step_ * std::nearbyint(noise_ * (i + 0.5) / kSamples / step_);
      squares += value * value;
    }
    return squares / kSamples;
  }

  /// Where a peak is one step of the type, only their number can move the variance.
  int64_t most_telling_peaks() const {
    constexpr int64_t kMostPeaks = 32;
    const auto gap = [this](int64_t peaks) {
      const double share = static_cast<double>(peaks) / static_cast<double>(length_);
      const double variance = step_ * step_ * share * (1 - share);
      return std::abs(std::remainder(variance, kStepOfSquares)) / variance;
    };
    int64_t best = 1;
    for (int64_t peaks = 2; peaks <= std::min(length_ / 2, kMostPeaks); ++peaks)
      best = gap(peaks) > gap(best) ? peaks : best;
    return best;
  }

  RandomStream random_;
  RandomStream of_rows_;
  int64_t length_;
  DType dtype_;
  double step_;
  double noise_ = 0;
  double peak_variance_ = 1;
  int64_t peaks_ = 1;
};

/// The rows of the fill `scaled_rows`, and after each smallest one a row far from zero.
struct CenteredNormFill {
  RandomStream random;
  RandomStream of_rows;  ///< The same for `src` and `residual`, so that a 16-bit sum keeps the far rows' spread.
  int64_t length;
  DType dtype;
  double smallest;
  FarRows far_value{random, of_rows, length, dtype, false};

  double operator()(int64_t i) const {
    const int64_t row = i / length;
    if (row % 4 == 1) return far_value(i);
    constexpr double kLargest = 16384;  // Two of them still add up in f16.
    const double size = (row % 4 == 0 ? smallest : row % 4 == 2 ? 512 : 1) * of_rows.sign(row);
    // The first two differ in sign, so that even a short row has a spread.
    const bool is_opposed = i % length < 2 ? i % length == 0 : random.integer(INT64_MAX - i, 1, 4) == 1;
    if (i % length < length - 1) return (is_opposed ? -size : size) * random.uniform(i, 0.25, 1);
    const double weight = std::max({2.0, std::sqrt(length) / 10, static_cast<double>(length) / 4096});
    return std::clamp(size * weight, -kLargest, kLargest) * random.uniform(i, 0.75, 1);
  }
};

}  // namespace

double Norm::size_that_shows_epsilon(DType dtype) const {
  const double size = std::clamp(3 * std::sqrt(double{epsilon}), dtype == DType::f16 ? 0x1p-12 : 0x1p-20, 512.0);
  return std::ldexp(1.0, std::ilogb(size));
}

std::function<double(int64_t)> Norm::centered_fill(const Operand& operand, const Fill& fill, uint64_t seed) const {
  if (!centers || (fill.kind != FillKind::own && fill.kind != FillKind::far_positive)) return {};
  const RandomStream random(seed, operand.name);
  // A bias of 1000 would hide the rest in 16 bits.
  if (operand.role == Role::constant) return [random](int64_t i) { return random.sign(i) * random.uniform(i, 0.5, 1); };
  const RandomStream of_rows(seed, "rows");
  const DType dtype = operand.desc.dtype;
  if (fill.kind == FillKind::far_positive) return FarRows(random, of_rows, rows().length, dtype, true);
  return CenteredNormFill{random, of_rows, rows().length, dtype, size_that_shows_epsilon(dtype)};
}

}  // namespace layercheck
