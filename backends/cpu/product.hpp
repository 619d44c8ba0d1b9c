#pragma once

// Cache blocking of a matrix product, around the register tiles.

#include <span>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/kernels/half_tiles.hpp"
#include "backends/cpu/view.hpp"
#include "layers/problem.hpp"

namespace layercheck::cpu {

/// With kChunkWords each, this many rows stay in L2 beside two panels.
constexpr int64_t kBlockRows = 144;
/// The most rows of one product, however short they are.
constexpr int64_t kMaxBlockRows = 1920;
/// Of one thread's copy of its input.
constexpr int64_t kMaxStagingBytes = int64_t{4} << 20;
constexpr int64_t kChunkWords = 512;
/// The most segments of one chunk.
constexpr int64_t kChunkSegments = 64;

/// The most rows of a product if each takes this much workspace.
inline int64_t rows_that_fit(int64_t row_bytes) {
  return std::clamp<int64_t>(kMaxStagingBytes / std::max<int64_t>(row_bytes, 1), 1, kBlockRows);
}

/// The rows of a left operand.
class RowPointers {
 public:
  RowPointers() {}  // Unlike the default one, it never clears the array.
  /// One per position of the first axis.
  explicit RowPointers(const View& view) { add(view.data(), view.extents[0], view.strides[0] * size_of(view.dtype)); }

  void add(const std::byte* first, int64_t count, int64_t stride_bytes) {
    const std::byte** row = &rows_[count_];
    count_ += count;
    for (int64_t i = 0; i < count; ++i) row[i] = first + i * stride_bytes;
  }
  std::span<const std::byte* const> span() const { return {rows_.data(), count_}; }

 private:
  std::array<const std::byte*, kMaxBlockRows> rows_;
  std::size_t count_ = 0;
};

inline int64_t panel_width(const Isa& isa) {
  return int64_t{isa.lanes} * isa.float_tiles.vectors;
}

/// A stretch of a product's depth that is summed in registers: some words of one segment, or several whole segments.
struct Chunk {
  Range segments;
  Range words;
  Range depth;  ///< In words from the start of the first segment.
};

/// What a product sums over: `segments` runs of `words` each. Its chunks fix the order of additions, so they depend on
/// nothing else.
struct Depth {
  int64_t segments = 1;
  int64_t words = 0;

  int64_t total() const { return segments * words; }
  int64_t chunks() const;
  Chunk chunk(int64_t index) const;
};

/// One chunk of up to panel_width columns of the right operand, readable to whole vectors.
struct Panel {
  const std::byte* data;
  int64_t stride;  ///< Bytes per word of depth: its columns, in whole vectors.
  DType dtype;
  const std::byte* next;  ///< What is worth prefetching meanwhile; may be null.
};

/// dst = clamp(alpha * left * right + addend).
struct Product {
  std::span<const std::byte* const> rows;  ///< Of the left operand.
  const int64_t* segment_offsets;          ///< Bytes from a row's pointer; may be null for one segment.
  Depth depth;
  Range columns;  ///< Of the right operand. The first is a multiple of panel_width.
  void* dst;      ///< At the first of those columns, as is `addend`.
  int64_t dst_stride;
  const void* addend = nullptr;
  int64_t addend_stride = 0;
  bool panels_share_addend = false;  ///< It is one panel wide.
  float alpha = 1;
  const Bounds* bounds = nullptr;
  bool has_adjacent_panels = false;       ///< Those of a chunk are all there, each behind the one before.
  const HalfTiles* half_tiles = nullptr;  ///< If both operands have 16 bits.
  std::byte* scratch = nullptr;           ///< Of `product_scratch_bytes`.
};

/// Null unless both factors of the problem have a 16-bit type that the instruction set multiplies as it is, and padding
/// runs of `values` for that costs no more than it gains.
const HalfTiles* half_tiles_for(const Isa& isa, const Problem& problem, int64_t values);
/// Null where there are none.
const HalfTiles* half_tiles_of(const Isa& isa, DType dtype);
int64_t product_scratch_bytes(const HalfTiles* half_tiles, int64_t rows, const Depth& depth);

using PanelSource = FunctionRef<Panel(const Chunk&, Range columns)>;

/// Calls `finished` with each panel's columns as soon as they are complete.
void multiply(const Isa& isa, const Product& product, PanelSource panel_of, FunctionRef<void(Range)> finished);

/// How threads share a product: `row_blocks` times `column_shares` tasks.
struct ProductSplit {
  int64_t row_blocks;
  int64_t column_shares;
};
/// Of `products` independent ones, with at most `most_rows` in a block.
ProductSplit split_product(const Isa& isa, int threads, int64_t products, Pair rows_and_columns, int64_t most_rows);

/// Of one core with two multiply-add pipes.
inline double product_cycles(const Isa& isa, double flops) {
  return flops / (4 * isa.lanes);
}
/// A few rows wait on the other operand's memory, for about as long as eight would compute.
inline double product_cycles(const Isa& isa, int64_t rows, double flops) {
  return product_cycles(isa, flops * std::max(1.0, 8.0 / static_cast<double>(rows)));
}

}  // namespace layercheck::cpu
