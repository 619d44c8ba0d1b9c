#include "core/tensor_desc.hpp"

#include <algorithm>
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
  if (!own_strides.empty()) return own_strides;
  const Shape order = memory_order();
  const Shape in_memory = row_major_strides(padded_extents(*this));
  Shape result(shape.size());
  for (std::size_t i = 0; i < order.size(); ++i) result[order[i]] = in_memory[i];
  return result;
}

int64_t TensorDesc::offset() const {
  if (!is_padded() || elements() == 0) return 0;
  if (!own_strides.empty()) return own_offset;
  return own_offset + padding[1] + (rank() > 1 ? padding[0] * padded_extents(*this).back() : 0);
}

bool TensorDesc::may_overlap() const {
  std::vector<Pair> axes;
  for (std::size_t axis = 0; axis < own_strides.size() && elements() > 0; ++axis) {
    if (shape[axis] > 1) axes.push_back({own_strides[axis], shape[axis]});
  }
  std::sort(axes.begin(), axes.end());
  int64_t reach = 0;
  for (const auto [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

int64_t TensorDesc::stored_elements() const {
  if (elements() == 0) return 0;
  int64_t count = own_strides.empty() ? element_count(padded_extents(*this)) : 1;
  for (std::size_t axis = 0; axis < own_strides.size(); ++axis)
    count += element_count(Pair{shape[axis] - 1, own_strides[axis]});
  return element_count(std::array{own_offset + count});
}

int64_t TensorDesc::storage_bytes() const {
  return traits(dtype).row_bytes(stored_elements());
}

}  // namespace layercheck
