#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

enum class ElementwiseOp : uint8_t { add, sub, mul, div, min, max, pow };

/// dst = activation(a op b). The two shapes broadcast against each other as in NumPy.
struct Elementwise final : LayerOf<Elementwise> {
  std::vector<Shape> shapes;  ///< Of `a` and `b`.
  ElementwiseOp op = ElementwiseOp::add;
  ActivationFunction activation;

  Shape output_shape() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  bool can_run_in_place() const override { return output_shape() == shapes.front(); }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::function<double(int64_t)> own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const override;
};

}  // namespace layercheck
