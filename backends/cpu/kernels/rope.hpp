#pragma once

#include "backends/cpu/kernels/float_rows.hpp"

namespace layercheck::cpu {

/// Strides are in elements.
struct RopeTensor {
  FloatRows first;
  int64_t head_stride;
  int64_t row_stride;
};

/// The same rows of some heads. `dst` has the type of `src`, and may be `src`.
struct RopeJob {
  RopeTensor src;
  RopeTensor dst;
  int64_t heads;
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
