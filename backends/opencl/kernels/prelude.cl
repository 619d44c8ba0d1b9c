// What every kernel needs. The host defines:
//   GROUP       the work-group size
//   SPECIALIZE  statements that overwrite members of the parameters `p` with the values that they have anyway, which
//               lets the compiler fold them; empty if GENERAL
//   GENERAL     0 or 1: whether one program serves every type and layout, as on CPUs and for most small cases
//   REFINED     0 or 1: whether SPECIALIZE covers everything that speed depends on
//   GPU, PTX    0 or 1: whether private arrays must live in registers, and whether inline PTX may be used
//   HALVES, SUB_GROUPS  0 or 1: whether those extensions may be used
#include "params.h"

#if HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

#ifdef LIMITS_REGISTERS  // NVIDIA's compiler ignores such a limit on a kernel with a required size.
#define KERNEL kernel void
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#endif
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#if GPU
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("nounroll")
#endif
#if GENERAL
#define BULKY OUTLINE
#else
#define BULKY INLINE
#endif

#define EACH(i, count) UNROLL for (int i = 0; i < (count); ++i)

// CPU drivers take far longer to compile a kernel with barriers.
#if GROUP == 1
#define ITEM 0u
#define SYNC_GROUP
#else
#define ITEM ((uint)get_local_id(0) % GROUP)
#define SYNC_GROUP barrier(CLK_LOCAL_MEM_FENCE)
#endif

// Starts a line of PTX that only Hopper has. The compiler sees a comment, and Programs turns it into code afterwards.
#define HOPPER "//sm_90a "

#ifdef IN_PLACE
#define SOURCE global const uchar*
#define TARGET global uchar*
#else
#define SOURCE global const uchar* restrict
#define TARGET global uchar* restrict
#endif

/// Returns the remainder and leaves the quotient in `index`.
INLINE int peel(int* index, Divider by) {
  const uint whole = *index;
  const uint quotient = (mul_hi(whole, by.multiplier) + whole) >> by.shift;
  *index = quotient;
  return whole - quotient * by.divisor;
}

INLINE int quotient(int index, Divider by) {
  peel(&index, by);
  return index;
}

/// The positions in `src` and `dst`.
INLINE int2 walk_to(const Walk* walk, int index) {
  int2 at = 0;
  UNROLL for (int axis = 0; axis < kWalkAxes; ++axis) {
    if (axis >= walk->rank) continue;
    const int coordinate = axis + 1 == walk->rank ? index : peel(&index, walk->extent[axis]);
    at += coordinate * (int2)(walk->src_stride[axis], walk->dst_stride[axis]);
  }
  return at;
}

INLINE int pixel_at(ImageStrides strides, int image, int channel, int y, int x) {
  return image * strides.image + channel * strides.channel + y * strides.y + x * strides.x;
}

INLINE bool within(int coordinate, int extent) {
  return (uint)coordinate < (uint)extent;
}
