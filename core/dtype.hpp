#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/text.hpp"

namespace layercheck {

/// Those that a case may name as its `dtype` come first. s32 holds indices and 8-bit layers' biases, and qasymm16 their
/// ROI boxes.
// clang-format off
enum class DType : uint8_t {
  f32, f16, bf16, qasymm8, qasymm8_signed, qs8, qs16, s32, qasymm16, boolean, f8e4m3, f8e5m2,
  q8_0, q4_0, mxfp4, q4_k, q6_k,
  int4_16, int4_32, int4_64, int4_128, int4_256, int4_16_zp, int4_32_zp, int4_64_zp, int4_128_zp, int4_256_zp,
};
// clang-format on
constexpr std::size_t kDTypeCount = 27;
constexpr int kMostBlockValues = 256;

enum class DTypeKind : uint8_t {
  floating,
  asymmetric,    ///< Integers with a scale and a zero point.
  fixed_point,   ///< Integers with a power of two as their scale.
  integer,       ///< Integers without a zero point.
  block_scaled,  ///< Each block holds its own scale, so a value cannot be rounded alone.
};

enum class Overflow : uint8_t {
  infinity,
  saturate,
  saturate_finite,  ///< The format has infinities, but no finite value rounds to one.
};

struct DTypeTraits;

/// Between stored bytes and doubles. An encoder also rounds.
struct Codec {
  /// These two take whole blocks.
  void (*decode)(const std::byte* blocks, std::span<double> values);
  void (*encode)(const DTypeTraits& type, std::byte* blocks, std::span<const double> values);
  /// These two are null if a block holds several values.
  double (*load)(const std::byte* element);
  void (*store)(std::byte* element, double value);
  /// These two are null if it does not.
  double (*load_from_block)(const std::byte* block, int index) = nullptr;
  /// Turns random bytes into a block whose values are about 1 in size, and keeps as many of their bits as it can.
  void (*tame)(std::byte* block) = nullptr;
};

/// A format: one row of kDTypes.
struct DTypeTraits {
  DType dtype;
  std::string_view name;
  std::string_view aliases;  ///< With spaces between them.
  bool is_case_type = true;  ///< A case may give it as its `dtype`.
  DTypeKind kind;
  int bits;  ///< Of one value, without its share of the block's scale.
  int block_values = 1;
  int block_bytes = bits / 8;
  std::optional<DType> scale_type;  ///< Of the scale that each block holds.
  Overflow overflow = Overflow::saturate;
  double lowest;  ///< Finite limits; raw ones for integer types.
  double highest;
  int fraction_bits;  ///< Float types only, as is the next.
  int min_exponent;
  Codec codec;

  /// The size of a row, whose last block may be partly used.
  constexpr int64_t row_bytes(int64_t values) const { return (values + block_values - 1) / block_values * block_bytes; }
};

/// In the order of the enum. Not in this header, where a file built for AVX could supply the program's codecs.
extern const std::array<DTypeTraits, kDTypeCount> kDTypes;

/// Throws std::logic_error: the format keeps its values in blocks, and the caller takes them one by one.
[[noreturn]] void refuse_lone_value(const DTypeTraits& type);

inline const DTypeTraits& traits(DType dtype) {
  return kDTypes.at(static_cast<std::size_t>(dtype));
}
/// The traits of a format whose values have bytes of their own. Throws for any other.
inline const DTypeTraits& element_traits(DType dtype) {
  const DTypeTraits& type = traits(dtype);
  if (type.block_values != 1) refuse_lone_value(type);
  return type;
}
/// Of a float format, as a stored number.
inline double least_normal(DType dtype) {
  return std::ldexp(1.0, traits(dtype).min_exponent);
}
inline int64_t size_of(DType dtype) {
  return element_traits(dtype).block_bytes;
}
inline std::string to_string(DType dtype) {
  return std::string(traits(dtype).name);
}
inline bool is_float(DType dtype) {
  return traits(dtype).kind == DTypeKind::floating;
}
inline bool is_asymmetric8(DType dtype) {
  return traits(dtype).kind == DTypeKind::asymmetric && traits(dtype).bits == 8;
}
inline bool is_fixed_point(DType dtype) {
  return traits(dtype).kind == DTypeKind::fixed_point;
}
inline bool is_fp8(DType dtype) {
  return is_float(dtype) && traits(dtype).bits == 8;
}
inline bool is_block_scaled(DType dtype) {
  return traits(dtype).kind == DTypeKind::block_scaled;
}
/// Whether a case may give it a scale; see Quantization.
inline bool takes_quantization(DType dtype) {
  return traits(dtype).kind == DTypeKind::asymmetric || is_fixed_point(dtype) || is_fp8(dtype);
}
/// Whether each value is a two's complement or unsigned integer in bytes of its own.
inline bool is_plain_integer(DType dtype) {
  return !is_float(dtype) && traits(dtype).block_values == 1;
}

/// The names that a case may give, in the order of the enum.
const Words& dtype_names();
Words dtype_aliases();
/// Accepts any letter case and the usual aliases. Throws InputError.
DType parse_dtype(std::string_view text);
/// The same for one operand's own format.
const Words& format_names();
DType parse_format(std::string_view text);

/// The gap between neighbouring values of the type around `value`; 1 for integer types.
inline double step_at(const DTypeTraits& type, double value) {
  if (type.kind == DTypeKind::block_scaled) refuse_lone_value(type);
  if (type.kind != DTypeKind::floating) return 1;
  constexpr uint64_t kExponentMask = uint64_t{0x7ff} << 52;
  const auto least_normal = std::bit_cast<double>(static_cast<uint64_t>(type.min_exponent + 1023) << 52);
  // In this order of arguments a NaN counts as the highest value.
  const double size = std::max(least_normal, std::min(type.highest, std::abs(value)));
  return std::bit_cast<double>((std::bit_cast<uint64_t>(size) & kExponentMask) -
                               (static_cast<uint64_t>(type.fraction_bits) << 52));
}
inline double step_at(DType dtype, double value) {
  return step_at(traits(dtype), value);
}

/// The nearest value of the type, ties to even, under its overflow rule. Integer types take NaN for 0.
inline double round_to(const DTypeTraits& type, double value) {
  // Adding this constant pushes everything below one step out of the double.
  const double shift = step_at(type, value) * 0x1.8p52;
  if (type.kind != DTypeKind::floating) {
    const double held = std::min(type.highest, std::max(type.lowest, std::isnan(value) ? 0 : value));
    return (held + shift) - shift;
  }
  const double size = std::abs((value + shift) - shift);
  const bool is_infinite =
      type.overflow == Overflow::infinity || (type.overflow == Overflow::saturate_finite && size == HUGE_VAL);
  const double beyond = is_infinite ? HUGE_VAL : type.highest;
  return std::copysign(size > type.highest ? beyond : size, value);
}
inline double round_to(DType dtype, double value) {
  return round_to(traits(dtype), value);
}

/// The stored number, without any quantization applied.
inline double load_raw(DType dtype, const std::byte* element) {
  return element_traits(dtype).codec.load(element);
}
inline void store_raw(DType dtype, std::byte* element, double value) {
  element_traits(dtype).codec.store(element, value);
}

}  // namespace layercheck
