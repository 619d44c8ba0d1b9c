#pragma once

#include "backends/opencl/product.hpp"

namespace layercheck::opencl {

/// The macros of product_strips.cl.
struct StripTile {
  int64_t rows;
  int64_t strips;
  int64_t across;
  int64_t deep;
  bool reads_ahead;

  explicit StripTile(const Shape& numbers)
      : rows(numbers[0]), strips(numbers[1]), across(numbers[2]), deep(numbers[3]), reads_ahead(numbers[4] != 0) {}
  Shape numbers() const { return {rows, strips, across, deep, reads_ahead ? 1 : 0}; }
  int64_t group() const { return 32 * across * deep; }
  int64_t columns() const { return 16 * strips * across; }
  int64_t local_bytes() const { return 4 * deep * rows * (columns() + 4); }
  /// What a work-item needs, and as many more as leave room for no further warp.
  int64_t registers(const StripFormat& format) const;
};

/// Whether product_strips.cl is the kernel for a `fully_connected`.
bool suits_strips(const Target& target, const Problem& problem, const ProductSize& size);
ProductChoice choose_strips(const Target& target, const ProductSize& size, const StripFormat& format);

}  // namespace layercheck::opencl
