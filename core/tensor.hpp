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

  std::span<std::byte> bytes();
  std::span<const std::byte> bytes() const;

  /// The stored number at a position in the buffer; for a row-major tensor that is the logical index.
  double raw(int64_t position) const { return load_raw(desc_.dtype, &storage_[position * size_of(desc_.dtype)]); }
  void set_raw(int64_t position, double value) {
    store_raw(desc_.dtype, &storage_[position * size_of(desc_.dtype)], value);
  }
  /// The same for consecutive positions, and much faster. The range is made of whole blocks.
  void read_raw(int64_t first, std::span<double> values) const;
  void write_raw(int64_t first, std::span<const double> values);
  /// Every element of a row-major tensor, with its quantization applied.
  std::vector<double> real_values() const;

 private:
  /// Where a range of positions starts in the buffer. Throws if it leaves the buffer or cuts a block.
  int64_t byte_offset(int64_t first, int64_t count) const;

  TensorDesc desc_;
  std::vector<std::byte> storage_;
  bool is_allocated_ = false;
};

/// Copies the valid elements between two tensors of one shape and type. The padding of `to` stays as it is.
void copy_elements(const Tensor& from, Tensor& to);

}  // namespace layercheck
