#pragma once

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

bool errs_only_in_signs_of_zeros(const Failure& failure);

/// What the wrong values have in common: unwritten, NaN, one step off, biased, and so on.
std::string describe_errors(const Failure& failure);

}  // namespace layercheck
