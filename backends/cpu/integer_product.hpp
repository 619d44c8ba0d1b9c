#pragma once

#include <span>

#include "backends/cpu/cpu_kernel.hpp"
#include "backends/cpu/kernels/byte_tiles.hpp"
#include "backends/cpu/view.hpp"

namespace layercheck::cpu {

/// The exact product of a problem's first two inputs, which have 8 bits. Packs rows and multiplies them, a block that
/// stays in the cache at a time.
class IntegerProduct {
 public:
  IntegerProduct() = default;
  /// Each sum has `segments` runs of `length` products.
  IntegerProduct(const Isa& isa, const Problem& problem, int64_t segments, int64_t length);

  /// Of packed columns, which come in whole vectors.
  int64_t column_bytes() const { return tiles_->column_bytes(depth_); }
  /// `matrix` is [depth, columns], and one of its axes is dense.
  void pack_columns(const View& matrix, PackedBytes to) const;
  /// The packed columns from `first` on, which is a multiple of panel_width.
  PackedBytes columns_from(PackedBytes packed, int64_t first) const {
    return {packed.data + first * column_bytes(), packed.terms + first};
  }

  /// Reserves what `multiply` needs for this many rows.
  void plan(ScratchPlan& scratch, int64_t rows);
  /// `block` holds all but the rows. `segment_offsets` are bytes from a row's pointer, and may be null for one segment.
  void multiply(std::span<const std::byte* const> rows, const int64_t* segment_offsets, IntegerBlock block,
                std::byte* scratch) const;

 private:
  const ByteTileFamily* tiles_ = nullptr;
  ByteDepth depth_{};
  int64_t segments_ = 1;
  int64_t block_rows_ = 0;
  int64_t rows_at_ = 0;
  int64_t terms_at_ = 0;
};

}  // namespace layercheck::cpu
