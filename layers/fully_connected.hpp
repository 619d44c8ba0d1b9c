#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// dst[rows, out_features] = activation(src[rows, in_features] * weights^T + bias). The axes of `src` after the first
/// flatten in logical order, whatever its layout. With `keep_dims`, all but the last are rows instead.
struct FullyConnected final : LayerOf<FullyConnected> {
  Shape shape;
  int64_t out_features = 0;
  bool bias = true;
  ActivationFunction activation;
  bool keep_dims = false;

  /// How many axes of `src` make up the rows.
  std::size_t row_axes() const { return keep_dims || shape.size() == 1 ? shape.size() - 1 : 1; }
  int64_t rows() const { return element_count(std::span(shape).first(row_axes())); }
  int64_t in_features() const { return element_count(std::span(shape).subspan(row_axes())); }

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
