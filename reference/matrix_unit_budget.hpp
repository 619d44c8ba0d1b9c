#pragma once

// What matrix units lose as they align a block of products to the largest.

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// The most that a block loses, as a share of its largest product: 4 terms cut at 2u on Volta, or 16 at u/2 on Hopper.
constexpr double kBlockLoss = 8 * kUnitRoundoff;

bool uses_fp8_unit(const Problem& problem, const Declarations& declared);
double fp8_unit_error(const WeightedSum& sum);

/// Of the coarsest unit that a kernel with these declarations may use.
Alignment alignment_of(const Question& question, const Declarations& declared);

/// Widens toward the `error_of` a sum whose subnormal factors are raised, but no further than `unit` can cut.
void allow_raised_factors(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                          const Alignment& unit, const std::function<double(const WeightedSum&)>& error_of,
                          Budget& budget);

/// A unit can cancel products beyond f32 without overflow. Allows their `loss`, unless the result overflows anyway.
void allow_loss_beyond_f32(const WeightedSum& sum, double loss, Allowance& allowance);

}  // namespace layercheck::reference
