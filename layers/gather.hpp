#pragma once

#include "layers/copying.hpp"

namespace layercheck {

/// `numpy.take`: in `dst`, the axes of `indices` stand in the place of `axis`.
struct Gather final : LayerOf<Gather>, Copying {
  Shape shape;
  Shape indices_shape;
  int64_t axis = 0;
  bool negative_indices = true;

  /// `axis` counted from the front.
  int64_t axis_index() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::vector<double> generate(const Operand& operand, uint64_t seed) const override;
  void check(const Operand& operand, const Tensor& data) const override;
  std::vector<Misreading> misreadings() const override;
};

}  // namespace layercheck
