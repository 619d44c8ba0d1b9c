#pragma once

#include "layers/copying.hpp"

namespace layercheck {

/// ONNX's Slice. The lists are as given: `span` counts them from the front and clamps them.
struct Slice final : LayerOf<Slice>, Copying {
  Shape shape;
  Shape starts;
  Shape ends;
  Shape axes;
  Shape steps;

  /// Index i of `dst` is first + i * step of `src`.
  struct Span {
    int64_t first;
    int64_t step;
    int64_t count;
  };
  Span span(int64_t axis) const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
