#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// dst = x / sqrt(mean(x^2) + epsilon) * scale, for each row of x = src + residual. A row runs from `axis` to the last.
struct RmsNorm final : LayerOf<RmsNorm> {
  Shape shape;
  int64_t axis = -1;
  float epsilon = 1e-5F;
  bool residual = false;

  /// `axis` counted from the front.
  int64_t axis_index() const;
  Shape row_shape() const { return {shape.begin() + axis_index(), shape.end()}; }
  int64_t row_length() const { return element_count(row_shape()); }
  int64_t rows() const { return element_count(shape) / row_length(); }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  /// `src`, `residual`, `scale`, `dst` and `sum`; the second and the last only with `residual`.
  std::vector<Operand> operands(DType dtype) const override;
  Words optional_inputs() const override { return {"residual"}; }
  bool can_run_in_place() const override { return true; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::map<std::string, int64_t> derived_sizes() const override;
};

}  // namespace layercheck
