#pragma once

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// The budget of a layer's sums of products, with its activation. The drift of `sums` is that of the declared
/// accumulator.
Budget sum_budget(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                  const Declarations& declared);

/// What Rounding::requantizes_twice adds to the error of an integer sum. All three are real values.
double first_rounding_error(double sum_step, double output_step);

}  // namespace layercheck::reference
