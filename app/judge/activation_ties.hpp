#pragma once

#include "app/judge/expectation.hpp"

namespace layercheck {

/// The part of an element's budget that comes from activations which `int8_activations` lets take either of two codes.
/// It is doubt about the answer itself, and not rounding. Unjudged if the element's row cannot be quantized.
reference::Allowance allowance_for_ties(const Expectation& expectation, int64_t index);

}  // namespace layercheck
