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
  int64_t header_bytes() const { return header_bytes_; }
  /// In each plane.
  int64_t group_bytes() const { return group_bytes_; }
  BlockRun run(int64_t panel, Range blocks) const {
    const int64_t index = panel * blocks_ + blocks.first;
    return {{headers_ + index * header_bytes_, codes_ + index * groups_ * group_bytes_},
            plane_stride_,
            blocks.count,
            groups_};
  }

 private:
  PanelFormat format_;
  int64_t width_;
  int64_t blocks_;  ///< In a panel.
  int groups_;      ///< In a block.
  int64_t header_bytes_;
  int64_t group_bytes_;
  int64_t plane_stride_;
  std::unique_ptr<Buffer> storage_;
  std::byte* codes_;
  std::byte* headers_;
};

}  // namespace layercheck::cpu
