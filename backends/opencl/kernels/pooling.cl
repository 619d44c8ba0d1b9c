// A work-item pools one window for a quad of channels. Where windows are few or deep, a team of work-items shares each,
// and where that still leaves the device idle, so do several teams, whose totals a second kernel joins.
// The host defines:
//   TEAMS      0 or 1: whether a team has several work-items
//   SLICED     0 or 1: whether a window has several teams
#include "pooling_totals.cl"

typedef struct {
  int image;
  int channel;
  int count;  ///< Of channels.
  int y;
  int x;
} Output;

INLINE Output output_at(const PoolingParams* p, int index) {
  Output at;
  if (p->channels_first) at.channel = 4 * peel(&index, p->quads);
  at.x = peel(&index, p->x.outputs);
  at.y = peel(&index, p->y.outputs);
  if (!p->channels_first) at.channel = 4 * peel(&index, p->quads);
  at.image = index;
  at.count = p->whole_quads ? 4 : p->channels - at.channel;
  return at;
}

INLINE int tap_position(PoolingSide side, int output, int tap) {
  return output * side.stride - side.pad + tap * (int)side.dilation.divisor;
}

/// The first tap, the end and the step of one work-item. Takes this side's part off `lane` and `slice`.
INLINE int3 own_taps(PoolingSide side, int output, int* lane, int* slice) {
  const int lanes = TEAMS ? side.lanes.divisor : 1;
  const int turn = (TEAMS ? peel(lane, side.lanes) : 0) + (SLICED ? lanes * peel(slice, side.slices) : 0);
  return (int3)(taps_before(side, output, 0) + turn, taps_before(side, output, side.size),
                SLICED ? lanes * (int)side.slices.divisor : lanes);
}

INLINE Total pool_share(const PoolingParams* p, SOURCE src, Output at, int lane, int slice) {
  const int3 columns = own_taps(p->x, at.x, &lane, &slice);
  const int3 rows = own_taps(p->y, at.y, &lane, &slice);
  Total total = nothing(p);
  for (int i = rows.x; i < rows.y; i += rows.z) {
    const int row = pixel_at(p->src_strides, at.image, at.channel, tap_position(p->y, at.y, i), 0);
    for (int j = columns.x; j < columns.y; j += columns.z) {
      const int pixel = row + tap_position(p->x, at.x, j) * p->src_strides.x;
      total = fold(p, total, total_of(p->src, fetch(p->src, src, pixel, p->src_strides.channel, at.count)));
    }
  }
  return total;
}

INLINE void finish(const PoolingParams* p, TARGET dst, Output at, Total total) {
  float4 value = convert_float4(total);
  if (!p->is_max) value /= counted_taps(p->y, at.y) * counted_taps(p->x, at.x);
  store(p->dst, dst, pixel_at(p->dst_strides, at.image, at.channel, at.y, at.x), p->dst_strides.channel, at.count,
        scaled(p->src, value));
}

/// If SLICED, `dst` gets the totals, slice by slice.
KERNEL pool(SOURCE src, TARGET dst, PoolingParams p) {
  SPECIALIZE
  int group = get_group_id(0);
  int slice = 0;
#if SLICED
  slice = peel(&group, p.x.slices);
  slice += peel(&group, p.y.slices) * p.x.slices.divisor;
#endif
#if TEAMS
  const int lanes = p.y.lanes.divisor * p.x.lanes.divisor;
  int team = ITEM;
  const int beside = peel(&team, p.side_by_side);
  const int lane = team & (lanes - 1);
  const int index = group * (GROUP / lanes) + team / lanes * p.side_by_side.divisor + beside;
#else
  const int lane = 0;
  const int index = group * GROUP + ITEM;
#endif
  const Output at = output_at(&p, min(index, p.count - 1));
  Total total = pool_share(&p, src, at, lane, slice);
#if TEAMS
  local Total totals[GROUP];
  totals[ITEM] = total;
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    SYNC_GROUP;
    if (lane < distance) totals[ITEM] = fold(&p, totals[ITEM], totals[ITEM + distance * p.side_by_side.divisor]);
  }
  total = totals[ITEM];
#endif
  if (index >= p.count || lane != 0) return;
#if SLICED
  ((global Total*)dst)[slice * p.count + index] = total;
#else
  finish(&p, dst, at, total);
#endif
}

#if SLICED
KERNEL pool_join(global const Total* restrict totals, TARGET dst, PoolingParams p) {
  SPECIALIZE
  const int index = get_global_id(0);
  if (index >= p.count) return;
  Total total = nothing(&p);
  for (int slice = 0; slice < p.y.slices.divisor * p.x.slices.divisor; ++slice)
    total = fold(&p, total, totals[slice * p.count + index]);
  finish(&p, dst, output_at(&p, index), total);
}
#endif
