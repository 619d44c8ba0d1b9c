#pragma once

// Exact products of 8-bit matrices. Both operands are packed first, and with each of their rows and columns goes a term
// that takes the zero points out of its sums. Sums wrap around, so only the final one has to fit 32 bits.

#include "backends/cpu/kernels/tiles.hpp"

namespace layercheck::cpu {

/// The most rows of one IntegerBlock. Every tile's height divides it.
constexpr int64_t kMostIntegerRows = 240;

struct ByteFormat {
  bool is_signed;
  int32_t zero;
};

/// What each sum runs over.
struct ByteDepth {
  ByteFormat left;
  ByteFormat right;
  int64_t length;
};

/// Rows of the left operand, all in one buffer. Each is `runs` equal runs, at `offsets` from its pointer.
struct ByteRows {
  const std::byte* const* rows;
  int64_t count;
  const int64_t* offsets;
  int64_t runs;
  const std::byte* far_row;  ///< Any row of that buffer. Those well before it may be read in whole vectors.
};

/// Columns of the right operand. One of the strides is 1.
struct ByteColumns {
  const std::byte* data;
  int64_t count;
  int64_t column_stride;
  int64_t depth_stride;
};

/// Packed rows or columns, aligned to a vector. There is room for the terms of whole tiles and vectors.
struct PackedBytes {
  std::byte* data;
  int32_t* terms;
};

/// From a sum to a byte: clamp(round(sum * scales[column]), lowest, highest) + zero.
struct Requantization {
  const float* scales;  ///< Finite, and readable to whole vectors.
  int32_t lowest;
  int32_t highest;
  int32_t zero;
};

struct IntegerBlock {
  PackedBytes left;
  int64_t rows;
  PackedBytes right;  ///< kPanelAhead bytes are mapped after it.
  int64_t columns;
  /// Bytes, if there is a requantization. Otherwise int32, with room for whole vectors.
  void* dst;
  int64_t dst_stride;
  const Requantization* requantization;
};

/// Its tiles are as wide as the float ones.
struct ByteTileFamily {
  int rows;  ///< Of a tile.
  /// Packed, for whole tiles of rows and whole vectors of columns.
  int64_t (*row_bytes)(const ByteDepth&);
  int64_t (*column_bytes)(const ByteDepth&);
  void (*pack_rows)(const ByteDepth&, const ByteRows&, PackedBytes);
  /// A panel of columns lies `column_bytes` times its first column from the start.
  void (*pack_columns)(const ByteDepth&, const ByteColumns&, PackedBytes);
  void (*multiply)(const ByteDepth&, const IntegerBlock&);
  Spin spin;
};

}  // namespace layercheck::cpu
