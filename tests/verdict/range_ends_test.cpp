// Sums whose factors or terms leave a type's range only inside a kernel.

#include <gtest/gtest.h>

#include "tests/verdict/model_verdict.hpp"

namespace layercheck::testing {
namespace {

reference::Allowance allowed_in_dot(const std::string& flags, const std::vector<double>& src,
                                    const std::vector<double>& weights) {
  return budget_on(fmt::format("fully_connected --shape 1x{} --out-features 1 --no-bias {}", src.size(), flags), src,
                   weights)[0];
}

TEST(RangeEnds, AnF32InputMayBeFlushedOnceItIsRoundedToF16) {
  const auto allowed = [](const std::string& declared) {
    return allowed_in_dot("--type weights=f16 --declares " + declared, {0x1p-15, 0x1p-10}, {1, 1});
  };
  const reference::Allowance both = allowed("rounded_intermediates,flushes_subnormals");
  EXPECT_NEAR(both.below, 0x1p-15, 0x1p-30);
  EXPECT_LT(both.above, 0x1p-30);
  EXPECT_LT(allowed("rounded_intermediates").below, 0x1p-30);
  EXPECT_LT(allowed("flushes_subnormals").below, 0x1p-30);
}

TEST(RangeEnds, AWeightMayBeFlushedOnceItIsDecodedToF16) {
  const auto allowed = [](const std::string& declared) {
    const char* flags = "--dtype f16 --type dst=f32,weights=f8e4m3 --quant weights=0.0009765625 --declares ";
    return allowed_in_dot(flags + declared, {1, 1}, {0x1p-5, 1});
  };
  const reference::Allowance both = allowed("rounded_weights,flushes_subnormals");
  EXPECT_NEAR(both.below, 0x1p-15, 0x1p-30);
  EXPECT_LT(both.above, 0x1p-30);
  EXPECT_LT(allowed("rounded_weights").below, 0x1p-30);
  EXPECT_LT(allowed("flushes_subnormals").below, 0x1p-30);
}

TEST(RangeEnds, AScaleAfterTheSumLiftsItsErrorToo) {
  const std::string flags = "--type weights=qasymm8_signed --quant weights=1099511627776:0";
  // In f32 the second term is lost beside the first, and the scale is 2^40.
  const reference::Allowance allowed = allowed_in_dot(flags, {0x1p100, 0x1p75, -0x1p100}, {1, 1, 1});
  EXPECT_GT(allowed.below, 0x1p115);
  EXPECT_LT(allowed.below, 0x1p121);
  EXPECT_FALSE(allowed_in_dot(flags, {0x1p120, 0x1p95, -0x1p120}, {1, 1, 1}).is_judged());
  EXPECT_TRUE(allowed_in_dot(flags, {0x1p120, 0x1p95, 0x1p120}, {1, 1, 1}).is_judged()) << "it must overflow";
}

TEST(RangeEnds, OutsideAMatrixUnitProductsThatOverflowExcuseNoFiniteResult) {
  const reference::Allowance allowed =
      allowed_in_dot("--dtype bf16 --type dst=f32,weights=qasymm8 --quant weights=1.001:0 --declares rounded_weights",
                     {0x1p127, -0x1p127}, {200, 200});
  EXPECT_LT(allowed.wider_side(), 0x1p122);
  EXPECT_TRUE(allowed.may_overflow);
}

}  // namespace
}  // namespace layercheck::testing
