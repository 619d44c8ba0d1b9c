#pragma once

// What several families of kernels take. Like all that crosses between planning code and hot loops, it is plain data:
// an inline function used on both sides could be linked from the wider copy.

#include <cstddef>
#include <cstdint>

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

struct Bounds {
  float lowest;
  float highest;
};

/// Products step through their operands in words: one float, or the two halves or four bytes of one multiply-add.
constexpr int64_t kWordBytes = 4;

constexpr int64_t kLineBytes = 64;
constexpr int kLineFloats = 16;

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

}  // namespace layercheck::cpu
