#pragma once

#include "app/judge/result.hpp"
#include "app/judge/trial.hpp"

namespace layercheck {

/// The verdict on a trial, with its diagnosis or its warnings. `layout` is that of whatever computed the outputs.
CaseResult judged_result(const Oracle& oracle, const Trial& trial, Layout layout);

/// If `result` is a pass of a lone layer on generated data that would hide an omission, runs the kernel on a fill that
/// shows it. A failure there becomes the result.
void look_into_blind_spots(const Case& item, bool samples, Backend& backend, CaseResult& result);

/// Adds what a pass could not have seen to its warnings.
void warn_of_blind_spots(const Case& item, CaseResult& result);

}  // namespace layercheck
