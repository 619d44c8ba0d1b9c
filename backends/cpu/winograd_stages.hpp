#pragma once

// The three Winograd transforms on tensors of any float type and layout, for the convolution and for their own layers.
// Their blocks count tiles, not pixels.

#include "backends/cpu/cpu_kernel.hpp"
#include "backends/cpu/kernels/winograd.hpp"
#include "backends/cpu/output_stage.hpp"
#include "backends/cpu/window.hpp"
#include "layers/winograd.hpp"

namespace layercheck::cpu {

/// Output channels that are multiplied and transformed together.
constexpr int64_t kWinogradSlab = 64;

/// How many tiles to transform before multiplying them.
int64_t tiles_per_block(const WinogradTiling& tiling, int64_t channels);
Blocking block_tiles(const WinogradTiling& tiling, int64_t batch, int64_t channels);

/// Transformed tiles in scratch.
class TileStore {
 public:
  TileStore() = default;
  TileStore(const Isa& isa, ScratchPlan& scratch, int64_t points, int64_t tiles, int64_t channels);

  /// [points, images, rows, columns, channels]
  View view(std::byte* scratch, const Block& block, int64_t channels) const;

 private:
  int64_t points_ = 0;
  int64_t tile_stride_ = 0;
  int64_t point_stride_ = 0;
  int64_t at_ = 0;
};

class WinogradInput {
 public:
  WinogradInput(const Isa& isa, const WinogradTiling& tiling, const Sides& pad);

  void plan(ScratchPlan& scratch, const TensorDesc& src, const Volume& largest);
  /// `tiles` is a TileStore's view.
  void run(const Buffer* src, const Block& block, const View& tiles, std::byte* scratch) const;

 private:
  const Isa& isa_;
  const WinogradKernels& kernels_;
  Pair tile_;
  Reach reach_;
  View src_;
  int64_t slab_ = 0;  ///< Channels staged at a time; 0 if they are read in place.
  WindowStager stager_;
  int64_t window_at_ = 0;
};

class WinogradFilter {
 public:
  /// For up to `filters` at a time.
  WinogradFilter(const Isa& isa, const WinogradTiling& tiling, int64_t filters);

  int64_t scratch_floats() const { return (taps_ + points_) * stride_; }
  /// From [O, I, H, W] to [points, I, O], which lies in `scratch`.
  View run(const View& weights, float* scratch) const;

 private:
  const Isa& isa_;
  const WinogradKernels& kernels_;
  int64_t taps_;
  int64_t points_;
  int64_t stride_;
};

class WinogradOutput {
 public:
  WinogradOutput(const Isa& isa, const WinogradTiling& tiling, const Problem& problem, const Constants& constants,
                 const ActivationFunction& activation);

  void plan(ScratchPlan& scratch, const TensorDesc& dst, const Volume& largest);
  /// `tiles` is a TileStore's view of at most kWinogradSlab channels, from `channel` on.
  void run(const View& tiles, const Block& block, int64_t channel, const Buffer* dst, std::byte* scratch) const;

 private:
  const WinogradKernels& kernels_;
  Pair tile_;
  OutputStage stage_;
  View dst_;
  int64_t sums_at_ = 0;
};

}  // namespace layercheck::cpu
