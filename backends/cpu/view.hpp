#pragma once

#include <array>
#include <initializer_list>

#include "backends/cpu/parallel.hpp"
#include "backends/cpu/unhandled.hpp"
#include "backends/device.hpp"
#include "core/tensor.hpp"

namespace layercheck::cpu {

using Extents = std::array<int64_t, kMaxRank>;

/// Strided elements in someone else's memory. Making and narrowing one allocates nothing.
struct View {
  std::byte* base = nullptr;  ///< Null in a plan, until `in` names a buffer.
  int64_t offset = 0;         ///< In elements, as are the strides.
  DType dtype = DType::f32;
  int rank = 0;
  Extents extents{};
  Extents strides{};

  static View of(const TensorDesc& desc);
  static View of(const Tensor& tensor);
  static View dense(void* data, DType dtype, std::initializer_list<int64_t> extents);

  View in(const Buffer* buffer) const { return in(buffer->handle()); }
  View in(void* data) const;
  /// The same extents, row-major at `data`, the last axis padded to `row_stride` if that is not 0.
  View packed_at(void* data, DType type, int64_t row_stride = 0) const;
  View slice(int axis, Range range) const;
  /// One position of an axis, which goes away.
  View at(int axis, int64_t index) const;
  /// Axis i of the result is axis order[i].
  View permuted(std::initializer_list<int> order) const;
  /// Of a logical N, C, H, W.
  View channels_last() const { return permuted({0, 2, 3, 1}); }

  std::byte* data() const { return base + offset * size_of(dtype); }
  float* floats() const {
    if (dtype != DType::f32) unhandled_type("access as floats", dtype);
    return reinterpret_cast<float*>(base) + offset;
  }
  int64_t elements() const;
  int64_t columns() const { return extents[rank - 1]; }
  /// Whether neighbours along the last axis are neighbours in memory.
  bool has_dense_rows() const { return strides[rank - 1] == 1 || columns() == 1; }
  /// The one stride that steps through axes [first, end) in row-major order; negative if there is none.
  int64_t common_stride(int first, int end) const;
};

/// Two views of the same extents.
struct ViewPair {
  View from;
  View to;

  /// The same pairs of elements in the order of `to`'s memory, with as few axes as possible but at least one.
  ViewPair simplified() const;
  ViewPair slice(int axis, Range range) const { return {from.slice(axis, range), to.slice(axis, range)}; }
  /// One of `parts` pieces that make up the whole. It may be empty.
  ViewPair share(int64_t parts, int64_t index) const;
};

/// Where the element with this row-major index over the first `axes` axes lies, relative to the view's first.
int64_t offset_of(const View& view, int axes, int64_t index);

}  // namespace layercheck::cpu
