#pragma once

#include <cstdint>
#include <span>

#include "reference/precision.hpp"

namespace layercheck::reference {

/// OpenCL lets a reciprocal err by 5u. The others are the product with it, an integer sum's conversion and its scale.
constexpr double kMeanDivisionError = 8 * kUnitRoundoff;

/// What bounds a kernel's error in a sum of given numbers, as for a sum of products. Only the finite terms count.
struct PlainSum {
  /// A kernel may go in order, by vector lane, or take every p-th term first for one of the `periods`.
  PlainSum(std::span<const double> terms, std::span<const int64_t> periods, const Precision& accumulator);

  /// In whatever order the terms are added.
  double largest_partial_sum() const { return std::min(absolute, 5 * walk); }
  /// Of the sum over `divisor`, without the division's own rounding.
  Allowance allowance(double divisor) const;

  Precision accumulator;
  bool is_finite = true;
  bool is_whole = true;  ///< Every term is.
  double count = 0;      ///< Of the terms that are not zero. Adding a zero is exact.
  double absolute = 0;   ///< The sum of their sizes.
  double walk = 0;       ///< Their L2 norm plus the largest partial sum.
  double error = 0;
};

}  // namespace layercheck::reference
