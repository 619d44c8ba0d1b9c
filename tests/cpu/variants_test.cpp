#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/cpu/weighted_sum.hpp"

namespace layercheck::cpu {
namespace {

TEST(CpuVariants, TheBestIsTheWidestThenTheMostDemandingInAnyOrder) {
  using namespace feature;
  const Variant portable{&typeid(CopyFamily), nullptr, none, 4};
  const Variant narrow{&typeid(CopyFamily), nullptr, avx2 | fma | f16c, 4};
  const Variant wide{&typeid(CopyFamily), nullptr, avx512f, 16};
  const Variant of_another_family{&typeid(ConvertFamily), nullptr, none, 16};
  std::array variants{&portable, &narrow, &wide, &of_another_family};
  std::ranges::sort(variants);
  do {
    const auto best = [&](Features allowed) { return &best_variant(variants, typeid(CopyFamily), allowed); };
    EXPECT_EQ(best(avx2 | fma), &portable);
    EXPECT_EQ(best(avx2 | fma | f16c), &narrow);
    EXPECT_EQ(best(avx2 | fma | f16c | avx512f), &wide);
  } while (std::ranges::next_permutation(variants).found);
}

TEST(CpuVariants, ATieOrNoVariantIsAnError) {
  const Variant one{&typeid(CopyFamily), nullptr, feature::fma, 4};
  const Variant other{&typeid(CopyFamily), nullptr, feature::f16c, 4};
  const std::array variants{&one, &other};
  EXPECT_THROW(best_variant(variants, typeid(CopyFamily), feature::fma | feature::f16c), std::logic_error);
  EXPECT_THROW(best_variant(variants, typeid(CopyFamily), feature::none), std::logic_error);
}

// Planning code pads its buffers to Isa::lanes.
TEST(CpuVariants, AllFamiliesOfABackendHaveOneWidth) {
  ASSERT_FALSE(linked_variants().empty());
  for (const Isa& isa : available_isas()) {
    for (const Variant* variant : linked_variants())
      EXPECT_EQ(best_variant(linked_variants(), *variant->family, isa.features).lanes, isa.lanes) << isa.name;
  }
}

TEST(CpuVariants, ABackendTakesEachVariantThatWasBuiltForItsFeatures) {
  for (const Isa& isa : available_isas()) {
    EXPECT_EQ(&best_isa(isa.features), &isa);
    int own = 0;
    for (const Variant* variant : linked_variants()) {
      if (variant->needs != isa.features) continue;
      EXPECT_EQ(&best_variant(linked_variants(), *variant->family, isa.features), variant) << isa.name;
      ++own;
    }
    EXPECT_GT(own, 0) << isa.name;
  }
}

TEST(CpuTypes, WhatIsNotHandledIsAnError) {
  using enum DType;
  std::array<int64_t, 4> source{};
  std::array<int64_t, 4> result{};
  const Planes planes{source.data(), 2, result.data(), 2, 2, 2};
  for (const Isa& isa : available_isas()) {
    for (const auto& pair : {std::pair{qasymm16, f32},
                             {s32, f32},
                             {f32, s32},
                             {f32, qasymm16},
                             {qasymm8, f16},

                             {bf16, qasymm8},
                             {qs16, qs8}}) {
      EXPECT_THAT([&] { isa.conversions.convert(planes, pair.first, pair.second, {}); },
                  testing::ThrowsMessage<std::logic_error>(
                      testing::EndsWith("from " + to_string(pair.first) + " to " + to_string(pair.second))));
    }
    EXPECT_THROW(isa.conversions.convert(planes, qasymm8, qs16, {}), std::logic_error);
    EXPECT_THROW(isa.conversions.scale_sums(planes, {}, f16, 0), std::logic_error);
    EXPECT_THROW(isa.transposes.transpose(planes, 8), std::logic_error);
    EXPECT_THROW(isa.float_tiles.of_width(qs16, 1), std::logic_error);
    EXPECT_THROW(OperandFormat(Problem{nullptr, qs16, {{"src", {{4}, qs16}}}}, 0), std::logic_error);
  }
  EXPECT_THROW(View::dense(source.data(), f16, {4}).floats(), std::logic_error);
}

TEST(CpuShares, StayExactWhereCountsMultiplyPast64Bits) {
  constexpr int64_t kTotal = int64_t{1} << 40;
  constexpr int64_t kParts = int64_t{1} << 30;
  const Range last = share_of(kTotal, kParts, kParts - 1);
  EXPECT_EQ(last.count, 1024);
  EXPECT_EQ(last.end(), kTotal);
}

}  // namespace
}  // namespace layercheck::cpu
