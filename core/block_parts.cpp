#include "core/block_parts.hpp"

#include <cstring>

#include "core/block_formats.hpp"

namespace layercheck {
namespace {

/// Where an int4 block lies in the whole and in the parts.
struct Int4Place {
  int64_t block;
  int64_t codes;
  int64_t scale;
  int64_t zero_point;
  int zero_point_shift;
};

template <class Action>
void for_each_int4_block(const TensorDesc& desc, Action action) {
  const DTypeTraits& type = traits(desc.dtype);
  const int64_t per_row = ceil_div(desc.shape.back(), type.block_values);
  for (int64_t i = 0; i < desc.stored_elements() / type.block_values; ++i) {
    action(Int4Place{i * type.block_bytes, i * type.block_values / 2, i * 4,
                     i / per_row * ceil_div(per_row, 2) + i % per_row / 2, static_cast<int>(i % per_row % 2 * 4)});
  }
}

}  // namespace

std::vector<BlockPart> block_parts(const TensorDesc& desc) {
  const DTypeTraits& type = traits(desc.dtype);
  const auto rows_of = [&](int64_t length, DType dtype) {
    TensorDesc part{desc.shape, dtype};
    part.shape.back() = length;
    return part;
  };
  if (!is_int4(desc.dtype)) return {{"", rows_of(type.row_bytes(desc.shape.back()), DType::qasymm8)}};
  const int64_t blocks = ceil_div(desc.shape.back(), type.block_values);
  std::vector<BlockPart> parts{{"", rows_of(blocks * type.block_values / 2, DType::qasymm8)},
                               {"_scales", rows_of(blocks, DType::f32)}};
  if (has_zero_points(desc.dtype)) parts.push_back({"_zero_points", rows_of(ceil_div(blocks, 2), DType::qasymm8)});
  return parts;
}

std::vector<Tensor> split_into_parts(const Tensor& blocks) {
  std::vector<Tensor> parts;
  for (const BlockPart& part : block_parts(blocks.desc())) parts.push_back(Tensor::zeros(part.desc));
  const std::span<const std::byte> whole = blocks.bytes();
  if (parts.size() == 1) {
    std::ranges::copy(whole, parts[0].bytes().begin());
    return parts;
  }
  const int code_bytes = traits(blocks.desc().dtype).block_values / 2;
  for_each_int4_block(blocks.desc(), [&](const Int4Place& at) {
    std::memcpy(&parts[0].bytes()[at.codes], &whole[at.block + 4], code_bytes);
    std::memcpy(&parts[1].bytes()[at.scale], &whole[at.block], 4);
    if (parts.size() > 2) parts[2].bytes()[at.zero_point] |= whole[at.block + 4 + code_bytes] << at.zero_point_shift;
  });
  return parts;
}

Tensor joined_from_parts(const TensorDesc& desc, std::span<const Tensor> parts) {
  Tensor blocks = Tensor::zeros(desc.logical());
  const std::span<std::byte> whole = blocks.bytes();
  if (parts.size() == 1) {
    std::ranges::copy(parts[0].bytes(), whole.begin());
    return blocks;
  }
  const int code_bytes = traits(desc.dtype).block_values / 2;
  for_each_int4_block(desc, [&](const Int4Place& at) {
    std::memcpy(&whole[at.block + 4], &parts[0].bytes()[at.codes], code_bytes);
    std::memcpy(&whole[at.block], &parts[1].bytes()[at.scale], 4);
    if (parts.size() > 2)
      whole[at.block + 4 + code_bytes] = parts[2].bytes()[at.zero_point] >> at.zero_point_shift & std::byte{15};
  });
  return blocks;
}

}  // namespace layercheck
