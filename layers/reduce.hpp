#pragma once

#include "layers/layer.hpp"

namespace layercheck {

enum class ReduceOp : uint8_t { sum, mean, max, min, argmax };

/// Folds some axes away. An output's terms are numbered in row-major order, and `argmax` gives the number of the first
/// largest one, or of the first NaN.
struct Reduce final : LayerOf<Reduce> {
  Shape shape;
  Shape axes;  ///< Once resolved, ascending and counted from the front.
  ReduceOp op = ReduceOp::sum;
  bool keep_dims = true;

  bool reduces(int64_t axis) const;
  bool adds() const { return op == ReduceOp::sum || op == ReduceOp::mean; }
  /// Of each output.
  int64_t terms() const;
  /// With one element if no axis is left.
  Shape output_shape() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  double reference_work() const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::map<std::string, int64_t> derived_sizes() const override { return {{"terms", terms()}}; }
  std::function<double(int64_t)> own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const override;
};

}  // namespace layercheck
