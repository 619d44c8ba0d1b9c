#pragma once

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

/// Completes "the output passes ..." with a declaration under which it would, if the errors also look like that
/// rounding; otherwise empty. Errors that are `confined` to one place come from no rounding of every element.
std::string undeclared_rounding(const FailedRun& run, const Failure& failure, bool confined);

}  // namespace layercheck
