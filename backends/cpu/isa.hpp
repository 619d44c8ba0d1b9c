#pragma once

// The boundary between planning code, compiled for the baseline processor, and hot loops, compiled once per
// instruction set. Only plain data crosses it: an inline function used on both sides could be linked from the wider
// copy.

#include <cstddef>
#include <cstdint>

#include "core/dtype.hpp"
#include "layers/activation_function.hpp"

namespace layercheck::cpu {

/// Two matrices of one size. Strides are between rows, in elements.
struct Planes {
  const void* from;
  int64_t from_stride;
  void* to;
  int64_t to_stride;
  int64_t rows;  ///< Of `from`, as are the columns.
  int64_t columns;
};

/// to = round((from - from_zero) * scale) + to_zero, saturated. Float types are not rounded to integers.
struct Rescale {
  float scale = 1;
  int32_t from_zero = 0;
  int32_t to_zero = 0;
};

struct Bounds {
  float lowest;
  float highest;
};

constexpr int kMaxTileRows = 8;
/// Products step through their operands in words: one float, or the two or four integers of one multiply-add.
constexpr int64_t kWordBytes = 4;

constexpr int64_t kLineBytes = 64;
constexpr int kLineFloats = 16;
/// How far tiles prefetch along their panel. That much must be mapped after it, or each prefetch walks the page table.
constexpr int64_t kPanelAhead = 2048;

/// `count` register tiles of a matrix product, one below the other: dst = clamp(alpha * left * panel + addend).
/// Integers neither scale nor clamp.
struct Tile {
  int64_t count;
  const std::byte* const* rows;  ///< Row i of the left operand is `segments` runs of `words`, at rows[i] + offsets[s].
  const int64_t* offsets;
  int64_t segments;
  int64_t words;
  const std::byte* panel;     ///< As many whole vectors for each word of depth as `columns` need.
  const std::byte* prefetch;  ///< Fetched into L2 along the way, `prefetch_step` bytes for every four words of depth.
  int64_t prefetch_step;
  const void* addend;  ///< May be `dst`.
  int64_t addend_stride;
  void* dst;
  int64_t dst_stride;
  int64_t columns;
  float alpha;
  const Bounds* bounds;  ///< May be null.
  int32_t panel_zero;    ///< The weights' zero point, where 8-bit operands still carry it.
};

/// The tiles of one width.
struct TileKernels {
  int most_rows;
  void (*by_rows[kMaxTileRows])(const Tile&);  ///< From one row on.
};

/// `alpha` times a few rows.
struct ThinOperand {
  const float* data;
  int64_t row_stride;
  int64_t depth_stride;
  int64_t rows;
  float alpha;
};

/// How 8-bit operands reach the integer tiles.
enum class IntegerFormat : uint8_t {
  pairs,        ///< int16 with the zero point removed, two of depth to a word.
  split_pairs,  ///< The same, but each vector of weights holds its columns' first values, then their second ones.
  quads,        ///< int8, four of depth to a word.
};

/// Turns an integer sum into (sum + bias[column]) * scales[column], the addition exact.
struct SumScaling {
  const int32_t* bias;
  const float* scales;
  bool may_pass_32_bits;
};

/// How outputs read one side of an image: tap t of output o is at position origin + o * step + t * tap_step.
/// Positions outside [0, size) count as zeros and are not read.
struct WindowSide {
  int64_t size;
  int64_t stride;  ///< Elements between positions.
  int64_t origin;
  int64_t step;
  int64_t tap_step;
};

/// Part of a channels-last image.
struct Window {
  const void* data;
  WindowSide y;
  WindowSide x;
};

/// A block of channels-last output pixels, which get `bias` added and are clamped unless `bounds` is null.
struct OutputBlock {
  float* data;
  int64_t rows;
  int64_t columns;
  int64_t channels;
  int64_t row_stride;
  int64_t pixel_stride;
  const float* bias;
  const Bounds* bounds;
};

struct DepthwiseFilter {
  const float* weights;  ///< [height, width, stride], of which the first `channels` are used.
  int64_t height;
  int64_t width;
  int64_t stride;
  bool integer_sums;  ///< All values are whole numbers; store the sums as int32.
};

/// Transformed Winograd tiles: [points, rows * columns, channels padded to whole vectors].
struct TileGrid {
  float* data;
  int64_t rows;
  int64_t columns;
  int64_t channels;
  int64_t point_stride;
  int64_t tile_stride;
};

/// The transforms of one pair of tile and kernel.
struct WinogradKernels {
  int tile[2];
  int kernel[2];
  void (*input)(const Window&, const TileGrid&);
  /// From [taps, columns] to [points, columns], in whole vectors.
  void (*filter)(const Planes&);
  void (*output)(const TileGrid&, const OutputBlock&);
};
constexpr int kWinogradVariants = 12;

/// Along one side of a box, bin i is the weighted sum of taps [starts[i], starts[i + 1]).
struct BinTaps {
  struct Tap {
    int32_t offset;  ///< In elements.
    float weight;
  };
  Tap* taps;
  int32_t* starts;
};

constexpr int64_t kMaxSoftmaxColumns = 1024;

struct Isa {
  const char* name;
  int lanes;  ///< Floats in a vector.
  int tile_rows;
  int tile_vectors;
  IntegerFormat integer_format;

  /// One of the types is f32, or both have 8 bits; or 8 bits become qs16, which only removes the zero point.
  void (*convert)(const Planes&, DType from, DType to, const Rescale&);
  void (*copy_rows)(const Planes&, int64_t element_bytes);
  void (*transpose)(const Planes&, int64_t element_bytes);
  /// On floats; may work in place, as may the softmaxes.
  void (*activate)(const Planes&, const ActivationFunction&);
  void (*softmax_rows)(const Planes&, float beta, bool log);
  /// Of at most kMaxSoftmaxColumns.
  void (*softmax_columns)(const Planes&, float beta, bool log);

  /// By the panel's type: f32; f16 or bf16, for one row only; any other for the integer format.
  const TileKernels& (*tile_kernels)(DType panel, int vectors);
  /// `to` gains left * from, on floats.
  void (*add_scaled_rows)(const Planes&, const ThinOperand& left);
  /// `to` gains left * from transposed, on floats. The rows of `left` are dense.
  void (*add_dot_products)(const Planes&, const ThinOperand& left);
  /// From int32 to f32, or on to 8 bits with the zero point `zero`.
  void (*scale_sums)(const Planes&, const SumScaling&, DType to, int32_t zero);
  void (*depthwise)(const Window&, const DepthwiseFilter&, const OutputBlock&);
  const WinogradKernels* winograd;  ///< kWinogradVariants of them.
  /// ROI align of one box, without bias or bounds.
  void (*pool_bins)(const float* image, const BinTaps& y, const BinTaps& x, const OutputBlock&);

  /// Runs independent multiply-adds on registers, and returns how many operations that was.
  double (*spin)(int64_t rounds, bool integers);
};

}  // namespace layercheck::cpu
