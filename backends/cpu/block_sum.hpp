#pragma once

#include "backends/cpu/block_panels.hpp"
#include "backends/cpu/weighted_sum.hpp"

namespace layercheck::cpu {

/// A WeightedSum of block weights and activations that it quantizes to 8 bits, in the weights' own blocks. A few rows
/// meet the weights in registers; for more, a stretch of one panel at a time is unpacked into L1.
class BlockSum {
 public:
  static bool suits(const Problem& problem, const Constants& constants);

  BlockSum(const Isa& isa, const Problem& problem, const Constants& constants, const ActivationFunction& activation);

  const OperandFormat& input_format() const { return input_; }
  void plan(ScratchPlan& scratch, int64_t rows, const View& dst);
  /// `dst` is [rows, outputs], of which only `columns` are written.
  void run(std::span<const std::byte* const> rows, Range columns, const View& dst, std::byte* scratch) const;

 private:
  struct Tiling;

  int64_t bytes_of_block(const BlockTileKernel& kernel) const;
  Tiling tiling_of(int64_t rows) const;
  void multiply_panel(const Tiling& tiling, int64_t panel, float* dst, int64_t dst_stride, std::byte* scratch) const;

  BlockPanels panels_;
  const BlockKernels& kernels_;
  OperandFormat input_;  ///< Its multiple is one block.
  OutputStage output_;
  std::vector<float> bias_;  ///< For whole panels.
  int64_t chunk_blocks_;     ///< That tiles share in L1.
  int64_t quantized_at_ = 0;
  int64_t unpacked_at_ = 0;
  int64_t partial_sums_at_ = 0;
  int64_t sums_at_ = 0;
};

}  // namespace layercheck::cpu
