// Sums whose factors or terms leave a type's range only inside a kernel.

#include <gtest/gtest.h>

#include <cstring>

#include "tests/verdict/model_verdict.hpp"

namespace layercheck::testing {
namespace {

reference::Allowance allowed_in_dot(const std::string& flags, const std::vector<double>& src,
                                    const std::vector<double>& weights) {
  return budget_on(fmt::format("fully_connected --shape 1x{} --out-features 1 --no-bias {}", src.size(), flags), src,
                   weights)[0];
}

/// One term is 2^-15, and has a factor that only `rounding` makes an f16 subnormal.
void expect_flushed_only_after(const std::string& rounding, const std::string& flags, const std::vector<double>& src,
                               const std::vector<double>& weights) {
  const auto allowed = [&](const std::string& declared) {
    return allowed_in_dot(flags + " --declares " + declared, src, weights);
  };
  const reference::Allowance both = allowed(rounding + ",flushes_subnormals");
  EXPECT_NEAR(both.below, 0x1p-15, 0x1p-30);
  EXPECT_LT(both.above, 0x1p-30);
  EXPECT_LT(allowed(rounding).below, 0x1p-30);
  EXPECT_LT(allowed("flushes_subnormals").below, 0x1p-30);
}

TEST(RangeEnds, AnF32InputMayBeFlushedOnceItIsRoundedToF16) {
  expect_flushed_only_after("rounded_intermediates", "--type weights=f16", {0x1p-15, 0x1p-10}, {1, 1});
}

TEST(RangeEnds, AWeightMayBeFlushedOnceItIsDecodedToF16) {
  expect_flushed_only_after("rounded_weights", "--dtype f16 --type dst=f32,weights=f8e4m3 --quant weights=0.0009765625",
                            {1, 1}, {0x1p-5, 1});
}

TEST(RangeEnds, AnF32InputMayBeRoundedToTheTypeOfDecodedWeights) {
  const auto allowed = [](const std::string& declared, double value) {
    return allowed_in_dot("--type weights=f8e4m3 --quant weights=1 --declares " + declared, {value}, {1}).below;
  };
  EXPECT_NEAR(allowed("rounded_weights,rounded_intermediates", 1 + 0x1p-12), 0x1p-12, 0x1p-20);
  EXPECT_LT(allowed("rounded_weights", 1 + 0x1p-12), 0x1p-20);
  EXPECT_LT(allowed("rounded_intermediates", 1 + 0x1p-12), 0x1p-20);
  EXPECT_NEAR(allowed("rounded_weights,rounded_intermediates,flushes_subnormals", 0x1p-15), 0x1p-15, 0x1p-30);
}

TEST(RangeEnds, AFlushedWeightMeetsTheQuantizedInput) {
  // The second value becomes 2, so flushing its weight takes more than 1.75 would.
  std::vector<double> src(32);
  std::vector<double> weights(32);
  src[0] = 127;
  src[1] = 1.75;
  weights[1] = 0x1p-5;
  const reference::Allowance allowed = allowed_in_dot(
      "--type weights=f8e4m3 --quant weights=0.0009765625 --declares "
      "rounded_weights,flushes_subnormals,int8_activations:32",
      src, weights);
  EXPECT_NEAR(allowed.below, 0x1p-14, 0x1p-30);
}

TEST(RangeEnds, AWeightAtTheLeastNormalNumberMayBeKeptOrFlushed) {
  // Rounded once, the first weight is a step below 2^-14. With the scale rounded first, it is 2^-14.
  const reference::Allowance allowed = allowed_in_dot(
      "--dtype f16 --type weights=f8e4m3 --quant weights=0.00017745916557032615 "
      "--declares rounded_weights,flushes_subnormals",
      {1, 1}, {0.34375, -0.3125});
  const double second_weight = 0.3125 * 0.00017745916557032615;
  EXPECT_NEAR(allowed.above, second_weight, second_weight / 100);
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

TEST(RangeEnds, AnMxfp4ScaleCanLiftFurtherThanF16Reaches) {
  const Case item = case_from("fully_connected --shape 1x32 --out-features 1 --no-bias --type weights=mxfp4");
  const Problem problem = expectation_of(item).problem();
  std::vector<double> src{0x1p118, 0x1p93, -0x1p118};
  src.resize(32);
  std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), src),
                             Tensor::from_raw(problem.input(1), std::vector<double>(32))};
  // A scale of 2^30, and three codes of 4.
  const std::array<uint8_t, 17> block{127 + 30, 6, 6, 6};
  std::memcpy(inputs[1].bytes().data(), block.data(), block.size());
  const reference::Question question{problem, inputs};
  const reference::Answer answer = std::move(reference::answers(question)[0]);
  EXPECT_EQ(answer.values[0], 0x1p125);
  EXPECT_FALSE(answer.budget(question, item.declares)[0].is_judged()) << "roundings of 2^150 pass f32";
}

TEST(RangeEnds, OutsideAMatrixUnitProductsThatOverflowExcuseNoFiniteResult) {
  const reference::Allowance allowed =
      allowed_in_dot("--dtype bf16 --type dst=f32,weights=qasymm8 --quant weights=1.001:0 --declares rounded_weights",
                     {0x1p127, -0x1p127}, {200, 200});
  EXPECT_LT(allowed.wider_side(), 0x1p122);
  EXPECT_TRUE(allowed.may_overflow);
}

TEST(RangeEnds, TheDriftOfSumsThatOverflowExcusesNoFiniteResult) {
  std::vector<double> src(4096, 0x1p127);
  std::fill_n(src.begin(), src.size() / 2, -0x1p127);
  const reference::Allowance allowed = allowed_in_dot("--dtype f32", src, std::vector(src.size(), 60000.1));
  EXPECT_LT(allowed.wider_side(), 0x1p119);
  EXPECT_TRUE(allowed.may_overflow);
}

TEST(RangeEnds, TheRoundingsOfWeightsAddUpWhileEachProductFits) {
  // The norm of these terms is 8 times the largest f32, though no partial sum in order passes it.
  const std::vector<double> src = balanced(1024, 0x1p126);
  const reference::Allowance allowed = allowed_in_dot(
      "--dtype bf16 --type dst=f32,weights=qasymm8 --quant weights=1.001:0 "
      "--declares rounded_weights",
      src, std::vector<double>(src.size(), 1));
  EXPECT_GT(allowed.below, 2.5 * 0x1p-8 * 0x1p131);
  EXPECT_TRUE(allowed.is_judged());
}

}  // namespace
}  // namespace layercheck::testing
