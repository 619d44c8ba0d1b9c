#pragma once

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// Truncating each addition loses half a step on average, 0.72u of the partial sum, and it does not cancel. Matrix
/// units truncate only every 4 to 16 terms, but also cut each product when they align it.
constexpr double kLossPerTruncation = 0.75;

/// The budget of a layer's sums of products, with its activation. The drift of `sums` is that of the declared
/// accumulator.
Budget sum_budget(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                  const Declarations& declared);

/// Widens for Rounding::rounded_partial_sums.
void allow_stored_parts(DType dtype, const WeightedSum& sum, Allowance& allowance);

/// What Rounding::requantizes_twice adds to the error of an integer sum. All three are real values.
double first_rounding_error(double sum_step, double output_step);

}  // namespace layercheck::reference
