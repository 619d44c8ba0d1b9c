// The tables are those of backends/rope_tables.hpp. A work-item reads all that it needs before it writes, and no other
// touches those elements, so `dst` may be `src`.
#include "access.cl"

KERNEL rope(SOURCE src, global const int* restrict positions, global const float4* restrict cosines,
            global const float4* restrict sines, TARGET dst, RopeParams p) {
  SPECIALIZE
  const uint index = (uint)get_group_id(0) * GROUP + ITEM;
  if (index >= (uint)p.count) return;
  int batch = index;
  const int unit = peel(&batch, p.units);
  const int row = peel(&batch, p.rows);
  const int head = peel(&batch, p.heads);
  const bool turns = unit < p.turning_units;
  const int column = turns ? 4 * unit : p.turned + 4 * (unit - p.turning_units);
  const int count = (turns ? p.span : p.length) - column;
  const int from = pixel_at(p.src_strides, batch, head, row, column);
  const int to = pixel_at(p.dst_strides, batch, head, row, column);

  float4 value = load(p.src, src, from, p.src_strides.x, count);
  if (turns) {
    const int table_row =
        p.has_positions
            ? positions[p.positions_offset + batch * p.positions_batch_stride + row * p.positions_row_stride]
            : batch * p.batch_rows + row;
    const float4 cosine = cosines[table_row * p.table_pitch + unit];
    const float4 sine = sines[table_row * p.table_pitch + unit];
    if (p.interleaved) {
      value = value * cosine + value.yxwz * sine;
    } else {
      const float4 partner = load(p.src, src, from + p.span * p.src_strides.x, p.src_strides.x, count);
      store(p.dst, dst, to + p.span * p.dst_strides.x, p.dst_strides.x, count, partner * cosine + value * sine);
      value = value * cosine - partner * sine;
    }
  }
  store(p.dst, dst, to, p.dst_strides.x, count, value);
}
