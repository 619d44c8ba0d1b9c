#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

enum class Algorithm : uint8_t { automatic, gemm, winograd };

/// What a convolution and its transpose both have.
struct ConvolutionFields {
  Shape shape;
  int64_t out_channels = 0;
  Pair kernel{};
  Pair stride{1, 1};
  Sides pad{};
  Pair dilation{1, 1};
  int64_t groups = 1;
  bool bias = true;
  ActivationFunction activation;

  /// From the first tap to the last.
  int64_t span(std::size_t side) const { return (kernel[side] - 1) * dilation[side] + 1; }

 protected:
  std::vector<Field> shared_fields();
  /// Throws FieldError.
  void check_channels() const;
  /// Leaves the channels in one group, in a few, or each in its own.
  void draw_groups(Dice& dice);
};

/// Cross-correlation. `weights` is [out_channels, C / groups, kernel height, kernel width].
struct Convolution final : LayerOf<Convolution>, ConvolutionFields {
  Algorithm algorithm = Algorithm::automatic;
  Pair tile{};  ///< Zeros leave the choice to the kernel.

  /// Height and width of `dst`.
  Pair output_size() const;
  /// Why Winograd cannot compute this convolution; empty if it can.
  std::string winograd_obstacle(DType dtype) const;
  /// By `algorithm`, or by naming a `tile`.
  bool forces_winograd() const { return algorithm == Algorithm::winograd || tile != Pair{}; }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words optional_inputs() const override { return {"bias"}; }
  double flops_given(const Declarations& declared) const override;
  std::vector<Pair> possible_tiles(DType dtype) const override;
  Declarations implied_declarations() const override;
  std::vector<Misreading> misreadings() const override;
  double flops() const override;
  std::string impossible_reason(DType dtype) const override;
};

}  // namespace layercheck
