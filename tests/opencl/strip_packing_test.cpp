// The kernel that reads this layout runs only on NVIDIA's GPUs, so here its lanes are played on the host.

#include "backends/opencl/strip_packing.hpp"

#include <gtest/gtest.h>

#include "datasets/block_fill.hpp"

namespace layercheck::opencl {
namespace {

double stored_as(DType dtype, uint32_t bits) {
  return load_raw(dtype, reinterpret_cast<const std::byte*>(&bits));
}

double packed_factor(const StripFormat& format, const uint32_t* words, int64_t block, bool is_offset) {
  const int64_t bit = (block + (is_offset ? format.unit / format.block : 0)) * format.factor_bits;
  const uint32_t bits = words[bit / 32 * 16] >> bit % 32;
  if (format.factor_bits > 8) return stored_as(format.factor_bits == 32 ? DType::f32 : DType::f16, bits);
  const uint32_t common = words[(format.factor_words() - 1) * 16] >> (is_offset ? 16 : 0);
  return static_cast<int8_t>(bits) * stored_as(DType::f16, common);
}

double packed_weight(const StripWeights& packed, int64_t output, int64_t depth) {
  const StripFormat& format = packed.format;
  const uint32_t* unit = &packed.words[output / 16 * packed.strip_words + depth / format.unit * format.unit_words()];
  depth %= format.unit;
  // A lane reads a quarter of each span of inputs, and a step takes four of those. Of a fragment's four pairs, the odd
  // ones lie eight outputs further.
  const int64_t quarter = format.span() / 4;
  const int64_t lane = output % 8 * 4 + depth / quarter % 4;
  const int64_t input = depth / format.span() * quarter + depth % quarter;
  const int64_t bit = (input / 2 * 2 + output / 8 % 2) * format.code_bits();
  const uint32_t code = unit[bit / 64 * 128 + lane * 4 + bit / 16 % 4] >> (bit % 16 + depth % 2 * 16);
  if (format.codes == kCodesHalves) return stored_as(DType::f16, code);
  const uint32_t* factors = unit + format.code_words() + output % 8 * 2 + output / 8 % 2;
  const double scale = packed_factor(format, factors, depth / format.block, false);
  if (format.codes == kCodesBytes) return scale * static_cast<int8_t>(code);
  if (format.codes == kCodesFp4) return scale * 0x1p14 * stored_as(DType::f16, (code & 8) << 12 | (code & 7) << 9);
  if (format.offsets == kOffsetsNone) return scale * (code % 16 - 8.0);
  const double offset = packed_factor(format, factors, depth / format.block, true);
  return format.offsets == kOffsetsMinimum ? scale * (code % 16) - offset : scale * (code % 16 - offset);
}

void expect_same_weights(const Tensor& weights) {
  const int64_t depth = weights.shape()[1];
  for (const int64_t rows : {1, 100}) {
    const StripWeights packed = pack_strips(weights, rows);
    for (int64_t i = 0; i < weights.desc().elements(); ++i)
      ASSERT_EQ(static_cast<float>(packed_weight(packed, i / depth, i % depth)), weights.raw(i)) << "at " << i;
  }
}

TEST(StripPacking, KeepsEveryWeightOfEveryFormat) {
  for (const DTypeTraits& type : kDTypes) {
    if (!is_block_scaled(type.dtype)) continue;
    SCOPED_TRACE(type.name);
    const int64_t depth = type.dtype >= DType::int4_16 ? 301 : 5 * type.block_values;
    expect_same_weights(random_blocks({{21, depth}, type.dtype}, 1, "weights"));
  }
}

TEST(StripPacking, KeepsSixteenBitWeights) {
  Tensor weights = Tensor::zeros({{19, 101}, DType::f16});
  for (int64_t i = 0; i < weights.desc().elements(); ++i)
    store_raw(DType::f16, &weights.bytes()[2 * i], static_cast<double>(i + 1));
  expect_same_weights(weights);
}

TEST(StripPacking, NarrowsScalesOnlyIfThatLosesNothing) {
  Tensor weights = random_blocks({{3, 64}, DType::int4_32}, 1, "weights");
  EXPECT_EQ(pack_strips(weights, 1).format.factor_bits, 16);
  weights.bytes()[0] |= std::byte{1};
  EXPECT_EQ(pack_strips(weights, 1).format.factor_bits, 32);
  expect_same_weights(weights);
}

}  // namespace
}  // namespace layercheck::opencl
