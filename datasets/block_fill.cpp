#include "datasets/block_fill.hpp"

#include <algorithm>
#include <cstring>

#include "datasets/random.hpp"

namespace layercheck {

Tensor random_blocks(const TensorDesc& desc, uint64_t seed, std::string_view operand) {
  const RandomStream random(seed, operand);
  Tensor tensor = Tensor::zeros(desc.logical());
  const std::span<std::byte> bytes = tensor.bytes();
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t bits = random.bits(at / sizeof bits);
    std::memcpy(&bytes[at], &bits, std::min(sizeof bits, bytes.size() - at));
  }
  const DTypeTraits& type = traits(desc.dtype);
  for (std::size_t at = 0; at < bytes.size(); at += type.block_bytes) type.codec.tame(&bytes[at]);
  return tensor;
}

}  // namespace layercheck
