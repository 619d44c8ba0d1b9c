#include "reference/value_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace layercheck::reference {
namespace {

/// On the bits, since nearly every case gets here and has none.
template <class Bits>
bool holds_subnormal_bits(const Tensor& tensor) {
  constexpr auto kMagnitude = static_cast<Bits>(static_cast<Bits>(~Bits{0}) >> 1);
  const auto least_normal_bits = static_cast<Bits>(Bits{1} << traits(tensor.desc().dtype).fraction_bits);
  const std::span<const std::byte> bytes = tensor.bytes();
  Bits found = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    bits &= kMagnitude;
    found |= bits < least_normal_bits ? bits : Bits{0};
  }
  return found != 0;
}

}  // namespace

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.real_values())
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return largest;
}

bool holds_subnormals(const Tensor& tensor) {
  const DType dtype = tensor.desc().dtype;
  if (!is_float(dtype)) return false;
  if (is_fp8(dtype)) return holds_subnormal_bits<uint8_t>(tensor);
  return size_of(dtype) == 4 ? holds_subnormal_bits<uint32_t>(tensor) : holds_subnormal_bits<uint16_t>(tensor);
}

bool holds_sizes_below(const Tensor& tensor, double limit) {
  return std::ranges::any_of(tensor.real_values(), [=](double value) { return value != 0 && std::abs(value) < limit; });
}

Tensor with_small_values_as(Tensor tensor, double limit, double size) {
  for (int64_t i = tensor.desc().elements(); i-- > 0;) {
    const double value = tensor.raw(i);
    if (value != 0 && std::abs(value) < limit) tensor.set_raw(i, std::copysign(size, value));
  }
  return tensor;
}

}  // namespace layercheck::reference
