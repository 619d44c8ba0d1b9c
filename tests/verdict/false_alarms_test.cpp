#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "app/judge/comparison.hpp"
#include "app/selftest/models/model.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

TEST(FalseAlarms, AnIntermediateThatLeavesTheRangeOfF32IsNoFailure) {
  const Sandbox sandbox;
  const auto accuracy_of = [&](const std::string& flags) {
    const Json entry = sandbox.report("run --backend cpu " + flags)["cases"][0];
    EXPECT_EQ(entry["status"], "passed") << flags;
    return entry["accuracy"];
  };
  EXPECT_GT(
      accuracy_of("winograd_output_transform --shape 1x8x16x16 --kernel 5 --tile 4 --fill full_range")["unjudged"], 0);
  EXPECT_EQ(
      accuracy_of("gemm --m 1 --n 1 --k 1 --alpha 0.01 --input a=constant:30 --input b=constant:3e38")["unjudged"], 1);
  accuracy_of(
      "convolution --shape 1x8x12x12 --out-channels 8 --kernel 3 --tile 4 --no-bias "
      "--input src=uniform:-1e-41:1e-41 --input weights=uniform:-1e10:1e10");
}

TEST(FalseAlarms, ASampleOnAPixelMayMeetANanOnEitherSideOfIt) {
  const Finished finished = Sandbox().run(
      "run roi_align --shape 1x2x3x2,2x3x9x7 --boxes 9 --pooled 1x3 --sampling-ratio 2 --aligned --seed 1..40 "
      "--input src=sprinkled:nan --backend cpu");
  EXPECT_EQ(finished.exit_code, 0) << finished.out;
}

TEST(FalseAlarms, OverflowExcusesNoFiniteValue) {
  const Case item = case_from("gemm --m 1 --n 1 --k 1 --alpha 0.01 --input a=constant:30 --input b=constant:3e38");
  const Expectation expectation = expectation_of(item);
  EXPECT_TRUE(ElementJudge(expectation, {})(0, 1e37).is_wrong());
}

TEST(FalseAlarms, ALargeBiasExcusesNoNan) {
  const Case item = case_from("gemm --m 1 --n 1 --k 64 --alpha 1e-30 --beta 1e10");
  EXPECT_TRUE(ElementJudge(expectation_of(item), {})(0, NAN).is_wrong());
}

/// Whether a model passes when `src` holds `value(index)`.
bool passes_on(const std::string& flags, selftest::Quirk order, double (*value)(double)) {
  Case item = case_from(flags);
  std::vector<double> src(item.problem().input().elements());
  for (std::size_t i = 0; i < src.size(); ++i) src[i] = value(static_cast<double>(i));
  item.inputs["src"] = src;
  const Expectation expectation = expectation_of(item);
  return compare(expectation, selftest::run_model(item.problem(), expectation.inputs(), order), {}).passed;
}

TEST(FalseAlarms, DriftsThatOnlyOneOrderMeetsPass) {
  using enum selftest::Quirk;
  EXPECT_TRUE(passes_on("fully_connected --shape 1x16384 --out-features 2 --input weights=constant:0.7", lane_sums,
                        [](double i) { return i == 0 ? 100 : 0.001 - 0.002 * std::fmod(i, 2); }));
  EXPECT_TRUE(passes_on("softmax --shape 1x256000", none, [](double i) { return i == 0 ? 18 : 0.3 * std::sin(i); }));
  EXPECT_TRUE(passes_on("softmax --shape 1x152000", online_softmax,
                        [](double i) { return 1e-5 * i + (std::fmod(i, 16) == 0 ? 1 : 0); }));
}

TEST(FalseAlarms, ADeviceMayReadSubnormalF32AsZero) {
  const Case item = case_from("activation --activation sqrt --shape 1 --fill constant:1e-40");
  const Expectation expectation = expectation_of(item);
  const ElementJudge judge(expectation, {});
  EXPECT_FALSE(judge(0, 0).is_wrong());
  EXPECT_FALSE(judge(0, expectation.values()[0]).is_wrong());
  EXPECT_TRUE(judge(0, 2e-20).is_wrong());
}

TEST(FalseAlarms, FlushingF16MustBeDeclared) {
  for (const char* flags : {"activation --activation sqrt --shape 65536 --fill all_values", "softmax --shape 2x40000",
                            "gemm --m 9 --n 9 --k 99 --input a=normal:0:0.0001 --input b=normal:0:100"}) {
    const Case item = case_from(fmt::format("{} --dtype f16", flags));
    const Expectation expectation = expectation_of(item);
    const Tensor output =
        selftest::run_model(item.problem(), expectation.inputs(), selftest::Quirk::flushed_subnormals);
    EXPECT_FALSE(compare(expectation, output, {}).passed) << flags;
    EXPECT_TRUE(compare(expectation, output, {Declarations().add(Rounding::flushes_subnormals)}).passed) << flags;
  }
}

TEST(FalseAlarms, SumsWhoseErrorsLineUpPassInEveryOrder) {
  using enum selftest::Quirk;
  for (const char* data :
       {"--fill constant:0.3", "--fill uniform:0.999:1", "--input src=ramp --input weights=constant:0.1",
        "--fill uniform:0:0.001 --input bias=constant:50"}) {
    const Case item = case_from(fmt::format("fully_connected --shape 2x16387 --out-features 5 {}", data));
    const Expectation expectation = expectation_of(item);
    for (const auto order : {none, reversed_sum, lane_sums, blocked_sum, shuffled_sum, fused_multiply_add})
      EXPECT_TRUE(compare(expectation, selftest::run_model(item.problem(), expectation.inputs(), order), {}).passed)
          << data;
  }
}

}  // namespace
TEST(FalseAlarms, AnInfiniteWeightOverThePaddingIsUnjudged) {
  const Expectation expectation = expectation_of(
      case_from("convolution --shape 1x1x1x1 --out-channels 1 --kernel 1 --pad 0x0x0x1 --input weights=constant:inf"));
  const ElementJudge judge(expectation, {});
  EXPECT_TRUE(judge(0, 1).is_wrong());
  EXPECT_FALSE(judge(1, 1).is_judged());
}

TEST(FalseAlarms, FiniteTermsMayOverflowAgainstAnInfiniteOne) {
  const auto is_nan_wrong = [](const std::string& size) {
    const Case item = case_from(
        "gemm --m 1 --n 1 --k 2 --beta 1 --input a=constant:1 --input c=constant:inf --input b=constant:-" + size);
    return ElementJudge(expectation_of(item), {})(0, NAN).is_wrong();
  };
  EXPECT_FALSE(is_nan_wrong("3e38"));
  EXPECT_TRUE(is_nan_wrong("1e38"));
}

}  // namespace layercheck::testing
