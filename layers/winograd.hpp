#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// The output tiles that exist for a kernel, smallest first.
std::vector<Pair> winograd_tiles(const Pair& kernel);
/// Why `tile` does not go with `kernel`; empty if it does. A tile of zeros stands for any.
std::string winograd_tile_obstacle(const Pair& kernel, const Pair& tile);

/// How tiles cover an output image.
struct WinogradTiling {
  Pair kernel;
  Pair tile;
  Pair output;

  /// The input patch of one tile.
  Pair patch() const { return {tile[0] + kernel[0] - 1, tile[1] + kernel[1] - 1}; }
  /// Tiles down and across.
  Pair grid() const { return {ceil_div(output[0], tile[0]), ceil_div(output[1], tile[1])}; }
  int64_t points() const { return patch()[0] * patch()[1]; }
  int64_t tiles() const { return grid()[0] * grid()[1]; }
};

/// A kernel with one of its tiles, and no output.
WinogradTiling draw_tiling(Dice& dice);

/// src [N, C, H, W] -> dst [N, points, tiles, C]
struct WinogradInputTransform final : LayerOf<WinogradInputTransform> {
  Shape shape;
  Pair kernel{};
  Pair tile{};
  Sides pad{};

  WinogradTiling tiling() const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words axis_nouns() const override { return {"image", "point", "tile", "channel"}; }
};

/// weights [O, I, H, W] -> dst [points, I, O]. Here the weights are an input of each run, always in logical order.
struct WinogradFilterTransform final : LayerOf<WinogradFilterTransform> {
  Shape shape;
  Pair tile{};

  WinogradTiling tiling() const { return {{shape[2], shape[3]}, tile, tile}; }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words axis_nouns() const override { return {"point", "input channel", "output channel"}; }
  std::vector<Misreading> misreadings() const override;
};

/// src [N, points, tiles, O] -> dst [N, O, H, W], which is `shape`
struct WinogradOutputTransform final : LayerOf<WinogradOutputTransform> {
  Shape shape;
  Pair kernel{};
  Pair tile{};
  bool bias = true;
  ActivationFunction activation;

  WinogradTiling tiling() const { return {kernel, tile, {shape[2], shape[3]}}; }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words optional_inputs() const override { return {"bias"}; }
};

}  // namespace layercheck
