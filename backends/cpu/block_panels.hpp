#pragma once

#include "backends/cpu/kernels/block_products.hpp"
#include "backends/cpu/view.hpp"

namespace layercheck::cpu {

/// Whether every scale of these block weights is finite, and stays so times any sum of a block's codes.
bool has_moderate_scales(const Tensor& weights);

/// Block weights in the panels that kernels/block_products.hpp describes. The last is filled up with zeros.
class BlockPanels {
 public:
  BlockPanels(const Tensor& weights, int64_t width);

  PanelFormat format() const { return format_; }
  int64_t width() const { return width_; }
  int64_t blocks() const { return blocks_; }
  int groups() const { return groups_; }
  int64_t block_bytes() const { return block_bytes_; }
  /// Of the panel that starts at `column`.
  BlockRun run(int64_t column, Range blocks) const { return {place(column, blocks.first), blocks.count, groups_}; }

 private:
  std::byte* place(int64_t column, int64_t block) const {
    return data_ + (column / width_ * blocks_ + block) * block_bytes_;
  }

  PanelFormat format_;
  int64_t width_;
  int64_t blocks_;  ///< In a panel.
  int groups_;      ///< In a block.
  int64_t block_bytes_;
  std::unique_ptr<Buffer> storage_;
  std::byte* data_;
};

}  // namespace layercheck::cpu
