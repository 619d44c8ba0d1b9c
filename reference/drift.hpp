#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace layercheck::reference {

/// In shorter sums, even errors that all line up stay within the budget of a random walk.
constexpr int64_t kFewestTermsToDrift = 32;

/// Patterns that fewer vector lanes separate are separated by this many too.
constexpr int64_t kDriftLanes = 16;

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

  /// Of `term(k, sum)` for k below `count`. Drifts that cancel in this order need not in a kernel that keeps every
  /// `period`-th term apart, so each such strand also counts on its own, for what it has beyond a random walk.
  template <class Term>
  [[gnu::always_inline]] Numbers measure(int64_t count, int64_t period, Term term) const {
    constexpr float kByChance = 2.5F;  // The usual peak of `reach` on n random terms, over the root of n.
    Totals whole{};
    Floats strands{};
    for (int64_t start = 0; start < std::min(period, count); ++start) {
      const int64_t length = (count - start + period - 1) / period;
      Totals strand{};
      Floats peak{};  // A drift that turns back later is rounded on another grid by then.
      for (int64_t first = 0; first < length; first += kBlock) {
        add(strand, std::min(kBlock, length - first),
            [&](int64_t k, std::size_t sum) { return term(start + (first + k) * period, sum); });
        raise_to_reach(strand, peak);
      }
      const float by_chance = kByChance * std::sqrt(static_cast<float>(length));
      for (std::size_t sum = 0; sum < kSums; ++sum) strands[sum] += std::max(peak[sum] - by_chance, 0.0F);
      whole.add(strand);
    }
    raise_to_reach(whole, strands);
    Numbers drifts{};
    // Losing every small term reaches the worst case, so that needs headroom too.
    for (std::size_t sum = 0; sum < kSums; ++sum)
      drifts[sum] = steps_[sum] * std::min(strands[sum], 1.5F * whole.worst[sum]);
    return drifts;
  }

 private:
  static constexpr int64_t kBlock = 64;
  /// Grid lines per step, spread over one octave.
  static constexpr std::array<float, 8> kGrids{0.7071068F, 0.7853982F, 0.8660254F, 0.9189385F,
                                               1.0471976F, 1.1283792F, 1.2599210F, 1.3591409F};
  using Floats = std::array<float, kSums>;

  /// Summed rounding errors.
  struct Totals {
    std::array<Floats, kGrids.size()> on_grids;
    std::array<Numbers, 2> binary;  ///< In binary steps, on the power of two at or below the step and on half of that.
    Floats worst;                   ///< If all lined up.

    [[gnu::always_inline]] void add(const Totals& other) {
      for (std::size_t sum = 0; sum < kSums; ++sum) {
        for (std::size_t grid = 0; grid < kGrids.size(); ++grid) on_grids[grid][sum] += other.on_grids[grid][sum];
        for (std::size_t grid = 0; grid < binary.size(); ++grid) binary[grid][sum] += other.binary[grid][sum];
        worst[sum] += other.worst[sum];
      }
    }
  };

  template <class Term>
  [[gnu::always_inline]] void add(Totals& totals, int64_t length, Term term) const {
    Totals added{};
    std::array<Floats, kBlock> block;
    for (int64_t k = 0; k < length; ++k) {
#pragma omp simd
      for (std::size_t sum = 0; sum < kSums; ++sum) {
        const double exact = term(k, sum) * per_binary_step_[sum];
        added.binary[0][sum] += exact - ((exact + 0x1.8p52) - 0x1.8p52);
        added.binary[1][sum] += exact - ((exact + 0x1.8p51) - 0x1.8p51);
        block[k][sum] = static_cast<float>(exact);
      }
    }
    for (int64_t k = 0; k < length; ++k) {
#pragma omp simd
      for (std::size_t sum = 0; sum < kSums; ++sum) {
        const float in_steps = block[k][sum] * binary_share_[sum];
        const float size = std::abs(in_steps);
        added.worst[sum] += size < 0.5F ? size : 0.5F;
#pragma GCC unroll 8
        for (std::size_t grid = 0; grid < kGrids.size(); ++grid) {
          const float scaled = in_steps * kGrids[grid];
          added.on_grids[grid][sum] += scaled - ((scaled + 0x1.8p23F) - 0x1.8p23F);
        }
      }
    }
    totals.add(added);
  }

  /// The reach, in steps, is twice what all grids share plus six deviations, or twice what a power of two gave.
  [[gnu::always_inline]] void raise_to_reach(const Totals& totals, Floats& peak) const {
#pragma omp simd
    for (std::size_t sum = 0; sum < kSums; ++sum) {
      float mean = 0;
      float square = 0;
#pragma GCC unroll 8
      for (std::size_t grid = 0; grid < kGrids.size(); ++grid) {
        mean += totals.on_grids[grid][sum] / kGrids.size();
        square += totals.on_grids[grid][sum] * totals.on_grids[grid][sum] / kGrids.size();
      }
      const float scattered = 2 * std::abs(mean) + 6 * std::sqrt(std::abs(square - mean * mean));
      const auto binary =
          static_cast<float>(std::max(std::abs(totals.binary[0][sum]), std::abs(totals.binary[1][sum])));
      peak[sum] = std::max(peak[sum], std::max(scattered, 2 * binary * binary_share_[sum]));
    }
  }

  Numbers steps_;
  Numbers per_binary_step_{};
  Floats binary_share_{};  ///< The power of two at or below a step, over that step.
};

/// The drift of one sum, whose partial sums have at most that `step`.
inline double drift_of(std::span<const double> terms, double step) {
  if (std::ssize(terms) < kFewestTermsToDrift || !(step > 0)) return 0;
  // Short strands would show nothing, and cost more than their terms.
  const int64_t period = std::ssize(terms) < kDriftLanes * kDriftLanes ? 1 : kDriftLanes;
  return DriftMeter<1>({step}).measure(std::ssize(terms), period,
                                       [&](int64_t k, std::size_t /*sum*/) { return terms[k]; })[0];
}

}  // namespace layercheck::reference
