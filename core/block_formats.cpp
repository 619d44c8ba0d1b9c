#include "core/block_formats.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace layercheck {
namespace {

using BlockValues = std::span<const double>;

template <class Layout>
const Layout& as_layout(const std::byte* block) {
  return *reinterpret_cast<const Layout*>(block);
}

double from_half(uint16_t bits) {
  return load_raw(DType::f16, reinterpret_cast<const std::byte*>(&bits));
}

uint16_t to_half(double value) {
  uint16_t bits = 0;
  store_raw(DType::f16, reinterpret_cast<std::byte*>(&bits), value);
  return bits;
}

/// Keeps the fraction, and the sign if it may be negative. Its size is from 2^exponent to twice that.
uint16_t tame_half(uint16_t bits, int exponent, bool may_be_negative) {
  return (bits & (may_be_negative ? 0x83ff : 0x3ff)) | (exponent + 15) << 10;
}

int nibble(uint8_t byte, int which) {
  return byte >> 4 * which & 15;
}

int nearest_code(double value, double step, int lowest, int highest) {
  return step == 0 ? 0 : static_cast<int>(std::clamp<double>(std::nearbyint(value / step), lowest, highest));
}

/// With its sign.
double largest_of(BlockValues values) {
  return std::ranges::max(values, {}, [](double value) { return std::abs(value); });
}

/// The lowest value and the distance to the highest, zero among them.
std::pair<double, double> span_of(BlockValues values) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  return {std::min(lowest, 0.0), std::max(highest, 0.0) - std::min(lowest, 0.0)};
}

// q8_0

double value_in(const Q8Layout& block, int i) {
  return from_half(block.scale) * block.codes[i];
}

void quantize_into(Q8Layout& block, BlockValues values) {
  block.scale = to_half(std::abs(largest_of(values)) / 127);
  for (int i = 0; i < 32; ++i)
    block.codes[i] = static_cast<int8_t>(nearest_code(values[i], from_half(block.scale), -127, 127));
}

/// No quantizer gives -128, and kernels rely on that.
void tame_scales(Q8Layout& block) {
  block.scale = tame_half(block.scale, -7, false);
  std::ranges::replace(block.codes, -128, 0);
}

// q4_0

double value_in(const Q4Layout& block, int i) {
  return from_half(block.scale) * (nibble(block.codes[i % 16], i / 16) - 8);
}

void quantize_into(Q4Layout& block, BlockValues values) {
  block.scale = to_half(largest_of(values) / -8);
  for (int i = 0; i < 32; ++i)
    block.codes[i % 16] |= (nearest_code(values[i], from_half(block.scale), -8, 7) + 8) << 4 * (i / 16);
}

void tame_scales(Q4Layout& block) {
  block.scale = tame_half(block.scale, -3, true);
}

// mxfp4

constexpr std::array<double, 8> kFp4Sizes{0, 0.5, 1, 1.5, 2, 3, 4, 6};

double value_in(const Mxfp4Layout& block, int i) {
  const int code = nibble(block.codes[i % 16], i / 16);
  // The code 8 is a zero without a sign.
  return std::ldexp(code > 8 ? -kFp4Sizes[code & 7] : kFp4Sizes[code & 7], block.exponent - 127);
}

void quantize_into(Mxfp4Layout& block, BlockValues values) {
  block.exponent = std::ilogb(std::max(std::abs(largest_of(values)), 0x1p-123)) - 2 + 127;
  for (int i = 0; i < 32; ++i) {
    const double size = std::ldexp(std::abs(values[i]), 127 - block.exponent);
    const auto code =
        std::ranges::min_element(kFp4Sizes, {}, [&](double each) { return std::abs(each - size); }) - kFp4Sizes.begin();
    block.codes[i % 16] |= (code | (values[i] < 0 && code != 0 ? 8 : 0)) << 4 * (i / 16);
  }
}

void tame_scales(Mxfp4Layout& block) {
  block.exponent = 124 + block.exponent % 3;
}

// q4_k

/// The factors on a group's scale and on its minimum.
std::pair<int, int> factors_of(const Q4KLayout& block, int group) {
  const uint8_t* bytes = block.factors + group;
  if (group < 4) return {bytes[0] & 63, bytes[4] & 63};
  return {nibble(bytes[4], 0) + 16 * (bytes[-4] >> 6), nibble(bytes[4], 1) + 16 * (bytes[0] >> 6)};
}

double offset_in(const Q4KLayout& block, int i) {
  const int factor = factors_of(block, i / 32).second;
  return from_half(block.minimum_scale) * factor;
}

double value_in(const Q4KLayout& block, int i) {
  const int code = nibble(block.codes[32 * (i / 64) + i % 32], i / 32 % 2);
  const int factor = factors_of(block, i / 32).first;
  return from_half(block.scale) * factor * code - offset_in(block, i);
}

void quantize_into(Q4KLayout& block, BlockValues values) {
  std::array<double, 8> steps{};
  std::array<double, 8> depths{};
  for (std::size_t group = 0; group < 8; ++group) {
    const auto [lowest, width] = span_of(values.subspan(32 * group, 32));
    steps[group] = width / 15;
    depths[group] = -lowest;
  }
  block.scale = to_half(std::ranges::max(steps) / 63);
  block.minimum_scale = to_half(std::ranges::max(depths) / 63);
  for (int group = 0; group < 8; ++group) {
    const int step = nearest_code(steps[group], from_half(block.scale), 0, 63);
    const int depth = nearest_code(depths[group], from_half(block.minimum_scale), 0, 63);
    uint8_t* bytes = block.factors + group;
    if (group < 4) {
      bytes[0] = step;
      bytes[4] = depth;
    } else {
      bytes[4] = (step & 15) | (depth & 15) << 4;
      bytes[-4] |= step >> 4 << 6;
      bytes[0] |= depth >> 4 << 6;
    }
    for (int i = 32 * group; i < 32 * (group + 1); ++i) {
      const int code = nearest_code(values[i] + offset_in(block, i), from_half(block.scale) * step, 0, 15);
      block.codes[32 * (i / 64) + i % 32] |= code << 4 * (group % 2);
    }
  }
}

void tame_scales(Q4KLayout& block) {
  block.scale = tame_half(block.scale, -9, false);
  block.minimum_scale = tame_half(block.minimum_scale, -6, false);
}

// q6_k

double step_in(const Q6KLayout& block, int i) {
  const int factor = block.factors[i / 16];
  return from_half(block.scale) * factor;
}

double value_in(const Q6KLayout& block, int i) {
  const int low = nibble(block.low_bits[64 * (i / 128) + i % 64], i / 64 % 2);
  const int high = block.high_bits[32 * (i / 128) + i % 32] >> 2 * (i / 32 % 4) & 3;
  return step_in(block, i) * (low + 16 * high - 32);
}

void quantize_into(Q6KLayout& block, BlockValues values) {
  std::array<double, 16> steps{};
  for (std::size_t group = 0; group < 16; ++group) steps[group] = largest_of(values.subspan(16 * group, 16)) / -32;
  block.scale = to_half(largest_of(steps) / -128);
  for (int group = 0; group < 16; ++group)
    block.factors[group] = static_cast<int8_t>(nearest_code(steps[group], from_half(block.scale), -128, 127));
  for (int i = 0; i < 256; ++i) {
    const int code = nearest_code(values[i], step_in(block, i), -32, 31) + 32;
    block.low_bits[64 * (i / 128) + i % 64] |= (code & 15) << 4 * (i / 64 % 2);
    block.high_bits[32 * (i / 128) + i % 32] |= code >> 4 << 2 * (i / 32 % 4);
  }
}

void tame_scales(Q6KLayout& block) {
  block.scale = tame_half(block.scale, -11, true);
}

// int4

template <class Layout>
concept Int4WithZeroPoint = requires(Layout block) {
  block.zero_point;
};
template <class Layout>
concept AnyInt4 = std::is_base_of_v<Int4Layout<Layout::kValues>, Layout>;

template <AnyInt4 Layout>
int zero_point_of(const Layout& block) {
  if constexpr (Int4WithZeroPoint<Layout>) return block.zero_point;
  return 8;
}

template <AnyInt4 Layout>
double value_in(const Layout& block, int i) {
  return double{block.scale} * (nibble(block.codes[i / 2], i % 2) - zero_point_of(block));
}

/// Its scales fit f16, as those of a 16-bit model do.
template <AnyInt4 Layout>
void quantize_into(Layout& block, BlockValues values) {
  block.scale = static_cast<float>(from_half(to_half(largest_of(values) / -8)));
  if constexpr (Int4WithZeroPoint<Layout>) {
    const auto [lowest, width] = span_of(values);
    block.scale = static_cast<float>(from_half(to_half(width / 15)));
    block.zero_point = nearest_code(-lowest, block.scale, 0, 15);
  }
  const int zero = zero_point_of(block);
  for (int i = 0; i < Layout::kValues; ++i)
    block.codes[i / 2] |= (nearest_code(values[i], block.scale, -zero, 15 - zero) + zero) << 4 * (i % 2);
}

template <AnyInt4 Layout>
void tame_scales(Layout& block) {
  const float random = block.scale;
  block.scale = static_cast<float>(
      from_half(tame_half(std::bit_cast<uint32_t>(random) & 0xffff, -3, !Int4WithZeroPoint<Layout>)));
  if constexpr (Int4WithZeroPoint<Layout>) block.zero_point &= 15;
}

}  // namespace

template <class Layout>
double BlockFormat<Layout>::value(const std::byte* block, int index) {
  return round_to(DType::f32, value_in(as_layout<Layout>(block), index));
}

template <class Layout>
void BlockFormat<Layout>::encode(std::byte* block, std::span<const double> values) {
  std::array<double, Layout::kValues> held{};
  std::ranges::transform(values, held.begin(), [](double value) {
    return std::isnan(value) ? 0 : std::clamp(value, -kLargestBlockValue, kLargestBlockValue);
  });
  Layout encoded{};
  quantize_into(encoded, held);
  std::memcpy(block, &encoded, sizeof encoded);
}

template <class Layout>
void BlockFormat<Layout>::tame(std::byte* block) {
  tame_scales(*reinterpret_cast<Layout*>(block));
}

template struct BlockFormat<Q8Layout>;
template struct BlockFormat<Q4Layout>;
template struct BlockFormat<Mxfp4Layout>;
template struct BlockFormat<Q4KLayout>;
template struct BlockFormat<Q6KLayout>;
template struct BlockFormat<Int4Layout<16>>;
template struct BlockFormat<Int4Layout<32>>;
template struct BlockFormat<Int4Layout<64>>;
template struct BlockFormat<Int4Layout<128>>;
template struct BlockFormat<Int4Layout<256>>;
template struct BlockFormat<Int4ZeroPointLayout<16>>;
template struct BlockFormat<Int4ZeroPointLayout<32>>;
template struct BlockFormat<Int4ZeroPointLayout<64>>;
template struct BlockFormat<Int4ZeroPointLayout<128>>;
template struct BlockFormat<Int4ZeroPointLayout<256>>;

int values_per_scale(DType dtype) {
  return dtype == DType::q4_k ? 32 : dtype == DType::q6_k ? 16 : traits(dtype).block_values;
}

double code_offset(DType dtype, const std::byte* block, int index) {
  if (dtype == DType::q4_0) return 8 * from_half(as_layout<Q4Layout>(block).scale);
  if (dtype == DType::q4_k) return offset_in(as_layout<Q4KLayout>(block), index);
  if (dtype == DType::q6_k) return 32 * step_in(as_layout<Q6KLayout>(block), index);
  if (!is_int4(dtype)) return 0;
  const int zero_point = has_zero_points(dtype) ? static_cast<int>(block[traits(dtype).block_bytes - 1]) : 8;
  return zero_point * load_raw(DType::f32, block);
}

}  // namespace layercheck
