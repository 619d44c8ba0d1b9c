#include "core/tensor_desc.hpp"

#include <numeric>

#include "core/error.hpp"

namespace layercheck {
namespace {

/// In memory order.
Shape padded_extents(const TensorDesc& desc) {
  Shape extents = desc.memory_order();
  for (int64_t& entry : extents) entry = desc.shape[entry];
  const auto [top, left, bottom, right] = desc.padding;
  extents.back() += left + right;
  if (extents.size() > 1) extents[extents.size() - 2] += top + bottom;
  if (const int64_t block = traits(desc.dtype).block_values; block > 1) {
    require(!desc.is_padded() && desc.layout == Layout::nchw, "a tensor of blocks is row-major and unpadded");
    extents.back() = round_up(extents.back(), block);
  }
  return extents;
}

}  // namespace

const Words& layout_names() {
  static const Words names{"nchw", "nhwc"};
  return names;
}

Shape TensorDesc::memory_order() const {
  if (layout == Layout::nhwc && rank() == 4) return {0, 2, 3, 1};
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape TensorDesc::strides() const {
  const Shape order = memory_order();
  const Shape in_memory = row_major_strides(padded_extents(*this));
  Shape result(shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) result[order[i]] = in_memory[i];
  return result;
}

int64_t TensorDesc::offset() const {
  if (!is_padded()) return 0;
  return padding[1] + (rank() > 1 ? padding[0] * padded_extents(*this).back() : 0);
}

int64_t TensorDesc::stored_elements() const {
  return element_count(padded_extents(*this));
}

int64_t TensorDesc::storage_bytes() const {
  return traits(dtype).row_bytes(stored_elements());
}

}  // namespace layercheck
