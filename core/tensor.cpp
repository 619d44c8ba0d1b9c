#include "core/tensor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace layercheck {
namespace {

struct CopyAxis {
  int64_t extent;
  int64_t from_step;
  int64_t to_step;
};

template <std::size_t kBytes>
void copy_along(std::span<const CopyAxis> axes, const std::byte* from, std::byte* to) {
  const auto [extent, from_step, to_step] = axes.front();
  if (axes.size() == 1) {
    for (int64_t i = 0; i < extent; ++i) std::memcpy(to + i * to_step, from + i * from_step, kBytes);
    return;
  }
  for (int64_t i = 0; i < extent; ++i) copy_along<kBytes>(axes.subspan(1), from + i * from_step, to + i * to_step);
}

auto copier_for(int64_t element_bytes) {
  if (element_bytes == 1) return copy_along<1>;
  if (element_bytes == 2) return copy_along<2>;
  if (element_bytes == 4) return copy_along<4>;
  require(element_bytes == 8, "copy_elements needs elements of 1, 2, 4 or 8 bytes");
  return copy_along<8>;
}

}  // namespace

Tensor Tensor::zeros(TensorDesc desc) {
  Tensor tensor(std::move(desc));
  tensor.allocate();
  return tensor;
}

Tensor Tensor::from_raw(const TensorDesc& desc, std::span<const double> values) {
  require(std::ssize(values) == desc.elements(), "a tensor needs one value per element");
  Tensor tensor = zeros(desc.logical());

  tensor.write_raw(0, values);
  return tensor;
}

void Tensor::set_shape(Shape shape) {
  require(!is_allocated_, "a tensor's shape cannot change once it is allocated");
  desc_.shape = std::move(shape);
}

void Tensor::set_padding(const Sides& padding) {
  require(!is_allocated_, "a tensor's padding cannot change once it is allocated");
  desc_.padding = padding;
}

void Tensor::allocate() {
  require(!is_allocated_, "a tensor is allocated only once");
  require(desc_.rank() > 0, "a tensor needs a shape before it is allocated");
  storage_.reserve(desc_.storage_bytes());
  // Touching gigabytes a small page at a time takes seconds.
  constexpr uintptr_t kHugePage = 2 << 20;
  if (storage_.capacity() >= 32 * kHugePage) {
    const uintptr_t skipped = kHugePage - reinterpret_cast<uintptr_t>(storage_.data()) % kHugePage;
    madvise(storage_.data() + skipped, (storage_.capacity() - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  storage_.resize(desc_.storage_bytes());
  is_allocated_ = true;
}

std::span<std::byte> Tensor::bytes() {
  require(is_allocated_, "a tensor has no bytes until it is allocated");
  return storage_;
}

std::span<const std::byte> Tensor::bytes() const {
  require(is_allocated_, "a tensor has no bytes until it is allocated");
  return storage_;
}

int64_t Tensor::byte_offset(int64_t first, int64_t count) const {
  const DTypeTraits& type = traits(desc_.dtype);
  const int64_t end = type.block_values == 1 ? std::ssize(storage_) / type.block_bytes : desc_.elements();
  require(first >= 0 && first + count <= end, "a range leaves its tensor");
  return type.block_values == 1 || count == 0 ? first * type.block_bytes : block_holding(first).block - storage_.data();
}

Tensor::BlockPlace Tensor::block_holding(int64_t logical_index) const {
  const DTypeTraits& type = traits(desc_.dtype);
  const int64_t length = desc_.shape.back();
  const int64_t column = logical_index % length;
  return {&storage_[logical_index / length * type.row_bytes(length) + column / type.block_values * type.block_bytes],
          static_cast<int>(column % type.block_values)};
}

void Tensor::read_raw(int64_t first, std::span<double> values) const {
  const DTypeTraits& type = traits(desc_.dtype);
  const std::byte* from = storage_.data() + byte_offset(first, std::ssize(values));
  if (type.block_values == 1) return type.codec.decode(from, values);
  for (int64_t i = 0; i < std::ssize(values);) {
    const auto [block, start] = block_holding(first + i);
    const int64_t end = std::min(std::ssize(values), i + desc_.shape.back() - (first + i) % desc_.shape.back());
    for (int index = start; index < type.block_values && i < end; ++index)
      values[i++] = type.codec.load_from_block(block, index);
  }
}

void Tensor::write_raw(int64_t first, std::span<const double> values) {
  const DTypeTraits& type = traits(desc_.dtype);
  std::byte* to = storage_.data() + byte_offset(first, std::ssize(values));
  if (type.block_values == 1) return type.codec.encode(type, to, values);
  for (int64_t i = 0; i < std::ssize(values); to += type.block_bytes) {
    const int64_t column = (first + i) % desc_.shape.back();
    const int64_t count = std::min<int64_t>(type.block_values, desc_.shape.back() - column);
    require(column % type.block_values == 0 && i + count <= std::ssize(values), "a range of a tensor cuts a block");
    std::array<double, kMostBlockValues> block{};
    std::copy_n(&values[i], count, block.begin());
    type.codec.encode(type, to, std::span(block).first(type.block_values));
    i += count;
  }
}

Tensor Tensor::decoded() const {
  constexpr int64_t kChunk = 4096;
  if (desc_.quant != Quantization{}) return from_raw({desc_.shape}, real_values());
  Tensor result = zeros({desc_.shape});
  std::vector<double> chunk;
  for (int64_t first = 0; first < desc_.elements(); first += kChunk) {
    chunk.resize(std::min(kChunk, desc_.elements() - first));
    read_raw(first, chunk);
    result.write_raw(first, chunk);
  }
  return result;
}

std::vector<double> Tensor::real_values() const {
  constexpr int64_t kValuesInCache = 2048;
  require(desc_ == desc_.logical() && is_allocated_, "real_values needs an allocated row-major tensor");
  std::vector<double> values(desc_.elements());
  const int64_t per_scale = std::ssize(values) / std::ssize(desc_.quant.scales);
  const double zero_point = desc_.quant.zero_point;
  int64_t i = 0;
  int64_t decoded = 0;
  for (const double scale : desc_.quant.scales) {
    for (const int64_t scale_end = i + per_scale; i < scale_end;) {
      if (i == decoded) {
        decoded = std::min(i + kValuesInCache, std::ssize(values));
        read_raw(i, std::span(values).subspan(i, decoded - i));
      }
      for (const int64_t end = std::min(scale_end, decoded); i < end; ++i) values[i] = scale * (values[i] - zero_point);
    }
  }
  return values;
}

void copy_elements(const Tensor& from, Tensor& to) {
  const TensorDesc& source = from.desc();
  const TensorDesc& target = to.desc();
  require(source.shape == target.shape && source.dtype == target.dtype, "copy_elements needs one shape and type");
  if (source.elements() == 0) return;
  if (source.layout == target.layout && !source.is_padded() && !target.is_padded()) {
    std::copy(from.bytes().begin(), from.bytes().end(), to.bytes().begin());
    return;
  }
  const int64_t size = size_of(source.dtype);
  const Shape from_strides = source.strides();
  const Shape to_strides = target.strides();
  std::vector<CopyAxis> axes;
  for (const int64_t axis : target.memory_order()) {
    axes.push_back({source.shape[axis], from_strides[axis] * size, to_strides[axis] * size});
  }
  copier_for(size)(axes, &from.bytes()[source.offset() * size], &to.bytes()[target.offset() * size]);
}

}  // namespace layercheck
