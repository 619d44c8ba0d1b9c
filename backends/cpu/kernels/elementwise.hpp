#pragma once

#include "core/dtype.hpp"

namespace layercheck::cpu {

/// In the order of ElementwiseOp.
enum class BinaryOp : uint8_t { add, sub, mul, div, min, max, pow };

struct BinaryInput {
  const std::byte* data;
  int64_t row_stride;
  bool repeats;  ///< One value stands for a whole row.
};

/// `dst` may be one of the inputs. Strides are in elements.
struct BinaryBlock {
  DType dtype;  ///< Of all three: a float type, and f32 for `pow`.
  BinaryInput a;
  BinaryInput b;
  std::byte* dst;
  int64_t dst_stride;
  int64_t rows;
  int64_t columns;
};

struct ElementwiseFamily {
  void (*combine)(const BinaryBlock&, BinaryOp);
};

}  // namespace layercheck::cpu
