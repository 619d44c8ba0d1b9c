// The tables are those of backends/rope_tables.hpp. A work-item turns one unit of a row in HEADS heads. It reads all
// that it needs before it writes, and no other touches those elements, so `dst` may be `src`.
#include "access.cl"
#include "row_params.h"

KERNEL rope(SOURCE src, global const int* restrict positions, global const float4* restrict cosines,
            global const float4* restrict sines, TARGET dst, RopeParams p) {
  SPECIALIZE
  const uint index = (uint)get_group_id(0) * GROUP + ITEM;
  if (index >= (uint)p.count) return;
  int batch = index;
  const int unit = peel(&batch, p.units);
  const int row = peel(&batch, p.rows);
  const int head = peel(&batch, p.head_sets) * HEADS;
  const bool turns = unit < p.turning_units, has_partner = turns && !p.interleaved;
  const int column = turns ? 4 * unit : p.turned + 4 * (unit - p.turning_units);
  const int count = (turns ? p.span : p.length) - column;

  uint4 own[HEADS], partners[HEADS];
  EACH(i, HEADS) {
    const int from = pixel_at(p.src_strides, batch, min(head + i, p.heads - 1), row, column);
    own[i] = fetch(p.src, src, from, p.src_strides.x, count);
    partners[i] = fetch(p.src, src, from + p.span * p.src_strides.x, p.src_strides.x, has_partner ? count : 0);
  }
  const int table_row =
      p.has_positions ? positions[p.positions_offset + batch * p.positions_batch_stride + row * p.positions_row_stride]
                      : batch * p.batch_rows + row;
  const int entry = table_row * p.table_pitch + (turns ? unit : 0);
  const float4 cosine = cosines[entry], sine = sines[entry];
  EACH(i, HEADS) {
    if (head + i >= p.heads) continue;
    const int to = pixel_at(p.dst_strides, batch, head + i, row, column);
    float4 value = scaled(p.src, decode(p.src, own[i]));
    if (has_partner) {
      const float4 partner = scaled(p.src, decode(p.src, partners[i]));
      store(p.dst, dst, to + p.span * p.dst_strides.x, p.dst_strides.x, count, partner * cosine + value * sine);
      value = value * cosine - partner * sine;
    } else if (turns) {
      value = value * cosine + value.yxwz * sine;
    }
    store(p.dst, dst, to, p.dst_strides.x, count, value);
  }
}
