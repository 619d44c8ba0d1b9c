#pragma once

#include <cstdint>

namespace layercheck::cpu {

/// In the order of ElementwiseOp.
enum class BinaryOp : uint8_t { add, sub, mul, div, min, max, pow };

struct BinaryInput {
  const float* data;
  int64_t row_stride;
  bool repeats;  ///< One value stands for a whole row.
};

/// `dst` may be one of the inputs.
struct BinaryBlock {
  BinaryInput a;
  BinaryInput b;
  float* dst;
  int64_t dst_stride;
  int64_t rows;
  int64_t columns;
};

struct ElementwiseFamily {
  void (*combine)(const BinaryBlock&, BinaryOp);
};

}  // namespace layercheck::cpu
