#pragma once

#include "layers/copying.hpp"

namespace layercheck {

enum class PadMode : uint8_t { constant, reflect, edge, wrap };

/// ONNX's Pad. Negative pads crop first, and the borders repeat what is left.
struct Pad final : LayerOf<Pad>, Copying {
  Shape shape;
  Shape pads;  ///< Before each axis, then after each.
  PadMode mode = PadMode::constant;
  float constant_value = 0;
  Shape axes;

  /// Along one axis, `count` indices of `src` from `first` on lie in `dst` from `place` on.
  struct Kept {
    int64_t first;
    int64_t count;
    int64_t place;
  };
  Kept kept(int64_t axis) const;
  /// Before and after.
  Pair pads_of(int64_t axis) const;
  /// `constant_value` as the bytes of one element of `dst`, for a kernel.
  std::array<std::byte, 4> stored_constant(const TensorDesc& dst) const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
