// The kernel that reads this layout runs only on NVIDIA's GPUs, so here its lanes are played on the host.

#include "backends/opencl/low_bit_packing.hpp"

#include <gtest/gtest.h>

#include "datasets/block_fill.hpp"

namespace layercheck::opencl {
namespace {

double stored_as(DType dtype, uint32_t bits) {
  return load_raw(dtype, reinterpret_cast<const std::byte*>(&bits));
}

double packed_factor(const LowBitFormat& format, const uint32_t* words, int64_t block, bool is_offset) {
  const int64_t bit = (block + (is_offset ? kLowBitUnit / format.block : 0)) * format.factor_bits;
  const uint32_t bits = words[bit / 32 * 16] >> bit % 32;
  if (format.factor_bits > 8) return stored_as(format.factor_bits == 32 ? DType::f32 : DType::f16, bits);
  const uint32_t common = words[(format.factor_words() - 1) * 16] >> (is_offset ? 16 : 0);
  return static_cast<int8_t>(bits) * stored_as(DType::f16, common);
}

double packed_weight(const LowBitWeights& packed, int64_t output, int64_t depth) {
  const LowBitFormat& format = packed.format;
  const uint32_t* unit =
      &packed.words[output / 16 * packed.strip_words + depth / kLowBitUnit * format.unit_bytes() / 4];
  depth %= kLowBitUnit;
  // Of a fragment's four pairs, the odd ones lie eight outputs further, and the last two eight steps deeper.
  const int64_t lane = output % 8 * 4 + depth % 8 / 2;
  const int64_t bit = (depth / 8 * 2 + output / 8 % 2) * format.code_bits();
  const uint32_t code = unit[bit / 64 * 128 + lane * 4 + bit / 16 % 4] >> (bit % 16 + depth % 2 * 16);
  const uint32_t* factors = unit + 64 * format.code_bits() + output % 8 * 2 + output / 8 % 2;
  const double scale = packed_factor(format, factors, depth / format.block, false);
  if (format.codes == kCodesBytes) return scale * static_cast<int8_t>(code);
  if (format.codes == kCodesFp4) return scale * 0x1p14 * stored_as(DType::f16, (code & 8) << 12 | (code & 7) << 9);
  if (format.offsets == kOffsetsNone) return scale * (code % 16 - 8.0);
  const double offset = packed_factor(format, factors, depth / format.block, true);
  return format.offsets == kOffsetsMinimum ? scale * (code % 16) - offset : scale * (code % 16 - offset);
}

void expect_same_weights(const Tensor& weights) {
  const LowBitWeights packed = pack_low_bit(weights);
  const int64_t depth = weights.shape()[1];
  for (int64_t i = 0; i < weights.desc().elements(); ++i)
    ASSERT_EQ(static_cast<float>(packed_weight(packed, i / depth, i % depth)), weights.raw(i)) << "at " << i;
}

TEST(LowBitPacking, KeepsEveryWeightOfEveryFormat) {
  for (const DTypeTraits& type : kDTypes) {
    if (!is_block_scaled(type.dtype)) continue;
    SCOPED_TRACE(type.name);
    const int64_t depth = type.dtype >= DType::int4_16 ? 301 : 5 * type.block_values;
    expect_same_weights(random_blocks({{21, depth}, type.dtype}, 1, "weights"));
  }
}

TEST(LowBitPacking, NarrowsScalesOnlyIfThatLosesNothing) {
  Tensor weights = random_blocks({{3, 64}, DType::int4_32}, 1, "weights");
  EXPECT_EQ(pack_low_bit(weights).format.factor_bits, 16);
  weights.bytes()[0] |= std::byte{1};
  EXPECT_EQ(pack_low_bit(weights).format.factor_bits, 32);
  expect_same_weights(weights);
}

}  // namespace
}  // namespace layercheck::opencl
