#pragma once

#include "layers/layer.hpp"

namespace layercheck {

enum class PoolingOp : uint8_t { max, average };

/// The maximum or mean of the pixels under each window. Every window holds at least one.
struct Pooling final : LayerOf<Pooling> {
  /// One window along one side.
  struct Taps {
    int64_t first;    ///< The position of the first tap that lies in the image.
    int64_t inside;   ///< How many do.
    int64_t counted;  ///< In the divisor of a mean.
  };

  Shape shape;
  PoolingOp op = PoolingOp::max;
  Pair kernel{};
  Pair stride{1, 1};
  Sides pad{};
  Pair dilation{1, 1};
  bool ceil_mode = false;
  bool count_pad = false;

  /// From a window's first tap to its last.
  int64_t span(std::size_t side) const { return (kernel[side] - 1) * dilation[side] + 1; }
  /// Height and width of `dst`.
  Pair output_size() const;
  Taps taps(std::size_t side, int64_t output) const;
  /// The most pixels that a window can hold.
  int64_t depth() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  double reference_work() const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
