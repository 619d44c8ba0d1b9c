#pragma once

#include "core/dtype.hpp"
#include "core/quantization.hpp"
#include "core/shape.hpp"

namespace layercheck {

enum class Layout : uint8_t { nchw, nhwc };
const Words& layout_names();

/// What a tensor holds and how it lies in memory. Shapes are logical; layout and padding only change strides.
struct TensorDesc {
  Shape shape;
  DType dtype = DType::f32;
  Layout layout = Layout::nchw;  ///< nhwc only with rank 4.
  /// Elements left and right of each row, and rows above and below each plane. A row is the innermost axis in
  /// memory and a plane the innermost two; rank 1 has no planes.
  Sides padding{};
  Quantization quant{};
  int64_t own_offset = 0;  ///< Unused elements before all the rest.
  Shape own_strides{};     ///< If set, they replace those that layout and padding give.

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  int64_t elements() const { return element_count(shape); }
  /// The logical axes from outermost to innermost in memory. The last one has stride 1, unless the strides are its own.
  Shape memory_order() const;
  /// In elements, by logical axis.
  Shape strides() const;
  /// Where the first valid element lies in the buffer, in elements.
  int64_t offset() const;
  /// The positions in the buffer, with the padding and the unused end of each row's last block.
  int64_t stored_elements() const;
  /// The size of the buffer, padding included.
  int64_t storage_bytes() const;
  /// Whether its buffer may be more than its elements side by side: by padding, an offset or strides.
  bool is_padded() const { return padding != Sides{} || own_offset != 0 || !own_strides.empty(); }
  /// False if each element surely has a place of its own.
  bool may_overlap() const;
  /// Whether it lies in memory as its logical form does.
  bool is_dense() const { return !is_padded() && (layout == Layout::nchw || rank() != 4); }
  /// The same values, row-major and unpadded.
  TensorDesc logical() const { return {shape, dtype, Layout::nchw, {}, quant}; }

  bool operator==(const TensorDesc&) const = default;
};

}  // namespace layercheck
