#pragma once

#include "backends/joint_axes.hpp"
#include "layers/reduce.hpp"

namespace layercheck {

/// A reduction's two walks, in the order of the memory of `src`.
struct ReduceAxes {
  JointAxes kept;     ///< Through `src` and `dst`.
  JointAxes reduced;  ///< Through `src` and, for `argmax`, the numbers of the terms.

  ReduceAxes() = default;
  ReduceAxes(const Reduce& layer, const TensorDesc& src, const TensorDesc& dst) {
    const Shape src_strides = src.strides();
    Shape dst_strides = dst.strides();
    int64_t number_stride = layer.op == ReduceOp::argmax ? 1 : 0;
    for (auto axis = src.rank(); axis-- > 0;) {
      const int64_t extent = src.shape[axis];
      if (layer.reduces(axis)) {
        reduced.push_back({extent, {src_strides[axis], number_stride}});
        number_stride *= extent;
      } else {
        kept.push_back({extent, {src_strides[axis], dst_strides.back()}});
      }
      if (layer.keep_dims || !layer.reduces(axis)) dst_strides.pop_back();
    }
    kept = merged_joint_axes(std::move(kept));
    reduced = merged_joint_axes(std::move(reduced));
  }

  /// Then a vector holds terms of one output, and otherwise one term of several.
  bool has_dense_terms() const { return reduced[0].extent > 1 && reduced[0].strides[0] == 1; }
};

}  // namespace layercheck
