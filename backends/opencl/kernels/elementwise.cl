// dst = function(a op b) between any strides and types. Each work-item has QUADS loads of either input in flight.
#include "access.cl"
#include "activation.cl"
#include "joint_walk.cl"

/// In the order of ElementwiseOp.
enum { kOpAdd, kOpSub, kOpMul, kOpDiv, kOpMin, kOpMax, kOpPow };

#if REFINED
INLINE
#else
OUTLINE
#endif
float4 raise(float4 base, float4 exponent) {
  return pow(base, exponent);
}

/// fmin and fmax would skip NaN.
INLINE float4 apply_op(int op, float4 a, float4 b) {
  switch (op) {
    case kOpAdd:
      return a + b;
    case kOpSub:
      return a - b;
    case kOpMul:
      return a * b;
    case kOpDiv:
      return a / b;
    case kOpMin:
      return select(b, a, (a < b) | (a != a));
    case kOpMax:
      return select(b, a, (a > b) | (a != a));
    default:
      return raise(a, b);
  }
}

/// A value that repeats along the row is fetched once.
INLINE uint4 fetch_operand(Access from, SOURCE data, int at, int step, int count) {
  if (from.aligned || step != 0) return fetch(from, data, at, step, count);
  return fetch(from, data, at, 0, min(count, 1)).xxxx;
}

KERNEL elementwise(SOURCE a, SOURCE b, TARGET dst, ElementwiseParams p) {
  SPECIALIZE
  uint4 a_bits[QUADS];
  uint4 b_bits[QUADS];
  int2 places[QUADS];
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const uint index = ((uint)get_group_id(0) * QUADS + i) * GROUP + ITEM;
    const int4 at = joint_walk_to(&p.walk, min(index, (uint)p.count - 1), 4);
    const int count = index < (uint)p.count ? at.w : 0;
    places[i] = (int2)(at.x, count);
    a_bits[i] = fetch_operand(p.a, a, at.y, p.walk.stride[0][1], count);
    b_bits[i] = fetch_operand(p.b, b, at.z, p.walk.stride[0][2], count);
  }
  UNROLL for (int i = 0; i < QUADS; ++i) {
    if (places[i].y == 0) continue;
    const float4 result = apply_op(p.op, scaled(p.a, decode(p.a, a_bits[i])), scaled(p.b, decode(p.b, b_bits[i])));
    store(p.dst, dst, places[i].x, p.walk.stride[0][0], places[i].y, activate(p.function, result));
  }
}
