#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/tensor.hpp"
#include "datasets/fill.hpp"
#include "datasets/random.hpp"

namespace layercheck {
namespace {

TEST(DTypes, EverySixteenBitPatternSurvivesALoadAndAStore) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::qs16}) {
    for (uint32_t bits = 0; bits < 0x10000; ++bits) {
      const auto stored = std::bit_cast<std::array<std::byte, 2>>(static_cast<uint16_t>(bits));
      const double value = load_raw(dtype, stored.data());
      std::array<std::byte, 2> again{};
      store_raw(dtype, again.data(), value);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(load_raw(dtype, again.data())) : again == stored)
          << to_string(dtype) << " " << bits;
    }
  }
}

TEST(DTypes, RoundingIsToNearestEvenAndOverflowsOrSaturates) {
  EXPECT_EQ(round_to(DType::f16, 2049), 2048);
  EXPECT_EQ(round_to(DType::f16, 2051), 2052);
  EXPECT_EQ(round_to(DType::f16, 2049.0000001), 2050);  // Going through f32 would make this a tie.
  EXPECT_EQ(round_to(DType::f16, 65519.9), 65504);
  EXPECT_EQ(round_to(DType::f16, 65520), HUGE_VAL);
  EXPECT_EQ(round_to(DType::f16, 0x1p-25), 0);
  EXPECT_EQ(round_to(DType::f16, 0x1.8p-24), 0x1p-23);
  EXPECT_EQ(round_to(DType::bf16, 257), 256);
  EXPECT_EQ(round_to(DType::bf16, 259), 260);
  EXPECT_EQ(round_to(DType::qasymm8, 300), 255);
  EXPECT_EQ(round_to(DType::qasymm8_signed, -2.5), -2);
}

TEST(DTypes, RoundingToF32IsTheHardwares) {
  const RandomStream random(1, "values");
  for (int i = 0; i < 20000; ++i) {
    const double value = std::ldexp(random.uniform(i, -1, 1), i % 270 - 150);
    ASSERT_EQ(round_to(DType::f32, value), static_cast<float>(value));
  }
}

TEST(DTypes, EveryCodecAgreesWithItsRow) {
  for (const DTypeTraits& type : kDTypes) {
    if (type.kind == DTypeKind::block_scaled) continue;
    const double beyond = type.overflow == Overflow::infinity ? HUGE_VAL : type.highest;
    const double least = step_at(type, 0);
    const Tensor tensor = Tensor::from_raw({{4}, type.dtype}, std::array{type.lowest, type.highest, least, 1e300});
    EXPECT_EQ(tensor.real_values(), (std::vector{type.lowest, type.highest, least, beyond})) << type.name;
  }
}

TEST(DTypes, AFloatWithoutInfinitiesSaturatesAndUsesItsTopExponent) {
  const DTypeTraits e4m3{.kind = DTypeKind::floating,
                         .bits = 8,
                         .overflow = Overflow::saturate,
                         .lowest = -448,
                         .highest = 448,
                         .fraction_bits = 3,
                         .min_exponent = -6};
  EXPECT_EQ(step_at(e4m3, 300), 32);
  EXPECT_EQ(step_at(e4m3, 0), 0x1p-9);
  EXPECT_EQ(round_to(e4m3, 300), 288);
  EXPECT_EQ(round_to(e4m3, 470), 448);
  EXPECT_EQ(round_to(e4m3, -HUGE_VAL), -448);
  EXPECT_TRUE(std::isnan(round_to(e4m3, NAN)));
}

TEST(DTypes, ABlockFormatIsSizedByWholeBlocksAndRoundsNoLoneValue) {
  const DTypeTraits q4{.kind = DTypeKind::block_scaled, .bits = 4, .block_values = 32, .block_bytes = 18};
  EXPECT_EQ(q4.row_bytes(32), 18);
  EXPECT_EQ(q4.row_bytes(33), 36);
  EXPECT_THROW(round_to(q4, 1), std::logic_error);
  EXPECT_THROW(step_at(q4, 1), std::logic_error);
}

TEST(Shapes, ProductsAreRefusedBeforeTheyOverflow) {
  EXPECT_EQ(element_count(Shape{2, 3, 4}), 24);
  EXPECT_EQ(element_count(Shape{65536, 32768}), int64_t{1} << 31);
  EXPECT_THROW(element_count(Shape{1 << 20, 1 << 20, 2}), InputError);
  EXPECT_THROW(element_count(Shape{2, int64_t{1} << 62, 4}), InputError);
}

TEST(Tensors, LayoutAndPaddingAreStrides) {
  const TensorDesc desc{{2, 3, 4, 5}, DType::f16, Layout::nhwc, {1, 2, 0, 1}};
  EXPECT_EQ(desc.strides(), (Shape{144, 1, 36, 6}));
  EXPECT_EQ(desc.offset(), 8);
  EXPECT_EQ(desc.storage_bytes(), 2 * 2 * 144);
}

TEST(Tensors, ElementsSurviveAnyLayoutAndPadding) {
  const RandomStream random(2, "layouts");
  uint64_t draw = 0;
  for (int trial = 0; trial < 200; ++trial) {
    TensorDesc desc{Shape(random.integer(draw++, 1, 5)), trial % 2 == 0 ? DType::f32 : DType::qs16};
    for (int64_t& extent : desc.shape) extent = random.integer(draw++, 1, 4);
    for (int64_t& side : desc.padding) side = random.integer(draw++, 0, 2);
    if (desc.rank() == 4) desc.layout = Layout::nhwc;
    Tensor stored = Tensor::zeros(desc);
    copy_elements(Tensor::from_raw(desc, generate_fill({FillKind::ramp}, desc, {}, 1, "src")), stored);
    for (int64_t i = 0; i < desc.elements(); ++i) {
      int64_t position = desc.offset();
      for (int64_t axis = 0; axis < desc.rank(); ++axis)
        position += unravel(i, desc.shape)[axis] * desc.strides()[axis];
      ASSERT_EQ(stored.raw(position), i);
    }
  }
}

/// Special values, ties, and every size from below the type's subnormals to beyond its limits.
double awkward_value(const DTypeTraits& type, const RandomStream& random, int64_t i) {
  const std::array<double, 8> special{0.0, -0.0, HUGE_VAL, -HUGE_VAL, NAN, -NAN, type.lowest, type.highest};
  if (i % 5 == 0) return special[i / 5 % special.size()];
  const int64_t exponent = random.integer(2 * i, std::ilogb(step_at(type, 0)) - 2, std::ilogb(type.highest) + 2);
  const double value = std::ldexp(random.uniform(2 * i + 1, -1, 1), static_cast<int>(exponent));
  return i % 5 == 1 ? round_to(type, value) + step_at(type, value) / 2 : value;
}

TEST(Tensors, BulkAccessGivesTheBitsOfSingleAccess) {
  constexpr int64_t kLength = 600;
  for (const DTypeTraits& type : kDTypes) {
    if (type.block_values > 1) continue;
    for (uint64_t seed = 0; seed < 40; ++seed) {
      const RandomStream random(seed, "bulk");
      const int64_t first = random.integer(4 * kLength, 0, 20);
      std::vector<double> values(random.integer(4 * kLength + 1, 0, kLength - first));
      Tensor single = Tensor::zeros({{kLength}, type.dtype});
      for (uint64_t i = 0; std::byte & byte : single.bytes())
        byte = static_cast<std::byte>(random.integer(i++, 0, 255));
      Tensor bulk = single;

      bulk.read_raw(first, values);
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        ASSERT_EQ(std::bit_cast<uint64_t>(values[i]), std::bit_cast<uint64_t>(single.raw(first + i))) << type.name;
        values[i] = awkward_value(type, random, i);
        single.set_raw(first + i, values[i]);
      }
      bulk.write_raw(first, values);
      ASSERT_TRUE(std::ranges::equal(bulk.bytes(), single.bytes())) << type.name << ", seed " << seed;
    }
  }
}

TEST(Tensors, BulkAccessStaysInsideTheBuffer) {
  Tensor tensor = Tensor::zeros({{4}});
  std::array<double, 3> values{};
  EXPECT_THROW(tensor.read_raw(2, values), std::logic_error);
  EXPECT_THROW(tensor.write_raw(-1, values), std::logic_error);
}

TEST(Tensors, RealValuesUseEachChannelsScale) {
  for (const int64_t length : {1, 700, 5000}) {
    const TensorDesc desc{.shape = {4, length}, .dtype = DType::qs16, .quant = {{0.5F, 2, 3, 0.25F}, 7}};
    const Tensor tensor = Tensor::from_raw(desc, generate_fill({FillKind::ramp}, {desc.shape}, {}, 1, "src"));
    const std::vector<double> values = tensor.real_values();
    for (int64_t i = 0; i < desc.elements(); ++i)
      ASSERT_EQ(values[i], desc.quant.scale(i / length) * (tensor.raw(i) - 7));
  }
}

TEST(Tensors, ShapeAndPaddingChangeOnlyUntilAllocation) {
  Tensor tensor(TensorDesc{{2, 2}});
  EXPECT_THROW(tensor.bytes(), std::logic_error);
  tensor.set_shape({3, 4});
  tensor.set_padding({0, 1, 0, 1});
  tensor.allocate();
  EXPECT_EQ(tensor.bytes().size(), 3 * 6 * 4);
  EXPECT_THROW(tensor.set_shape({3, 4}), std::logic_error);
  EXPECT_THROW(tensor.set_padding({}), std::logic_error);
  EXPECT_THROW(tensor.allocate(), std::logic_error);
}

TEST(Fills, RandomSignKeepsEveryValueAwayFromZero) {
  int negative = 0;
  for (const double value : generate_fill({}, {{4000}}, {}, 7, "src")) {
    ASSERT_TRUE(std::abs(value) >= 0.5 && std::abs(value) < 1);
    negative += value < 0 ? 1 : 0;
  }
  EXPECT_NEAR(negative, 2000, 150);
}

TEST(Fills, SeedAndOperandEachChangeTheData) {
  const auto draw = [](uint64_t seed, const char* operand) { return generate_fill({}, {{8}}, {}, seed, operand); };
  EXPECT_EQ(std::set({draw(1, "src"), draw(1, "src"), draw(2, "src"), draw(1, "weights")}).size(), 3);
}

TEST(Text, ShellWordsStayOneWord) {
  EXPECT_EQ(shell_word("clip:0:6"), "clip:0:6");
  EXPECT_EQ(shell_word("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(shell_word(""), "''");
}

}  // namespace
}  // namespace layercheck
