#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/judge/blocks/block_plan.hpp"
#include "app/judge/expectation.hpp"

namespace layercheck {

/// Some of a problem's outputs, with the reference's answer for them.
struct Block {
  std::shared_ptr<Instance> instance;
  std::vector<Expectation> outputs;
  std::vector<Subtensor> places;  ///< By output. Empty if the block is the whole problem.

  /// The block's share of a kernel's row-major outputs.
  std::vector<Tensor> take(std::span<const Tensor> whole) const;
};

/// What a problem's outputs should be. The reference is asked when they are needed and a block at a time, so that a
/// large case takes little more memory than its tensors. Most problems are one block.
class Oracle {
 public:
  explicit Oracle(Instance instance, const Coverage& coverage = {}, const BlockLimits& limits = {});

  const Instance& instance() const { return *instance_; }
  const Problem& problem() const { return instance_->problem; }
  const std::vector<Tensor>& inputs() const { return instance_->inputs; }
  const Coverage& coverage() const { return coverage_; }
  void set_quantization(std::size_t output, const Quantization& quant);

  /// This one, or one that models declared int8 activations, or whose blocks keep a declared Winograd tile whole.
  const Oracle& suited_to(const Declarations& declared) const;

  std::size_t block_count() const { return std::max<std::size_t>(plan_.cuts.size(), 1); }
  std::shared_ptr<const Block> block(std::size_t index) const;
  /// Where that block's share of an output lies, without asking the reference.
  Subtensor place(std::size_t index, std::size_t output) const;
  /// `element` is judged.
  std::shared_ptr<const Block> block_holding(std::size_t output, int64_t element) const;
  /// Calls `action` with each block's index, on several threads.
  void for_each_block(const std::function<void(std::size_t)>& action) const;

  /// Row-major, real and unrounded; NaN outside the coverage.
  std::vector<double> values(std::size_t output) const;
  /// What a perfect kernel would store; zeros outside the coverage.
  Tensor rounded_output(std::size_t output) const;

 private:
  Oracle(std::shared_ptr<Instance> instance, const Coverage& coverage, const BlockLimits& limits);

  std::shared_ptr<Instance> instance_;
  Coverage coverage_;
  BlockLimits limits_;
  BlockPlan plan_;
  mutable std::vector<std::shared_ptr<Block>> kept_;  ///< By block.
  mutable std::unique_ptr<Oracle> other_;
};

}  // namespace layercheck
