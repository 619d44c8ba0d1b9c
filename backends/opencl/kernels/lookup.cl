// A copy in which each element may look up where it comes from, or the two scales of its channel.
#include "convert.cl"
#include "copy_params.h"

KERNEL lookup(SOURCE src, global const int* restrict indices, global const float2* restrict scales, TARGET dst,
              LookupParams p) {
  SPECIALIZE
  const Function identity = {kIdentity, 0, 0};
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const uint index = ((uint)get_group_id(0) * QUADS + i) * GROUP + ITEM;
    if (index >= (uint)p.count) continue;
    int rest = index;
    int count = 0;
    int4 at = 0;  // In src, dst, the indices and the scales.
    UNROLL for (int axis = 0; axis < kWalkAxes; ++axis) {
      if (axis >= p.rank) continue;
      const LookupAxis along = p.axes[axis];
      const int coordinate = peel(&rest, along.extent) * (axis == 0 ? p.width : 1);
      if (axis == 0) count = min(p.width, p.row_length - coordinate);
      at += coordinate * (int4)(along.src_stride, along.dst_stride, along.indices_stride, along.scales_stride);
    }
    if (p.has_indices) {
      const int given = indices[p.indices_offset + at.z];
      at += (given < 0 ? given + p.entries : given) * (int4)(p.entry_src_stride, 0, 0, p.entry_scales_stride);
    }
    Access from = p.src, to = p.dst;
    if (p.has_scales) {
      from.scale = scales[at.w].x;
      to.inverse_scale = scales[at.w].y;
    }
    const uint4 bits = fetch(from, src, at.x, p.axes[0].src_stride, count);
    put(to, dst, at.y, p.axes[0].dst_stride, count, convert(from, to, identity, p.keeps_bits, bits));
  }
}
