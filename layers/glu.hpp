#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// dst = activation(gate) * up
struct Glu final : LayerOf<Glu> {
  Shape shape;
  ActivationFunction activation{ActivationKind::swish, 1};

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  std::vector<Operand> operands(DType dtype) const override;
  bool can_run_in_place() const override { return true; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
