#pragma once

#include <span>

#include "reference/precision.hpp"

namespace layercheck::reference {

/// The least and the most that a kernel's sum of positive terms can be, as multiples of the true one.
struct SumRatios {
  double low;
  double high;

  /// In any order. `total` is their sum, and finite.
  static SumRatios of(std::span<const double> terms, double total, const Precision& precision);
};

}  // namespace layercheck::reference
