// The arithmetic of weighted sums: f32, or with INTEGER exact sums of steps from the zero points. Those have 32 bits,
// or 64 with WIDE.
#include "access.cl"

#if WIDE
typedef long Sum;
typedef long4 Sum4;
#define decode_terms(from, bits) convert_long4(decode_integers(from, bits))
#define real_sums(sums, scales) (convert_float4(sums) * (scales))
#elif INTEGER
typedef uint Sum;  // Unsigned, so that a partial sum may wrap around.
typedef uint2 Sum2;
typedef uint4 Sum4;
typedef uint16 Sum16;
#define as_sum as_uint
#define decode_terms(from, bits) as_uint4(decode_integers(from, bits))
/// What a sum of one output channel stands for.
#define real_sums(sums, scales) (convert_float4(as_int4(sums)) * (scales))
#else
typedef float Sum;
typedef float2 Sum2;
typedef float4 Sum4;
typedef float16 Sum16;
#define as_sum as_float
#define decode_terms decode
#define real_sums(sums, scales) (sums)
#endif

/// Compilers fuse this where the device can; fma() would be emulated where it cannot.
#define multiply_add(a, b, sum) ((a) * (b) + (sum))
