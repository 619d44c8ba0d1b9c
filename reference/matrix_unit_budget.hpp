#pragma once

// What matrix units lose as they align their products.

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// A unit aligns products by their factors' exponents, and a subnormal has that of the least normal number. So the
/// other terms are cut as if its product were that large. Returns what each `walk` gains; empty if none does.
std::vector<float> walks_of_raised_factors(const Question& question, const SumLayer& layer,
                                           std::span<const WeightedSum> sums);

/// A unit can cancel products beyond f32 without overflow. `walk` then no longer tells what they cut from the other
/// terms, and only the largest factors do.
void allow_cuts_beyond_f32(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                           Budget& budget);

/// For Rounding::fp8_accumulator, with what the sum gains from raised factors.
double fp8_unit_error(const WeightedSum& sum, double raised);

}  // namespace layercheck::reference
