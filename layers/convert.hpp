#pragma once

#include "layers/copying.hpp"

namespace layercheck {

/// The same real values in another format. `types` gives the two sides, and `quant` their scales.
struct Convert final : LayerOf<Convert>, Copying {
  Shape shape;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::function<double(int64_t)> own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const override;
};

}  // namespace layercheck
