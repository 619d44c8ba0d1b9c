#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// An input whose quantization differs from the output's is requantized with saturation; the rest are copied bit for
/// bit.
struct Concatenate final : LayerOf<Concatenate> {
  static constexpr int64_t kMaxInputs = 1024;

  std::vector<Shape> shapes;  ///< Always set once resolved.
  int64_t axis = 0;
  Shape shape;
  int64_t count = 0;

  /// `axis` counted from the front.
  int64_t axis_index() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;

 private:
  void draw_shapes(uint64_t seed);
};

}  // namespace layercheck
