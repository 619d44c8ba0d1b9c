// dst = function(src) between any strides and types. Each work-item has QUADS loads in flight.
#include "convert.cl"
#include "copy_params.h"

KERNEL map(SOURCE src, TARGET dst, MapParams p) {
  SPECIALIZE
  uint4 bits[QUADS];
  int dst_at[QUADS];
  int dst_count[QUADS];
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const uint index = ((uint)get_group_id(0) * QUADS + i) * GROUP + ITEM;
    int row = index;
    const int column = (p.rows.rank == 0 ? row : peel(&row, p.row)) * p.width;
    const int2 at = walk_to(&p.rows, row) + column * (int2)(p.src_step, p.dst_step);
    dst_at[i] = at.y;
    dst_count[i] = index < (uint)p.count ? p.width : 0;
    bits[i] = fetch(p.src, src, at.x, p.src_step, min(dst_count[i], p.src_length - column));
  }
  UNROLL for (int i = 0; i < QUADS; ++i) {
    if (dst_count[i] == 0) continue;
    put(p.dst, dst, dst_at[i], p.dst_step, p.width, convert(p.src, p.dst, p.function, p.keeps_bits, bits[i]));
  }
}
