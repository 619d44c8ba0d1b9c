#pragma once

#include "backends/opencl/product.hpp"

namespace layercheck::opencl {

/// The macros of product_low_bit.cl.
struct LowBitTile {
  int64_t rows;
  int64_t strips;
  int64_t across;
  int64_t deep;
  int64_t stages;

  explicit LowBitTile(const Shape& numbers)
      : rows(numbers[0]), strips(numbers[1]), across(numbers[2]), deep(numbers[3]), stages(numbers[4]) {}
  int64_t group() const { return 32 * across * deep; }
  int64_t columns() const { return 16 * strips * across; }
  int64_t stage_bytes(const LowBitFormat& format) const {
    return strips * across * deep * format.unit_bytes() + rows * (2 * deep * kLowBitUnit + 16);
  }
};

/// Whether the tensor cores can multiply the problem's first input by its second, which is in blocks.
bool suits_low_bit_engine(const Target& target, const Problem& problem);
ProductChoice choose_low_bit_product(const Target& target, const ProductSize& size, const LowBitFormat& format);

}  // namespace layercheck::opencl
