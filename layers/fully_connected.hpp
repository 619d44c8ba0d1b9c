#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// dst[rows, out_features] = activation(src[rows, in_features] * weights^T + bias). The axes of `src` after the first
/// flatten in logical order, whatever its layout.
struct FullyConnected final : LayerOf<FullyConnected> {
  Shape shape;
  int64_t out_features = 0;
  bool bias = true;
  ActivationFunction activation;

  int64_t rows() const { return shape.size() == 1 ? 1 : shape[0]; }
  int64_t in_features() const { return element_count(std::span(shape).subspan(shape.size() == 1 ? 0 : 1)); }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  /// A `src` of rank 1 gives a `dst` of rank 1.
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words optional_inputs() const override { return {"bias"}; }
  std::map<std::string, int64_t> derived_sizes() const override;
  std::vector<Misreading> misreadings() const override;
  double flops() const override;
};

}  // namespace layercheck
