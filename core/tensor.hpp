#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/tensor_desc.hpp"

namespace layercheck {

/// A tensor in ordinary host memory. Its shape and padding can change until it is allocated, and not after.
class Tensor {
 public:
  /// Not yet allocated.
  explicit Tensor(TensorDesc desc) : desc_(std::move(desc)) {}
  static Tensor zeros(TensorDesc desc);
  /// A row-major tensor of the given stored numbers, each rounded to the type.
  static Tensor from_raw(const TensorDesc& desc, std::span<const double> values);

  const TensorDesc& desc() const { return desc_; }
  const Shape& shape() const { return desc_.shape; }
  void set_shape(Shape shape);
  void set_padding(const Sides& padding);
  void set_quantization(Quantization quant) { desc_.quant = std::move(quant); }
  void allocate();
  bool is_allocated() const { return is_allocated_; }

  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;

  /// The stored number at a position in the buffer; for a row-major tensor that is the logical index.
  /// For a format of blocks it always is, and the number is the decoded value.
  double raw(int64_t position) const {
    const DTypeTraits& type = traits(desc_.dtype);
    if (type.block_values == 1) return type.codec.load(&storage_[position * type.block_bytes]);
    const BlockPlace place = block_holding(position);
    return type.codec.load_from_block(place.block, place.index);
  }
  /// Not for a format of blocks.
  void set_raw(int64_t position, double value) {
    store_raw(desc_.dtype, &storage_[position * size_of(desc_.dtype)], value);
  }
  /// The same for consecutive positions, and much faster. Only whole blocks can be written, or the end of a row.
  void read_raw(int64_t first, std::span<double> values) const;
  void write_raw(int64_t first, std::span<const double> values);
  /// Every element of a row-major tensor, with its quantization applied.
  std::vector<double> real_values() const;
  /// The same as an f32 tensor.
  Tensor decoded() const;

  struct BlockPlace {
    const std::byte* block;
    int index;
  };
  BlockPlace block_holding(int64_t logical_index) const;

 private:
  /// Where a range of positions starts in the buffer. Throws if it leaves the buffer.
  int64_t byte_offset(int64_t first, int64_t count) const;

  TensorDesc desc_;
  std::vector<std::byte> storage_;
  bool is_allocated_ = false;
};

/// Copies the valid elements between two tensors of one shape and type. The padding of `to` stays as it is.
void copy_elements(const Tensor& from, Tensor& to);

}  // namespace layercheck
