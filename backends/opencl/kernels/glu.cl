// dst = function(gate) * up. Each work-item has QUADS loads of both in flight.
#include "access.cl"
#include "activation.cl"
#include "row_params.h"

KERNEL glu(SOURCE gate, SOURCE up, TARGET dst, GluParams p) {
  SPECIALIZE
  float4 gates[QUADS];
  float4 ups[QUADS];
  int at[QUADS];
  int count[QUADS];
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const uint index = ((uint)get_group_id(0) * QUADS + i) * GROUP + ITEM;
    int row = min(index, (uint)p.count - 1);
    const int column = 4 * (p.rows.rank == 0 ? row : peel(&row, p.row_quads));
    at[i] = walk_to(&p.rows, row).y + column * p.step;
    count[i] = index < (uint)p.count ? p.row_length - column : 0;
    gates[i] = load(p.gate, gate, at[i], p.step, count[i]);
    ups[i] = load(p.up, up, at[i], p.step, count[i]);
  }
  UNROLL for (int i = 0; i < QUADS; ++i) {
    if (count[i] > 0) store(p.dst, dst, at[i], p.step, count[i], activate(p.function, gates[i]) * ups[i]);
  }
}
