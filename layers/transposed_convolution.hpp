#pragma once

#include "layers/convolution.hpp"

namespace layercheck {

/// Pixel i of `src` adds to pixel i * stride + tap * dilation - pad of `dst`. `weights` is [C, out_channels / groups,
/// kernel height, kernel width].
struct TransposedConvolution final : LayerOf<TransposedConvolution>, ConvolutionFields {
  Pair output_pad{};

  /// Height and width of `dst`.
  Pair output_size() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words optional_inputs() const override { return {"bias"}; }
  double flops() const override;
  double reference_work() const override;
  std::vector<Misreading> misreadings() const override;
};

}  // namespace layercheck
