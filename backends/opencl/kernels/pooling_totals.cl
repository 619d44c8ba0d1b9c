// What the pooling kernels share. With LONG_SUMS, a window holds more integers than floats sum exactly.
#include "access.cl"
#include "image_params.h"

#if LONG_SUMS
typedef long4 Total;

INLINE Total nothing(const PoolingParams* p) {
  return 0;
}
INLINE Total total_of(Access from, uint4 bits) {
  return convert_long4(decode_integers(from, bits));
}
INLINE Total fold(const PoolingParams* p, Total a, Total b) {
  return a + b;
}
#else
typedef float4 Total;

INLINE Total nothing(const PoolingParams* p) {
  return p->is_max ? -INFINITY : 0.0f;
}
INLINE Total total_of(Access from, uint4 bits) {
  return decode(from, bits);
}
/// fmax would skip NaN.
INLINE float larger(float a, float b) {
#if PTX
  __asm__("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return (a > b) | (a != a) ? a : b;
#endif
}
INLINE Total fold(const PoolingParams* p, Total a, Total b) {
  return p->is_max ? (Total)(larger(a.x, b.x), larger(a.y, b.y), larger(a.z, b.z), larger(a.w, b.w)) : a + b;
}
#endif

/// How many taps of an output's window lie before a position.
INLINE int taps_before(PoolingSide side, int output, int position) {
  const int distance = max(position - (output * side.stride - side.pad), 0);
  return min(quotient(distance + (int)side.dilation.divisor - 1, side.dilation), side.taps);
}

INLINE float counted_taps(PoolingSide side, int output) {
  return taps_before(side, output, side.counted_end) - taps_before(side, output, side.counted_first);
}
