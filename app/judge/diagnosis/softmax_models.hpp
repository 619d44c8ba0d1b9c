#pragma once

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

/// Completes "the output passes ..." if the sums of a softmax lack their last terms; otherwise empty.
std::string softmax_tail(const Failure& failure);

/// Whether a float softmax that rounds in that way gives the very values that are wrong.
bool looks_like_scaling_first(const Failure& failure);
bool looks_like_narrow_exponentials(const Failure& failure);

}  // namespace layercheck
