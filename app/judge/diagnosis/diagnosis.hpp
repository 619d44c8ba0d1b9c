#pragma once

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

/// Sentences on where the errors lie, what they look like, and which usual confusion explains them.
Words diagnose(const FailedRun& failure);

}  // namespace layercheck
