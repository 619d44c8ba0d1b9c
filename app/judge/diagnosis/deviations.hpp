#pragma once

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

/// Whether a kernel that strays in that way gives the very values that are wrong.
bool looks_like(const Failure& failure, const reference::Deviation& deviation);

/// Those that the reference knows for the layer.
std::vector<reference::Deviation> deviations_of(const Failure& failure);

}  // namespace layercheck
