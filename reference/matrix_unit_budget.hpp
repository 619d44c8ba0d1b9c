#pragma once

// What matrix units lose as they align a block of products to the largest.

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// The most that a block loses, as a share of its largest product: 4 terms cut at 2u on Volta, or 16 at u/2 on Hopper.
constexpr double kBlockLoss = 8 * kUnitRoundoff;

bool uses_fp8_unit(const Problem& problem, const Declarations& declared);
double fp8_unit_error(const WeightedSum& sum);

using SumError = std::function<double(const WeightedSum&)>;

/// Widens toward the `error_of` a sum whose subnormal factors are raised, but no further than a unit can cut. The unit
/// gets the stored numbers, or the decoded weights of a kernel that rounds them.
void allow_raised_factors(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                          const Declarations& declared, const SumError& error_of, Budget& budget);

/// Allows the `loss` of products that cancel beyond f32, as in a unit they can, unless the result overflows anyway.
void allow_loss_beyond_f32(const WeightedSum& sum, double loss, Allowance& allowance);

}  // namespace layercheck::reference
