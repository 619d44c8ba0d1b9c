#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// torchvision's ROI align. A row of `rois` is (batch index, x1, y1, x2, y2): f32 for f32 and bf16 data, f16 for f16,
/// and for 8-bit data uint16 at scale 0.125 with the batch index raw. Boxes are validated before a kernel sees them.
struct RoiAlign final : LayerOf<RoiAlign> {
  Shape shape;
  int64_t boxes = -1;
  Pair pooled{};
  float spatial_scale = 1;
  int64_t sampling_ratio = 0;
  bool aligned = false;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::vector<double> generate(const Operand& rois, uint64_t seed) const override;
  void check(const Operand& rois, const Tensor& data) const override;
  Words axis_nouns() const override { return {"box", "channel", "row", "column"}; }
};

}  // namespace layercheck
