// The layer `reduce`. A team of work-items folds a slice of a unit's quads. If there are several slices, a second
// kernel joins their totals. The order of the operations is fixed, so the same input gives the same bits. The host
// defines:
//   WIDE  0 or 1: whether totals are 64-bit integers, for argmax and for more bytes than floats sum exactly
#include "access.cl"
#include "joint_walk.cl"

/// In the order of ReduceOp.
enum { kReduceSum, kReduceMean, kReduceMax, kReduceMin, kReduceArgmax };

#if WIDE
typedef long4 Total;

INLINE Total nothing(int op) {
  return op == kReduceArgmax ? LONG_MIN : 0;
}
/// For argmax: a key in the order of the terms, with NaN highest, and below it a number that favours the first.
INLINE Total total_of(const ReductionParams* p, uint4 bits, uint4 numbers, int4 exists) {
  if (p->op != kReduceArgmax) return convert_long4(decode_integers(p->src, bits) & exists);
  const int4 term = as_int4(decode(p->src, bits));
  const int4 size = term & INT_MAX;
  const int4 key = select(select(size, -size, term), (int4)INT_MAX, size > 0x7f800000);
  return upsample(select((int4)INT_MIN, key, exists), ~numbers);
}
INLINE Total fold(int op, Total a, Total b) {
  return op == kReduceArgmax ? max(a, b) : a + b;
}
#else
typedef float4 Total;

INLINE Total nothing(int op) {
  return op <= kReduceMean ? 0.0f : -INFINITY;
}
/// A minimum is the maximum of the negated terms.
INLINE Total total_of(const ReductionParams* p, uint4 bits, uint4 numbers, int4 exists) {
  const float4 term = decode(p->src, bits);
  return select(nothing(p->op), p->op == kReduceMin ? -term : term, exists);
}
/// fmax would skip NaN.
INLINE Total fold(int op, Total a, Total b) {
  return op <= kReduceMean ? a + b : select(b, a, (a > b) | (a != a));
}
#endif

/// This work-item's unit, which may not exist, and its lane.
INLINE int2 team_place(const ReductionParams* p, int group) {
  int team = ITEM;
  const int beside = peel(&team, p->side_by_side);
  const int lane = peel(&team, p->lanes);
  return (int2)(group * (GROUP >> p->lanes.shift) + team * p->side_by_side.divisor + beside, lane);
}

/// Every work-item of the group calls this, and lane 0 gets its team's total.
INLINE Total team_total(const ReductionParams* p, int lane, Total own, local Total* totals) {
#if GROUP == 1
  return own;
#else
  totals[ITEM] = own;
  for (int distance = p->lanes.divisor / 2; distance > 0; distance /= 2) {
    SYNC_GROUP;
    if (lane < distance) totals[ITEM] = fold(p->op, totals[ITEM], totals[ITEM + distance * p->side_by_side.divisor]);
  }
  return totals[ITEM];
#endif
}

INLINE int4 unit_at(const ReductionParams* p, int unit) {
  return joint_walk_to(&p->kept, unit, p->has_dense_terms ? 1 : 4);
}

BULKY void finish(const ReductionParams* p, TARGET dst, int unit, Total total) {
  if (p->has_dense_terms) {
    total = fold(p->op, total, total.zwxy);
    total = fold(p->op, total, total.yxwz);
  }
  const int4 at = unit_at(p, unit);
#if WIDE
  if (p->op == kReduceArgmax) {
    put(p->dst, dst, at.y, p->kept.stride[0][1], at.w, convert_uint4(~total & 0xffffffffL));
    return;
  }
#endif
  store(p->dst, dst, at.y, p->kept.stride[0][1], at.w, convert_float4(total) * p->factor);
}

BULKY Total fold_slice(const ReductionParams* p, SOURCE src, int unit, int slice, int lane) {
  enum { kInFlight = 4 };
  const int4 outputs = unit_at(p, unit);
  const int step = p->has_dense_terms ? 1 : p->kept.stride[0][0];
  const uint4 in_quad = (uint4)(0, 1, 2, 3) * (uint)(p->has_dense_terms ? p->reduced.stride[0][1] : 0);
  const uint start = (uint)slice * p->slice_quads;
  const uint end = min(start + p->slice_quads, (uint)p->quads);
  Total total = nothing(p->op);
  for (uint first = start + lane; first < end; first += kInFlight * p->lanes.divisor) {
    uint4 bits[kInFlight];
    int2 numbers_and_counts[kInFlight];
    UNROLL for (int i = 0; i < kInFlight; ++i) {
      const uint quad_index = first + i * p->lanes.divisor;
      const int4 terms = joint_walk_to(&p->reduced, min(quad_index, end - 1), p->has_dense_terms ? 4 : 1);
      const int count = quad_index >= end ? 0 : p->has_dense_terms ? terms.w : outputs.w;
      numbers_and_counts[i] = (int2)(terms.y, count);
      bits[i] = fetch(p->src, src, outputs.x + terms.x, step, count);
    }
    UNROLL for (int i = 0; i < kInFlight; ++i) {
      const int4 exists = (int4)(0, 1, 2, 3) < numbers_and_counts[i].y;
      total = fold(p->op, total, total_of(p, bits[i], in_quad + (uint)numbers_and_counts[i].x, exists));
    }
  }
  return total;
}

/// With several slices, `dst` gets their totals, unit by unit.
KERNEL reduce_slices(SOURCE src, TARGET dst, ReductionParams p) {
  SPECIALIZE
  local Total totals[GROUP];
  int group = get_group_id(0);
  const int slice = peel(&group, p.slices);
  const int2 place = team_place(&p, group);
  const Total own = place.x < p.units ? fold_slice(&p, src, place.x, slice, place.y) : nothing(p.op);
  const Total total = team_total(&p, place.y, own, totals);
  if (place.x >= p.units || place.y != 0) return;
  if (p.slices.divisor > 1) {
    ((global Total*)dst)[place.x * p.slices.divisor + slice] = total;
  } else {
    finish(&p, dst, place.x, total);
  }
}

KERNEL reduce_join(global const Total* restrict slices, TARGET dst, ReductionParams p) {
  SPECIALIZE
  local Total totals[GROUP];
  const int2 place = team_place(&p, get_group_id(0));
  Total own = nothing(p.op);
  for (uint slice = place.y; place.x < p.units && slice < p.slices.divisor; slice += p.lanes.divisor)
    own = fold(p.op, own, slices[place.x * p.slices.divisor + slice]);
  const Total total = team_total(&p, place.y, own, totals);
  if (place.x < p.units && place.y == 0) finish(&p, dst, place.x, total);
}
