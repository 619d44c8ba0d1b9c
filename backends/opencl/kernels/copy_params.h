// The arguments of the kernels that move elements.
// NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_COPY_PARAMS_H
#define LAYERCHECK_OPENCL_COPY_PARAMS_H
#include "params.h"

typedef struct {
  Access src;
  Access dst;
  Function function;
  int keeps_bits;
  int width;  ///< Elements per index: 1 or 4.
  int count;
  Divider row;  ///< Indices along the innermost axis.
  int src_step;
  int dst_step;
  int src_length;  ///< `dst` gets zeros past this many elements of a row.
  Walk rows;
} MapParams;

/// An axis of `dst`, and how far a step along it goes in each tensor.
typedef struct {
  Divider extent;
  int src_stride;
  int dst_stride;
  int indices_stride;
  int scales_stride;
} LookupAxis;

/// Axes are innermost first, and the first counts in units of `width` elements.
typedef struct {
  Access src;
  Access dst;
  int keeps_bits;
  int width;
  int count;
  int row_length;
  int has_indices;
  int indices_offset;
  int entries;
  int entry_src_stride;
  int entry_scales_stride;
  int has_scales;
  int rank;
  LookupAxis axes[kWalkAxes];
} LookupParams;

/// In the order of PadMode.
enum { kPadConstant, kPadReflect, kPadEdge, kPadWrap };

/// An axis of `dst`, along which `kept` elements of `src` lie from `place` on.
typedef struct {
  Divider extent;
  int src_stride;
  int dst_stride;
  int place;
  int kept;
} PadAxis;

/// Axes are innermost first, and the first counts in quads.
typedef struct {
  Access src;
  Access dst;
  int keeps_bits;
  int mode;
  unsigned constant_bits;
  int count;
  int row_length;
  int rank;
  PadAxis axes[kWalkAxes];
} PadParams;

/// A plane is [height, width]; `src` is contiguous along the height and `dst` along the width.
typedef struct {
  Access src;
  Access dst;
  Function function;
  int keeps_bits;
  int height;
  int width;
  int src_width;  ///< `dst` gets zeros past this.
  int src_pitch;
  int dst_pitch;
  Divider tiles_across;
  Divider tiles_down;
  Walk planes;
} TransposeParams;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
