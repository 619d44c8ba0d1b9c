#pragma once

// What matrix units lose as they align a block of products to the largest.

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// The most that a block loses, as a share of its largest product: 4 terms cut at 2u on Volta, or 16 at u/2 on Hopper.
constexpr double kBlockLoss = 8 * kUnitRoundoff;
constexpr double kFp8BlockLoss = 32 * 0x1p-13;

/// For Rounding::fp8_accumulator.
double fp8_unit_error(const WeightedSum& sum);

/// A unit takes a subnormal factor to be as large as the least normal number, and cuts the other terms accordingly.
/// Widens toward the `error_of` a sum of such raised factors, but no further than its blocks can lose.
void allow_raised_factors(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                          double block_loss, const std::function<double(const WeightedSum&)>& error_of, Budget& budget);

/// A unit can cancel products beyond f32 without overflow, and a WeightedSum is too narrow to tell their size.
void allow_cuts_beyond_f32(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                           Budget& budget);

}  // namespace layercheck::reference
