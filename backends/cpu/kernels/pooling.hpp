#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

enum class PoolingFold : uint8_t {
  max,
  mean,
  deep_mean,  ///< Of more bytes than f32 sums exactly.
};

/// What the lanes of a vector hold.
enum class PoolingLanes : uint8_t {
  channels,           ///< Which are dense in both tensors.
  channels_by_lines,  ///< The same, with the rows of the windows folded first. The fold is not `deep_mean`.
  columns,  ///< Neighbouring outputs of a row. Rows are dense in both tensors, and the fold is not `deep_mean`.
  taps,     ///< Of one window, which are dense along a row.
  single,   ///< One value, for what suits none of those.
};

/// The rows of a block for PoolingLanes::columns.
constexpr int64_t kMostPoolingLines = 128;

/// One side of a block of outputs.
struct PoolingSide {
  WindowSide window;
  int64_t taps;
  int64_t counted_first;  ///< Taps from this position to before the next one count in a mean's divisor.
  int64_t counted_end;
  int64_t outputs;
  int64_t dst_stride;
};

/// Part of one image. Results are floats, which for integers count steps from the zero point.
struct PoolingBlock {
  const void* src;
  DType dtype;
  int32_t zero_point;
  float* dst;
  PoolingSide y;
  PoolingSide x;
  int64_t channels;
  int64_t src_channel_stride;
  int64_t dst_channel_stride;
  /// For PoolingLanes::columns, a line holds what the windows of a row of outputs span, and two vectors beyond. There
  /// is room for one more than their count. `channels_by_lines` has one, which holds at least a window's width.
  float* lines;
  int64_t line_stride;
  int64_t line_count;
};

/// For `columns` and `channels_by_lines`.
struct PoolingLineFamily {
  void (*pool)(const PoolingBlock&, PoolingFold, PoolingLanes);
};

/// For the others.
struct PoolingFamily {
  void (*pool)(const PoolingBlock&, PoolingFold, PoolingLanes);
};

}  // namespace layercheck::cpu
