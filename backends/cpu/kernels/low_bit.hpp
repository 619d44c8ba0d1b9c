#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

/// fp8 and 8-bit integers are read in runs of this many, as if those were blocks.
constexpr int kByteRun = 16;
constexpr int kMostDottedRows = 4;

/// Rows of whole blocks, or of whole runs of bytes.
struct LowBitRows {
  const std::byte* data;
  DType dtype;
  int64_t row_bytes;  ///< From one row to the next.
  int64_t rows;
  int64_t blocks;                 ///< In a row.
  const float* scales = nullptr;  ///< These two are for bytes only, which need a scale for each row.
  int32_t zero_point = 0;
};

/// dst[i][j] = clamp(left[i] . (row j of the weights) + bias[j]), on floats.
struct LowBitDots {
  const std::byte* const* left;
  int left_rows;  ///< At most kMostDottedRows.
  float* dst;
  int64_t dst_stride;
  const float* bias;
  const Bounds* bounds;  ///< May be null.
};

struct LowBitFamily {
  /// Writes whole blocks, also the last of a row.
  void (*decode_blocks)(const LowBitRows&, float* to, int64_t to_stride);
  void (*multiply)(const LowBitRows& weights, const LowBitDots&);
};

}  // namespace layercheck::cpu
