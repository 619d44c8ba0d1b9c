#pragma once

// For kernels that include kernels/joint_walk.cl.

#include "backends/joint_axes.hpp"
#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {

/// How many indices the walk has if each takes `width` elements of the first axis.
inline int64_t joint_steps(const JointAxes& axes, int64_t width) {
  return ceil_div(axes[0].extent, width) * joint_length(std::span(axes).subspan(1));
}

inline JointWalk joint_walk_params(const JointAxes& axes, int64_t width) {
  JointWalk walk{.rank = static_cast<int>(axes.size()), .row_length = narrow(axes[0].extent)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    walk.extent[i] = divider(std::max<int64_t>(ceil_div(axes[i].extent, i == 0 ? width : 1), 1));
    std::ranges::transform(axes[i].strides, walk.stride[i], narrow);
  }
  return walk;
}

/// Whether the walk's quads in one of its tensors are whole and contiguous, and start at multiples of four from the
/// first.
inline bool has_aligned_quads(const JointAxes& axes, std::size_t tensor) {
  return axes[0].strides[tensor] == 1 && axes[0].extent % 4 == 0 &&
         std::all_of(axes.begin() + 1, axes.end(),
                     [&](const JointAxis& axis) { return axis.strides[tensor] % 4 == 0; });
}

}  // namespace layercheck::opencl
