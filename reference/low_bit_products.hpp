#pragma once

// What low-bit weights add to a fully_connected layer's sums and their budget.

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

bool quantizes_src(const Question& question);
/// The rows of `src` as a kernel multiplies them: less the zero point, or after its declared quantizing to int8.
std::vector<float> multiplied_src(const Question& question);

/// A kernel may sum the unsigned codes of the weights, and subtract their offsets in a sum of its own. This adds the
/// sizes of that larger arithmetic.
void add_offset_sizes(const Question& question, std::span<const float> src, std::span<WeightedSum> sums);

/// For infinities that meet offsets, for activations that lie near a tie, and for Rounding::rounded_weights.
void allow_low_bit_steps(const Question& question, std::span<const WeightedSum> sums, const Declarations& declared,
                         Budget& budget);

}  // namespace layercheck::reference
