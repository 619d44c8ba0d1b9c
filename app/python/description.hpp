#pragma once

#include "app/json.hpp"
#include "backends/plugin/problem_view.hpp"

namespace layercheck {

/// A case for python/layercheck/kernels/problem.py. Beyond what the C structs hold, it has each field in its own type,
/// and tells which of them the case sets.
Json describe_for_python(const plugin::ProblemView& view);

}  // namespace layercheck
