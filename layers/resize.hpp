#pragma once

#include "layers/layer.hpp"

namespace layercheck {

enum class ResizeMode : uint8_t { nearest, bilinear };

/// Where output i lies along a side of `in` pixels that becomes `out`.
enum class ResizeCoordinates : uint8_t {
  half_pixel,     ///< (i + 0.5) in / out - 0.5
  align_corners,  ///< i (in - 1) / (out - 1), or 0 for a lone output
  asymmetric,     ///< i in / out. `nearest` rounds this one down.
};

/// Gives images another height and width. Coordinates are clamped to the image.
struct Resize final : LayerOf<Resize> {
  /// Beyond this, f32 cannot tell neighbouring pixels apart.
  static constexpr int64_t kLongestSide = 1 << 24;

  Shape shape;
  Pair size{};
  ResizeMode mode = ResizeMode::nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::half_pixel;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
