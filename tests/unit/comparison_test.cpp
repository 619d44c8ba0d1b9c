#include "app/judge/comparison.hpp"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "tests/unit/cases.hpp"

namespace layercheck {
namespace {

bool accepts(const std::string& words, const std::vector<double>& output) {
  const Case item = testing::case_from(words);
  const Expectation expectation = expectation_of(item);
  return compare(expectation, Tensor::from_raw(expectation.problem().output(), output), {item.declares, item.tolerance})
      .passed;
}

TEST(Verdict, AStoreThatTruncatesFails) {
  // 3 * 683.5 = 2050.5 rounds to 2050, and 3 * 684.5 = 2053.5 to 2054.
  const std::string words =
      R"(activation --shape 2 --activation linear:3:0 --dtype f16 --input src={"values":[683.5,684.5]})";
  EXPECT_TRUE(accepts(words, {2050, 2054}));
  EXPECT_FALSE(accepts(words, {2050, 2052}));
}

TEST(Verdict, TheSmallerStepBelowAPowerOfTwoIsNoExcuse) {
  EXPECT_FALSE(accepts("activation --shape 1 --activation relu --fill constant:1", {1 - 0x1p-24}));
}

TEST(Verdict, NonFiniteValuesMustMatchInKindAndSign) {
  const std::string words = R"(activation --shape 3 --activation identity --input src={"values":["nan","inf",1]})";
  EXPECT_TRUE(accepts(words, {NAN, HUGE_VAL, 1}));
  EXPECT_FALSE(accepts(words, {0, HUGE_VAL, 1}));
  EXPECT_FALSE(accepts(words, {NAN, -HUGE_VAL, 1}));
  EXPECT_FALSE(accepts(words, {NAN, HUGE_VAL, NAN}));
}

TEST(Verdict, AResultBeyondTheTypeMustOverflow) {
  const std::string words = "activation --shape 1 --activation square --dtype f16 --fill constant:300";
  EXPECT_TRUE(accepts(words, {HUGE_VAL}));
  EXPECT_FALSE(accepts(words, {65504}));
}

TEST(Verdict, MovedDataKeepsEvenTheSignOfZero) {
  const std::string words = R"(permute --shape 2 --order 0 --input src={"values":[-0.0,1e-40]})";
  EXPECT_TRUE(accepts(words, {-0.0, 1e-40}));
  EXPECT_FALSE(accepts(words, {0.0, 1e-40}));
  EXPECT_FALSE(accepts(words, {-0.0, 0}));
}

TEST(Verdict, SumsOfIntegersAreExact) {
  const std::string words = "gemm --m 1 --n 1 --k 5000 --fill constant:1";
  EXPECT_TRUE(accepts(words, {5000}));
  EXPECT_FALSE(accepts(words, {5000.0005}));
}

TEST(Verdict, AnIntegerMayMissOnlyAtATie) {
  const std::string words =
      R"(activation --shape 2 --activation identity --dtype qasymm8 --quant src=1:0 --quant dst=4:10 --input src={"values":[2,7]})";
  EXPECT_TRUE(accepts(words, {10, 12}));
  EXPECT_TRUE(accepts(words, {11, 12}));
  EXPECT_FALSE(accepts(words, {10, 11}));
  EXPECT_TRUE(accepts(words + " --tolerance 1", {10, 11}));
}

TEST(Verdict, AddingTheZeroPointInF32MayMakeATie) {
  // 200 + 0.500001 is 200.5 in f32, which rounds to even.
  const std::string words =
      "activation --shape 1 --dtype qasymm8 --quant src=1:0 --fill constant:1 --activation linear:";
  EXPECT_TRUE(accepts(words + "0.500001:0 --quant dst=1:200", {200}));
  EXPECT_FALSE(accepts(words + "0.50003:0 --quant dst=1:200", {200}));
  EXPECT_FALSE(accepts(words + "0.500001:0 --quant dst=1:0", {0}));
}

TEST(Verdict, AnAllowanceBeyondF32IsNotCutShort) {
  // The first product rounds, the second cancels most of it, and alpha magnifies what was lost.
  const float sum = std::fma(-0.899F, FLT_MAX, 0.9F * FLT_MAX);
  EXPECT_TRUE(accepts(R"(gemm --m 1 --n 1 --k 2 --alpha 500 --input a={"values":[0.9,-0.899]} --input b=highest)",
                      {500 * sum}));
  // In f32 this position is 2^24.
  const double size = 3e38;
  const double cosine = std::cos(0x1p24);
  const double sine = std::sin(0x1p24);
  EXPECT_TRUE(accepts("rope --shape 1x1x1x2 --position 16777217 --input src=constant:3e38",
                      {size * (cosine - sine), size * (cosine + sine)}));
}

TEST(Verdict, AUsersToleranceReplacesTheBudget) {
  const std::string words = "activation --shape 4 --activation relu --fill constant:10 --tolerance ";
  EXPECT_TRUE(accepts(words + "0.5:0.1", {11.4, 10, 10, 8.6}));
  EXPECT_FALSE(accepts(words + "0.5:0.1", {11.6, 10, 10, 10}));
  EXPECT_TRUE(accepts(words + "0:0:0.25", {0, 10, 10, 10}));
  EXPECT_FALSE(accepts(words + "0:0:0.25", {0, 0, 10, 10}));
}

}  // namespace
}  // namespace layercheck
