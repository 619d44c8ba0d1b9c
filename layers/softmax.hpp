#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// z = beta * (x - max); exp(z) / sum, or z - ln(sum). A row of only -inf, or with +inf or NaN, gives NaN.
struct Softmax final : LayerOf<Softmax> {
  Shape shape;
  int64_t axis = -1;
  float beta = 1;
  bool log = false;
  int64_t fraction_bits = -1;  ///< Already in the operands' quantization.

  /// `axis` counted from the front.
  int64_t axis_index() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  bool can_run_in_place() const override { return true; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
