#pragma once

// Whether the errors of an output bear the marks of a rounding, rather than only being as small.

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

/// They lean toward zero by as much as the partial sums have stayed away from it.
bool looks_like_truncation(const Failure& failure);
bool looks_like_short_sums(const Failure& failure);
/// They follow, element by element, those of one of the usual ways to sum like that.
bool looks_like_f16_sums(const Failure& failure);
bool looks_like_stored_parts(const Failure& failure);
/// They are noise: they follow neither the sum, nor the bias, nor any one term.
bool looks_like_noise(const Failure& failure);
/// All values that a first rounding would move onto a tie are rounded up, and no others.
bool looks_like_two_roundings(const Failure& failure, const Criterion& wider);

}  // namespace layercheck
