#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/tensor.hpp"

namespace layercheck {

/// One of the plain tensors in which files and other people's kernels hold a tensor of blocks. Its last axis runs along
/// a row.
struct BlockPart {
  std::string_view suffix;  ///< On the operand's name.
  TensorDesc desc;
};

/// The stored bytes. Those of int4 are only its codes, and `_scales` and `_zero_points` follow.
std::vector<BlockPart> block_parts(const TensorDesc& desc);
std::vector<Tensor> split_into_parts(const Tensor& blocks);
Tensor joined_from_parts(const TensorDesc& desc, std::span<const Tensor> parts);

}  // namespace layercheck
