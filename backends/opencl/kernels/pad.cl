// Each element of `dst` finds its source axis by axis. A work-item writes QUADS quads.
#include "convert.cl"
#include "copy_params.h"

/// Among the kept elements; -1 for the constant.
INLINE int padded_source(int mode, PadAxis axis, int coordinate) {
  const int at = coordinate - axis.place;
  if (within(at, axis.kept)) return at;
  if (mode == kPadConstant) return -1;
  if (mode == kPadEdge || axis.kept == 1) return at < 0 ? 0 : axis.kept - 1;
  if (mode == kPadWrap) return at < 0 ? axis.kept - 1 - (uint)~at % axis.kept : (uint)at % axis.kept;
  const uint period = 2 * (uint)(axis.kept - 1), phase = abs(at) % period;
  return min(phase, period - phase);
}

KERNEL pad(SOURCE src, TARGET dst, PadParams p) {
  SPECIALIZE
  const Function identity = {kIdentity, 0, 0};
  const PadAxis row = p.axes[0];
  const int bytes = element_bytes(p.dst.type);
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const uint index = ((uint)get_group_id(0) * QUADS + i) * GROUP + ITEM;
    if (index >= (uint)p.count) continue;
    int rest = index;
    const int column = peel(&rest, row.extent) * 4;
    const int count = min(4, p.row_length - column);
    int2 at = (int2)(p.src.offset, column * row.dst_stride);
    bool is_inside = true;
    UNROLL for (int axis = 1; axis < kWalkAxes; ++axis) {
      if (axis >= p.rank) continue;
      const int coordinate = peel(&rest, p.axes[axis].extent);
      const int source = padded_source(p.mode, p.axes[axis], coordinate);
      is_inside &= source >= 0;
      at += (int2)(max(source, 0) * p.axes[axis].src_stride, coordinate * p.axes[axis].dst_stride);
    }
    int sources[4];
    uint elements[4];
    UNROLL for (int j = 0; j < 4; ++j) {
      sources[j] = is_inside && j < count ? padded_source(p.mode, row, column + j) : -1;
      elements[j] =
          sources[j] < 0 ? 0 : fetch_element(element_bytes(p.src.type), src, at.x + sources[j] * row.src_stride);
    }
    const uint4 fetched = (uint4)(elements[0], elements[1], elements[2], elements[3]);
    const uint4 moved = unpack(bytes, convert(p.src, p.dst, identity, p.keeps_bits, fetched));
    const int4 is_constant = (int4)(sources[0], sources[1], sources[2], sources[3]) < 0;
    put(p.dst, dst, at.y, row.dst_stride, count, pack(bytes, select(moved, (uint4)p.constant_bits, is_constant)));
  }
}
