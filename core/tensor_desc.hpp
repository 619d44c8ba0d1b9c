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

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  int64_t elements() const { return element_count(shape); }
  /// The logical axes from outermost to innermost in memory. The last one always has stride 1.
  Shape memory_order() const;
  /// In elements, by logical axis.
  Shape strides() const;
  /// Where the first valid element lies in the buffer, in elements.
  int64_t offset() const;
  /// The positions in the buffer, with the padding and the unused end of each row's last block.
  int64_t stored_elements() const;
  /// The size of the buffer, padding included.
  int64_t storage_bytes() const;
  bool is_padded() const { return padding != Sides{}; }
  /// Whether it lies in memory as its logical form does.
  bool is_dense() const { return !is_padded() && (layout == Layout::nchw || rank() != 4); }
  /// The same values, row-major and unpadded.
  TensorDesc logical() const { return {shape, dtype, Layout::nchw, {}, quant}; }

  bool operator==(const TensorDesc&) const = default;
};

}  // namespace layercheck
