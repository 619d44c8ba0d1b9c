#pragma once

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

/// The budget of a layer's sums of products, with its activation. The drift of `sums` is that of the declared
/// accumulator.
Budget sum_budget(const Question& question, const SumLayer& layer, std::span<const WeightedSum> sums,
                  const Declarations& declared);

}  // namespace layercheck::reference
