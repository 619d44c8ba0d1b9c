#pragma once

#include "backends/cpu/kernels/float_rows.hpp"

namespace layercheck::cpu {

/// Rows of one head. `dst` has the type of `src`, and may be `src`.
struct RopeJob {
  FloatRows src;
  int64_t src_stride;  ///< In elements, as are the others.
  FloatRows dst;
  int64_t dst_stride;
  int64_t rows;
  int64_t length;
  int64_t pairs;
  bool interleaved;
  const float* cosines;  ///< As in RopeTables.
  const float* sines;
  const int64_t* table_offsets;  ///< Of each row.
};

struct RopeFamily {
  void (*turn)(const RopeJob&);
};

}  // namespace layercheck::cpu
