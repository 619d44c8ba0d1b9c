#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// Axis i of `dst` is axis order[i] of `src`. Copies bit for bit, unless `dst` is given another quantization.
struct Permute final : LayerOf<Permute> {
  Shape shape;
  Shape order;  ///< Counted from the front once resolved.

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
