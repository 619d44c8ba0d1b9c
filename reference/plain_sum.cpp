#include "reference/plain_sum.hpp"

#include <algorithm>
#include <cmath>

#include "reference/drift.hpp"

namespace layercheck::reference {
namespace {

/// The largest partial sum of a kernel that adds every `period`-th term first, in one accumulator or in many.
double peak_by_strands(std::span<const double> terms, int64_t period) {
  double total = 0;
  double peak = 0;
  double squares = 0;
  for (int64_t start = 0; start < std::min(period, std::ssize(terms)); ++start) {
    double strand = 0;
    double strand_peak = 0;
    for (int64_t i = start; i < std::ssize(terms); i += period) {
      strand += terms[i];
      strand_peak = std::max(strand_peak, std::abs(strand));
      peak = std::max(peak, std::abs(total + strand));
    }
    total += strand;
    squares += strand_peak * strand_peak;
  }
  return std::max(peak, std::sqrt(squares));
}

}  // namespace

PlainSum::PlainSum(std::span<const double> terms, std::span<const int64_t> periods, const Precision& accumulator)
    : accumulator(accumulator) {
  double squares = 0;
  for (const double term : terms) {
    is_finite = is_finite && std::isfinite(term);
    if (term == 0 || !std::isfinite(term)) continue;
    is_whole = is_whole && term == std::floor(term);
    ++count;
    squares += term * term;
    absolute += std::abs(term);
  }
  if (!is_finite) return;

  double peak = peak_by_strands(terms, 1);
  for (const int64_t period : periods) peak = std::max(peak, peak_by_strands(terms, period));
  if (std::ssize(terms) > kDriftLanes) peak = std::max(peak, peak_by_strands(terms, kDriftLanes));
  walk = std::sqrt(squares) + peak;
  const double step = 2 * std::max(accumulator.roundoff * peak, accumulator.underflow);
  double drift = drift_of(terms, step);
  for (const int64_t period : periods) {
    if (std::ssize(terms) < kFewestTermsToDrift * period) continue;
    const auto term = [&](int64_t i, std::size_t /*sum*/) { return terms[i]; };
    drift = std::max(drift, DriftMeter<1>({step}).measure(std::ssize(terms), period, term)[0]);
  }
  const double worst = 2 * accumulator.roundoff * count * absolute;
  error = std::min(std::max(4 * accumulator.roundoff * std::sqrt(count) * walk, drift), worst) +
          count * accumulator.underflow;
}

Allowance PlainSum::allowance(double divisor) const {
  // A partial sum that overflows may meet the opposite infinity.
  if (!is_finite) return {.may_overflow = absolute >= accumulator.largest};
  // A kernel that divides each term first may lose each quotient to underflow.
  return Allowance::around(error / divisor + count * kLeastNormal,
                           largest_partial_sum() + error >= accumulator.largest);
}

}  // namespace layercheck::reference
