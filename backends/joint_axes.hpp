#pragma once

// Walks through three tensors at once.

#include <algorithm>
#include <array>
#include <vector>

#include "core/tensor_desc.hpp"

namespace layercheck {

struct JointAxis {
  int64_t extent = 1;
  std::array<int64_t, 3> strides{};
};
using JointAxes = std::vector<JointAxis>;

/// The same elements with as few axes as possible but at least one, innermost in the first tensor first.
inline JointAxes merged_joint_axes(JointAxes axes) {
  std::erase_if(axes, [](const JointAxis& axis) { return axis.extent == 1; });
  // An axis that only repeats the tensor goes outermost.
  std::ranges::stable_sort(axes, {}, [](const JointAxis& axis) { return static_cast<uint64_t>(axis.strides[0] - 1); });
  JointAxes merged;
  for (const JointAxis& axis : axes) {
    const auto continues = [&](int64_t inner, int64_t outer) { return outer == inner * merged.back().extent; };
    if (!merged.empty() && std::ranges::equal(merged.back().strides, axis.strides, continues)) {
      merged.back().extent *= axis.extent;
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.empty()) merged.push_back({1, {1, 1, 1}});
  return merged;
}

/// Through `dst` and two inputs that broadcast to its shape, merged.
inline JointAxes broadcast_axes(const TensorDesc& dst, const TensorDesc& a, const TensorDesc& b) {
  JointAxes axes(dst.shape.size());
  const std::array tensors{&dst, &a, &b};
  for (std::size_t tensor = 0; tensor < tensors.size(); ++tensor) {
    const Shape& shape = tensors[tensor]->shape;
    const Shape strides = tensors[tensor]->strides();
    for (std::size_t own = 0; own < shape.size(); ++own) {
      if (shape[own] == 1) continue;
      JointAxis& axis = axes[own + axes.size() - shape.size()];
      axis.extent = shape[own];
      axis.strides[tensor] = strides[own];
    }
  }
  return merged_joint_axes(std::move(axes));
}

inline int64_t joint_length(std::span<const JointAxis> axes) {
  int64_t length = 1;
  for (const JointAxis& axis : axes) length *= axis.extent;
  return length;
}

/// Where the element with that number lies in each tensor, relative to the first element.
inline std::array<int64_t, 3> joint_offsets(std::span<const JointAxis> axes, int64_t number) {
  std::array<int64_t, 3> offsets{};
  for (auto axis = axes.begin(); number > 0; number /= axis->extent, ++axis) {
    for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] += number % axis->extent * axis->strides[i];
  }
  return offsets;
}

}  // namespace layercheck
