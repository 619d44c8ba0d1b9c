#include <gtest/gtest.h>

#include "app/judge/comparison.hpp"
#include "tests/verdict/model_verdict.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;

constexpr const char* kDeclared = " --declares truncating_accumulator";

TEST(MatrixUnit, WhatAnH100GivesBesideASubnormalFactorPasses) {
  const auto verdict = [](const std::string& declaration, double value) {
    const Case item = case_from(
        "convolution --shape 1x4x1x14 --out-channels 10 --kernel 1 --no-bias --dtype f16 --fill extremes --seed 2" +
        declaration);
    const Expectation truth = expectation_of(item);
    Tensor output = Tensor::from_raw(truth.problem().output(), truth.values());
    output.set_raw(9 * 14 + 11, value);
    return result_of(item, truth, output).status;
  };
  // The sum is 2^-28 short of a tie, and the card loses that term beside 2^-24 * 65504.
  constexpr double kGiven = -0x1.04p-8;
  EXPECT_EQ(verdict("", kGiven), Status::failed);
  EXPECT_EQ(verdict(kDeclared, kGiven), Status::passed);
  EXPECT_EQ(verdict(kDeclared, kGiven - 0x1p-18), Status::failed);
}

TEST(MatrixUnit, ASubnormalFactorCutsTheOtherTermsAsANormalOneWould) {
  for (const char* layer :
       {"fully_connected --shape 60x4 --out-features 50 --no-bias", "gemm --m 60 --n 50 --k 7 --alpha 300",
        "convolution --shape 2x2x9x9 --out-channels 20 --kernel 2 --no-bias"}) {
    for (const char* dtype : {"f16", "bf16"}) {
      const std::string flags = fmt::format("{} --dtype {} --type dst=f32 --fill extremes{}", layer, dtype, kDeclared);
      for (const Quirk unit : {Quirk::matrix_unit, Quirk::early_matrix_unit})
        EXPECT_EQ(verdict_on_model(flags, unit).status, Status::passed) << flags;
      EXPECT_EQ(verdict_on_model(flags, Quirk::dropped_last_term).status, Status::failed) << flags;
    }
  }
}

TEST(MatrixUnit, InFp8ItCanCutAWholeRunAway) {
  const Case item = case_from(
      "fully_connected --shape 1x32 --out-features 1 --no-bias --type src=f8e4m3,weights=f8e4m3 "
      "--quant src=1 --quant weights=1 --declares fp8_accumulator");
  const Problem problem = item.problem();
  std::vector<double> src(32, 0x1p-6);
  std::vector<double> weights(32, 0x1.ep-6);
  src[0] = 0x1p-9;
  weights[0] = 448;
  const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), src),
                                   Tensor::from_raw(problem.input(1), weights)};
  const reference::Question question{problem, inputs};
  const reference::Answer answer = reference::answers(question)[0];
  const double given = selftest::run_model(problem, inputs, Quirk::fp8_matrix_unit).raw(0);
  EXPECT_EQ(given, src[0] * weights[0]);
  const double share = (answer.values[0] - given) / answer.budget(question, item.declares)[0].below;
  EXPECT_GT(share, 0.25);
  EXPECT_LT(share, 1);
}

TEST(MatrixUnit, ADeepSumOfSubnormalsStillShowsADroppedTerm) {
  const std::string layer = "fully_connected --shape 8x16384 --out-features 8 --no-bias ";
  const std::string f16 = layer + "--dtype f16 --type dst=f32 --input src=normal:0:1e-7" + kDeclared;
  EXPECT_EQ(verdict_on_model(f16, Quirk::early_matrix_unit).status, Status::passed);
  EXPECT_EQ(verdict_on_model(f16, Quirk::dropped_last_term).status, Status::failed);
  const std::string fp8 =
      layer + "--type src=f8e4m3,weights=f8e4m3 --input src=normal:0:0.003 --declares fp8_accumulator";
  EXPECT_EQ(verdict_on_model(fp8, Quirk::fp8_matrix_unit).status, Status::passed);
  EXPECT_EQ(verdict_on_model(fp8, Quirk::dropped_last_term).status, Status::failed);
}

/// The allowances of one row times a matrix of two columns.
std::pair<float, float> allowed_in_gemm(const std::string& dtype, const std::vector<double>& a,
                                        const std::vector<double>& b) {
  const reference::Budget budget =
      budget_on(fmt::format("gemm --m 1 --n 2 --k {} --dtype {} --type dst=f32{}", a.size(), dtype, kDeclared), a, b);
  return {budget[0].above, budget[1].above};
}

TEST(MatrixUnit, OnlyAnOutputWithASubnormalFactorGains) {
  const std::vector<double> b{65504, 0, 0x1p-14, 0x1p-14};
  const auto [beside_subnormal, apart] = allowed_in_gemm("f16", {0x1p-24, 0x1p-14}, b);
  EXPECT_GT(beside_subnormal, 0x1p-21);
  EXPECT_LT(beside_subnormal, 0x1p-18);
  EXPECT_EQ(apart, allowed_in_gemm("f16", {0x1p-14, 0x1p-14}, b).second);
}

TEST(MatrixUnit, AnOutlierWidensNoOtherOutput) {
  const std::vector<double> tiny(1024, 0x1p-20);
  std::vector<double> b(2048, 0.75);
  const float plain = allowed_in_gemm("f16", tiny, b).first;
  EXPECT_LT(2 * plain, tiny[0] * b[0]) << "a dropped term must show";
  b[1] = 2000;
  EXPECT_EQ(allowed_in_gemm("f16", tiny, b).first, plain);
}

TEST(MatrixUnit, WeightsWithAZeroPointWidenNoOtherOutput) {
  const auto allowed = [](double other_code) {
    std::vector<double> codes(64, 129);
    codes[32] = other_code;
    return budget_on(std::string("fully_connected --shape 1x32 --out-features 2 --no-bias --dtype f16 "
                                 "--type dst=f32,weights=qasymm8 --quant weights=1:128") +
                         kDeclared,
                     std::vector<double>(32, 0x1p-24), codes)[0];
  };
  EXPECT_EQ(allowed(129), allowed(255));
}

TEST(MatrixUnit, AnF32FactorIsRaisedAsTheTypeThatItIsRoundedTo) {
  const auto allowed = [](const char* types, const char* also) {
    return budget_on(
               fmt::format("fully_connected --shape 1x2 --out-features 1 --no-bias {}{}{}", types, kDeclared, also),
               {0x1p-24, 0x1p-14}, {65504, 0x1p-14})[0]
        .above;
  };
  const float in_f16 = allowed("--dtype f16 --type dst=f32", "");
  EXPECT_NEAR(allowed("--type weights=f16", ",rounded_intermediates"), in_f16, in_f16 / 1000);
  EXPECT_LT(allowed("--type weights=f16", ""), in_f16 / 100);
}

TEST(MatrixUnit, AnF32FactorThatRoundsToZeroIsNotRaised) {
  const std::string flags = "fully_connected --shape 1x2 --out-features 1 --no-bias --type weights=f16";
  EXPECT_LT(budget_on(flags + kDeclared + ",rounded_intermediates", {1e-20, 1e-20}, {1, 1})[0].above, 1e-25);
}

/// The allowance of one output, whose fp8 weights a kernel scales to f16 first.
float allowed_with_scale(double scale, const std::vector<double>& src, const std::vector<double>& weights) {
  return budget_on(fmt::format("fully_connected --shape 1x{} --out-features 1 --no-bias --dtype f16 "
                               "--type dst=f32,weights=f8e4m3 --quant weights={}{},rounded_weights",
                               src.size(), scale, kDeclared),
                   src, weights)[0]
      .above;
}

TEST(MatrixUnit, AScaleCanGiveProductsBitsToLose) {
  // In every four, three products are just the last place that is kept beside 2^-14 * 256, and lose their eighth.
  std::vector<double> weights(256, 0x1p-5);
  for (std::size_t k = 0; k < weights.size(); k += 4) weights[k] = k % 8 == 0 ? 256 : -256;
  const std::vector<double> src(weights.size(), 0x1p-24);
  const double lost = 192 * 0x1p-29 / 8;
  EXPECT_GT(allowed_with_scale(1.125, src, weights), lost);
  EXPECT_LT(allowed_with_scale(1, src, weights), lost);
}

TEST(MatrixUnit, AScaleCanMakeAWeightSubnormal) {
  const std::vector<double> src{32768, 0x1p-10};
  EXPECT_GT(allowed_with_scale(0x1p-14, src, {0x1p-6, 1}), 0x1p-22) << "the last place beside 32768 * 2^-14";
  EXPECT_LT(allowed_with_scale(0x1p-14, src, {0, 1}), 0x1p-40);
}

TEST(MatrixUnit, ADecodedWeightIsRaisedOnlyBesideTheValueThatItMeets) {
  EXPECT_LT(allowed_with_scale(0x1p-14, {32768, 0, 0x1p-7}, {0, 0.25, 1}), 0x1p-40);
}

TEST(MatrixUnit, ADeepSumOfDecodedWeightsStillShowsADroppedTerm) {
  const std::vector<double> ones(4096, 1);
  EXPECT_LT(allowed_with_scale(0x1p-24, balanced(4096, 0.75), ones), 0.75 * 0x1p-24 / 10) << "subnormal weights";
  EXPECT_LT(allowed_with_scale(1.5, balanced(4096, 0x1p-24), ones), 1.5 * 0x1p-24 / 10) << "a scale that f16 holds";
  EXPECT_LT(allowed_with_scale(1.7, balanced(4096, 0x1p-24), ones), 1.7 * 0x1p-24 / 2) << "one that it does not";
}

TEST(MatrixUnit, WeightsThatKernelsMayRoundDifferentlyCanAllLoseBits) {
  // Ours round to 256 and 2^-5, whose products have nothing to lose. One step less, and three in four are cut away.
  std::vector<double> weights(4096, 0x1p-5);
  for (std::size_t k = 0; k < weights.size(); k += 4) weights[k] = k % 8 == 0 ? 256 : -256;
  EXPECT_GT(allowed_with_scale(0.9999, std::vector(weights.size(), 0x1p-24), weights), 3072 * 0x1p-29);
}

TEST(MatrixUnit, RoundedWeightsErrInProportionToProductsBeyondF32) {
  const auto allowed = [](const std::vector<double>& src, const std::vector<double>& codes) {
    return budget_on(fmt::format("fully_connected --shape 1x{} --out-features 1 --no-bias --dtype bf16 "
                                 "--type dst=f32,weights=qasymm8 --quant weights=1.001:128{},rounded_weights",
                                 src.size(), kDeclared),
                     src, codes)[0]
        .above;
  };
  EXPECT_GT(allowed({0x1p126, -0x1p126}, {228, 228}), 0x1p126 / 2) << "a step of bf16 at 100";
  const std::vector<double> ones(4096, 129);
  EXPECT_LT(allowed(std::vector(4096, 0x1p110), ones), 4096 * 0x1p110 / 10) << "only the offsets' sum passes f32";
}

TEST(MatrixUnit, OnlyProductsThatCancelBeyondF32AreNotJudged) {
  const auto [large, small] = allowed_in_gemm("bf16", {2e38, 1}, {1, 0, 0, 1e8});
  EXPECT_LT(large, 1e33);
  EXPECT_LT(small, 100);
  const auto [cancelled, overflowing] = allowed_in_gemm("bf16", {2e38, 2e38}, {1e30, 1e30, -1e30, 0});
  EXPECT_TRUE(std::isinf(cancelled));
  EXPECT_FALSE(std::isinf(overflowing));
}

}  // namespace
}  // namespace layercheck::testing
