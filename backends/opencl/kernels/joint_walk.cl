#include "prelude.cl"
#include "row_params.h"

/// The positions in the three tensors, and then the number of elements. A step along the first axis takes `width`.
INLINE int4 joint_walk_to(const JointWalk* walk, int index, int width) {
  int4 at = 0;
  UNROLL for (int axis = 0; axis < kWalkAxes; ++axis) {
    if (axis >= walk->rank) continue;
    int coordinate = axis + 1 == walk->rank ? index : peel(&index, walk->extent[axis]);
    if (axis == 0) {
      coordinate *= width;
      at.w = min(width, walk->row_length - coordinate);
    }
    at.xyz += coordinate * (int3)(walk->stride[axis][0], walk->stride[axis][1], walk->stride[axis][2]);
  }
  return at;
}
