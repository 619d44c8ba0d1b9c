#pragma once

// For kernels in which a team of work-items reduces each row; see kernels/reduce.cl.

#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {

/// How work-items share the rows.
struct Teams {
  int64_t group;
  int64_t lanes;
  int64_t quads;
  bool segmented;

  int64_t rows() const { return group / lanes; }
  int64_t pass() const { return lanes * quads * 4; }
};

/// Whether neighbouring rows lie closer in `dst` than neighbours within a row, which are `step` apart.
bool lie_side_by_side(const WalkAxes& rows, int64_t step);

/// `held_as` is the type in which work-items keep their elements.
Teams choose_teams(const Plan& plan, const WalkAxes& rows, int64_t length, bool side_by_side, DType stored_as,
                   DType held_as);

/// Defines LANES, LANE_STEP and QUADS, and refines the member `quads`.
void define_teams(KernelSpec& spec, const Plan& plan, const Teams& teams, bool side_by_side);

}  // namespace layercheck::opencl
