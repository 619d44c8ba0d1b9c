#include "reference/positive_sums.hpp"

#include <array>
#include <cmath>

#include "reference/drift.hpp"

namespace layercheck::reference {
namespace {

/// The largest share of the total by which one f32 accumulator is ever off on these terms. It meets the coarsest steps
/// for longest, so it stands for kernels with several. They scale their terms by 1, by 1 / n or by anything.
template <class Iterator>
double error_in_order(Iterator first, Iterator end, double total) {
  constexpr std::size_t kScalings = 8;
  constexpr int64_t kBetweenLooks = 32;
  const auto count = static_cast<double>(end - first);
  std::array<double, kScalings> scalings{1,         1 / count, 0.7853982, 0.8660254,
                                         0.9189385, 1.1283792, 1.2599210, 1.3591409};
  for (double& scaling : scalings) scaling = std::ldexp(scaling, -std::ilogb(total));
  std::array<float, kScalings> sums{};
  double exact = 0;
  double worst = 0;
  while (first != end) {
    for (int64_t i = 0; i < kBetweenLooks && first != end; ++i, ++first) {
      const double term = *first;
      exact += term;
#pragma omp simd
      for (std::size_t k = 0; k < kScalings; ++k) sums[k] += static_cast<float>(term * scalings[k]);
    }
    for (std::size_t k = 0; k < kScalings; ++k) worst = std::max(worst, std::abs(sums[k] / scalings[k] - exact));
  }
  return worst / total;
}

/// How far rounding errors line up, as a share of the total.
double drift_share(std::span<const double> terms, double total, const Precision& precision) {
  if (precision.roundoff > kUnitRoundoff) return drift_of(terms, 2 * precision.roundoff * total) / total;
  return 2 * std::max(error_in_order(terms.begin(), terms.end(), total),
                      error_in_order(terms.rbegin(), terms.rend(), total));
}

}  // namespace

SumRatios SumRatios::of(std::span<const double> terms, double total, const Precision& precision) {
  // One rounding for all the terms together, and one for each addition.
  const auto roundings = static_cast<double>(std::ssize(terms) - std::ranges::count(terms, 0.0));
  const double worst = precision.roundoff * roundings;
  const double walk = 4 * precision.roundoff * std::sqrt(roundings);
  const double share = worst <= walk ? worst : std::min(worst, std::max(walk, drift_share(terms, total, precision)));
  // An addition errs by a share of the computed sum, so even one that stalls keeps 1 / (1 + worst) of the total.
  return {std::max(1 - share, 1 / (1 + worst)), 1 + share};
}

}  // namespace layercheck::reference
