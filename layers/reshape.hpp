#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// The same elements in logical order, under another shape. As in ONNX, a 0 in `to` keeps that axis of `shape`, and one
/// -1 stands for the rest.
struct Reshape final : LayerOf<Reshape> {
  Shape shape;
  Shape to;

  /// Throws FieldError.
  Shape output_shape() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType /*dtype*/, uint64_t /*seed*/) override { output_shape(); }
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
