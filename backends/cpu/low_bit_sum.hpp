#pragma once

#include "backends/cpu/kernels/low_bit.hpp"
#include "backends/cpu/weighted_sum.hpp"

namespace layercheck::cpu {

/// A WeightedSum of floats whose weights stay in their blocks or bytes. A few rows meet them in registers; for more,
/// one panel at a time is decoded into the cache.
class LowBitSum {
 public:
  LowBitSum(const Isa& isa, const Problem& problem, const Constants& constants, const ActivationFunction& activation);

  const OperandFormat& input_format() const { return input_; }
  void plan(ScratchPlan& scratch, int64_t rows, const View& dst);
  /// `dst` is [rows, outputs], of which only `columns` are written.
  void run(std::span<const std::byte* const> rows, Range columns, const View& dst, std::byte* scratch) const;

 private:
  /// The blocks of those outputs that hold any of `depth`.
  LowBitRows part(Range outputs, Range depth) const;
  Panel decoded_panel(const Chunk& chunk, Range columns, std::byte* scratch) const;

  const Isa& isa_;
  const LowBitFamily family_ = isa_.find<LowBitFamily>();
  TensorDesc weights_;
  OperandFormat input_;  ///< Its multiple is one block.
  int64_t block_bytes_;
  int64_t row_bytes_;
  std::unique_ptr<Buffer> storage_;
  std::vector<float> scales_;
  OutputStage output_;
  int64_t sums_at_ = 0;
  int64_t decoded_at_ = 0;
  int64_t panel_at_ = 0;
};

}  // namespace layercheck::cpu
