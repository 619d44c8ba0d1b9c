#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace layercheck::reference {

/// In shorter sums, even errors that all line up stay within the budget of a random walk.
constexpr int64_t kFewestTermsToDrift = 32;

/// Measures how far the rounding errors of `kSums` sums can line up.
///
/// A partial sum is a multiple of its step, so adding a term errs by the term's distance from such a multiple. Equal
/// terms therefore err alike, and terms below half a step are lost. Which steps a kernel meets depends on its order and
/// scaling, so the terms are rounded to several unrelated grids, and the scatter of the totals stands for any grid.
/// Terms such as multiples of 0.1 lean one way on powers of two alone, so the two largest of those are tried as well.
template <std::size_t kSums>
class DriftMeter {
 public:
  using Numbers = std::array<double, kSums>;

  /// `steps` are twice the roundoff times each sum's largest partial sum, and not zero.
  explicit DriftMeter(const Numbers& steps) : steps_(steps) {
    for (std::size_t sum = 0; sum < kSums; ++sum) {
      per_binary_step_[sum] = std::isfinite(steps[sum]) ? std::ldexp(1.0, -std::ilogb(steps[sum])) : 0;
      binary_share_[sum] = static_cast<float>(1 / (steps[sum] * per_binary_step_[sum]));
    }
  }

  /// Takes `term(k, sum)` for each k below `count`.
  template <class Term>
  [[gnu::always_inline]] void add(int64_t count, Term term) {
    // A drift that turns back later is rounded on another grid by then, so the peaks count.
    for (int64_t first = 0; first < count; first += kBlock) {
      const int64_t length = std::min(kBlock, count - first);
      Block block;
      std::array<Numbers, 2> binary = binary_totals_;
      for (int64_t k = 0; k < length; ++k) {
#pragma omp simd
        for (std::size_t sum = 0; sum < kSums; ++sum) {
          const double exact = term(first + k, sum) * per_binary_step_[sum];
          binary[0][sum] += exact - ((exact + 0x1.8p52) - 0x1.8p52);
          binary[1][sum] += exact - ((exact + 0x1.8p51) - 0x1.8p51);
          block[k][sum] = static_cast<float>(exact);
        }
      }
      binary_totals_ = binary;
      add_on_other_grids(block, length);
      note_peaks();
    }
  }

  /// Six deviations, or twice what a power of two gave, but no more than if every error lined up.
  double drift(std::size_t sum) const {
    const double scattered = 6 * steps_[sum] * std::sqrt(peak_squares_[sum] / kGrids.size());
    return std::min(std::max(scattered, 2 * binary_peak_[sum] / per_binary_step_[sum]), steps_[sum] * worst_[sum]);
  }

 private:
  static constexpr int64_t kBlock = 64;
  using Floats = std::array<float, kSums>;
  using Block = std::array<Floats, kBlock>;  ///< In binary steps.
  /// Grid lines per step, spread over one octave.
  static constexpr std::array<float, 8> kGrids{0.7071068F, 0.7853982F, 0.8660254F, 0.9189385F,
                                               1.0471976F, 1.1283792F, 1.2599210F, 1.3591409F};

  [[gnu::always_inline]] void add_on_other_grids(const Block& block, int64_t length) {
    std::array<Floats, kGrids.size()> totals = totals_;
    Floats worst{};
    for (int64_t k = 0; k < length; ++k) {
#pragma omp simd
      for (std::size_t sum = 0; sum < kSums; ++sum) {
        const float in_steps = block[k][sum] * binary_share_[sum];
        const float size = std::abs(in_steps);
        worst[sum] += size < 0.5F ? size : 0.5F;
#pragma GCC unroll 8
        for (std::size_t grid = 0; grid < kGrids.size(); ++grid) {
          const float term = in_steps * kGrids[grid];
          totals[grid][sum] += term - ((term + 0x1.8p23F) - 0x1.8p23F);
        }
      }
    }
    totals_ = totals;
    for (std::size_t sum = 0; sum < kSums; ++sum) worst_[sum] += worst[sum];
  }

  [[gnu::always_inline]] void note_peaks() {
    for (std::size_t sum = 0; sum < kSums; ++sum) {
      float squares = 0;
      for (const Floats& totals : totals_) squares += totals[sum] * totals[sum];
      peak_squares_[sum] = std::max(peak_squares_[sum], squares);
      binary_peak_[sum] =
          std::max({binary_peak_[sum], std::abs(binary_totals_[0][sum]), std::abs(binary_totals_[1][sum])});
    }
  }

  Numbers steps_;
  Floats binary_share_{};  ///< The power of two at or below a step, over that step.
  Numbers per_binary_step_{};
  std::array<Floats, kGrids.size()> totals_{};
  std::array<Numbers, 2> binary_totals_{};
  Floats peak_squares_{};
  Numbers binary_peak_{};
  Numbers worst_{};
};

/// The drift of one sum, whose partial sums have at most that `step`.
inline double drift_of(std::span<const double> terms, double step) {
  if (std::ssize(terms) < kFewestTermsToDrift || !(step > 0)) return 0;
  DriftMeter<1> meter({step});
  meter.add(std::ssize(terms), [&](int64_t k, std::size_t /*sum*/) { return terms[k]; });
  return meter.drift(0);
}

}  // namespace layercheck::reference
