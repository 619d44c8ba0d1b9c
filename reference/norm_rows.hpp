#pragma once

#include <vector>

#include "reference/reference.hpp"

namespace layercheck::reference {

/// `count` elements from `first` on of what a normalization takes in: `src`, plus `residual` if the problem has one.
std::vector<double> norm_input(const Question& question, int64_t first, int64_t count);

/// The same values as a `sum` narrower than f32 holds them; unchanged if the problem has none.
std::vector<double> as_stored_sum(const Question& question, std::vector<double> input);

/// The answer for `sum`.
Answer residual_sum(const Question& question);

}  // namespace layercheck::reference
