// Elementwise arithmetic, reductions and resize.

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <numbers>

#include "app/judge/blocks/oracle.hpp"
#include "app/selftest/models/model.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"
#include "tests/verdict/model_verdict.hpp"

namespace layercheck::testing {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pointwise;
using NumberList = std::vector<double>;

Expectation answer_to_flags(const std::string& flags) {
  return expectation_of(case_from(flags));
}

Expectation answer_on_numbers(const std::string& flags, const std::vector<NumberList>& inputs) {
  Instance instance{case_from(flags).problem(), {}};
  for (const NumberList& numbers : inputs)
    instance.inputs.push_back(Tensor::from_raw(instance.problem.input(instance.inputs.size()), numbers));
  return Expectation::of(std::move(instance));
}

bool numbers_pass(const Expectation& expectation, const NumberList& output) {
  return compare(expectation, Tensor::from_raw(expectation.desc(), output), {}).passed;
}

void expect_refusal_of_flags(const std::string& flags, const std::string& phrase) {
  const Finished finished = Sandbox().run("run " + flags);
  EXPECT_EQ(finished.exit_code, 2) << flags;
  EXPECT_THAT(finished.err, HasSubstr(phrase));
}

TEST(Reduce, AMeanMayLoseItsZeroPointAfterItIsScaled) {
  // It is 143.49997 steps, and 144 that way in f32.
  NumberList stored(49, 132);
  std::fill_n(stored.begin(), 10, 133);
  const Expectation mean = answer_to_flags(
      fmt::format(R"(reduce --shape 49 --axes 0 --op mean --dtype qasymm8 --input src={{"values":[{}]}} )"
                  "--quant src=0.044982832:128 --quant dst=0.012200764:128",
                  fmt::join(stored, ",")));
  EXPECT_TRUE(numbers_pass(mean, {144}));
  EXPECT_FALSE(numbers_pass(mean, {142}));
}

TEST(Exp, MayBeAPowerOfTwo) {
  const Expectation expectation = answer_to_flags("activation --shape 4096 --activation exp --fill uniform:-80:80");
  const auto powers = [&](float log2_of_e) {
    NumberList numbers = expectation.inputs()[0].real_values();
    for (double& x : numbers) x = std::exp2(static_cast<float>(x) * log2_of_e);
    return numbers;
  };
  EXPECT_TRUE(numbers_pass(expectation, powers(std::numbers::log2e_v<float>)));
  EXPECT_FALSE(numbers_pass(expectation, powers(std::nextafter(std::numbers::log2e_v<float>, 2.0F))));
}

TEST(Elementwise, BroadcastsBothSides) {
  EXPECT_THAT(answer_on_numbers("elementwise --shapes 2x1+3 --op sub", {{10, 20}, {1, 2, 3}}).values(),
              ElementsAre(9, 8, 7, 19, 18, 17));
  EXPECT_THAT(answer_on_numbers("elementwise --shapes 2+2x1 --op div --activation relu", {{-6, 6}, {2, -3}}).values(),
              ElementsAre(0, 3, 2, 0));
  expect_refusal_of_flags("elementwise --shapes 2x3+2 --op add", "do not broadcast");
  expect_refusal_of_flags("elementwise --shapes 2+2+2 --op add", "takes 2 inputs, not 3");
  expect_refusal_of_flags("elementwise --shapes 4000000000x1+4000000000 --op add", "shapes");
}

TEST(Elementwise, HasTheSpecialValuesOfPowAndKeepsNan) {
  EXPECT_THAT(answer_on_numbers("elementwise --shapes 6+6 --op pow",
                                {{-2, -2, 1, NAN, -0.0, -1}, {3, 0.5, NAN, 0, -1, HUGE_VAL}})
                  .values(),
              ElementsAre(-8, IsNan(), 1, 1, -HUGE_VAL, 1));
  const Expectation larger = answer_on_numbers("elementwise --shapes 3+3 --op max", {{NAN, 1, 0.0}, {1, NAN, -0.0}});
  EXPECT_TRUE(numbers_pass(larger, {NAN, NAN, 0.0}));
  EXPECT_FALSE(numbers_pass(larger, {1, NAN, 0.0}));
  EXPECT_FALSE(numbers_pass(larger, {NAN, 1, 0.0}));
}

TEST(Elementwise, AnF32SumMustBeTheNearestFloat) {
  const Expectation sum = answer_on_numbers("elementwise --shapes 1+1 --op add", {{1}, {0x1.cp-25}});
  EXPECT_TRUE(numbers_pass(sum, {1}));
  EXPECT_FALSE(numbers_pass(sum, {1 + 0x1p-23}));
  EXPECT_FALSE(numbers_pass(sum, {1 - 0x1p-24}));
}

TEST(Elementwise, FixedPointAdditionPassesOnEveryPairOfBytes) {
  for (const char* quant : {"a=0.0235:-128", "b=0.0003:5", "dst=0.004:17"}) {
    const Expectation truth = answer_to_flags(fmt::format(
        "elementwise --shapes 256x1+256 --op sub --dtype qasymm8_signed --fill all_values --quant {}", quant));
    const Tensor output = selftest::run_model(truth.problem(), truth.inputs(), selftest::Quirk::fixed_point_addition);
    EXPECT_TRUE(compare(truth, output, {}).passed) << quant;
  }
}

TEST(Elementwise, ShrinksAcrossShapesOfDifferentRanks) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  const Sandbox sandbox;
  sandbox.write("sub.cl", R"(
      kernel void sub(global const float* a, global const float* b, global float* dst, int period) {
        const int i = get_global_id(0);
        dst[i] = b[i % period] - a[i];
      })");
  const Finished finished = sandbox.run(
      "shrink elementwise --shapes 3x1x5x7+7 --op sub --cl-file sub.cl --cl-entry sub --cl-args "
      "'a,b,dst,b.shape[0]' --cl-global dst.elements");
  EXPECT_EQ(finished.exit_code, 1) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("with a and b swapped"));
  EXPECT_THAT(finished.out, HasSubstr("elementwise --shapes 1x1x1x1+1 "));
}

TEST(Reduce, FoldsAnySetOfAxes) {
  const std::string ramp = "reduce --shape 2x2x3 --fill ramp ";
  EXPECT_THAT(answer_to_flags(ramp + "--axes -1x0 --op sum").values(), ElementsAre(24, 42));
  EXPECT_THAT(answer_to_flags(ramp + "--axes 1 --op mean").values(), ElementsAre(1.5, 2.5, 3.5, 7.5, 8.5, 9.5));
  EXPECT_THAT(answer_to_flags(ramp + "--axes 0x1 --op min").values(), ElementsAre(0, 1, 2));
  EXPECT_THAT(answer_to_flags(ramp + "--axes 0x2 --op argmax").values(), ElementsAre(5, 5));
  EXPECT_THAT(answer_to_flags(ramp + "--axes 0x2 --op max --keep-dims=false").desc().shape, ElementsAre(2));
  EXPECT_THAT(answer_to_flags("reduce --shape 1x0 --axes 1 --op max").values(), ElementsAre(-HUGE_VAL));
  expect_refusal_of_flags(ramp + "--axes 2x-1 --op sum", "name axis 2 twice");
  expect_refusal_of_flags(ramp + "--axes 3 --op sum", "out of range");
  expect_refusal_of_flags("reduce --shape 2x0 --axes 1 --op argmax", "to choose from");
}

TEST(Reduce, ArgmaxIsTheFirstLargestOrTheFirstNan) {
  const Expectation first = answer_on_numbers("reduce --shape 4x4 --axes 1 --op argmax",
                                              {{1, 5, 5, 2, 9, NAN, 1, NAN, -1, -0.0, 0.0, -2, 0, -1, 1e-40, -1}});
  EXPECT_THAT(first.values(), ElementsAre(1, 1, 1, 2));
  EXPECT_FALSE(numbers_pass(first, {2, 1, 1, 2}));
  // A device may read the subnormal as zero, but the index between the two is still wrong.
  EXPECT_TRUE(numbers_pass(first, {1, 1, 1, 0}));
  EXPECT_FALSE(numbers_pass(first, {1, 1, 1, 1}));
}

TEST(Reduce, ADeepSumShowsOneLostTerm) {
  constexpr int64_t kTerms = 100'003;
  const auto plain_sum_passes = [&](const std::string& fill, int64_t count) {
    const Expectation truth =
        answer_to_flags(fmt::format("reduce --shape {} --axes 0 --op sum --fill {}", kTerms, fill));
    float sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += static_cast<float>(truth.inputs()[0].raw(i));
    return numbers_pass(truth, {sum});
  };
  for (const char* fill : {"random_sign", "constant:0.1", "uniform:0:1"})
    EXPECT_TRUE(plain_sum_passes(fill, kTerms)) << fill;
  EXPECT_FALSE(plain_sum_passes("random_sign", kTerms - 1));
}

TEST(Reduce, LongReductionsAreSharedAndBytesSumExactly) {
  const Sandbox sandbox;
  sandbox.write("teams.txt", "elementwise 64 4\n");
  const std::string backends = has_opencl() ? "cpu:all,opencl --backend-option opencl.tuning=teams.txt" : "cpu:all";
  for (const char* flags :
       {"--shape 2x5x9001 --axes 0x2 --op sum,min,argmax", "--shape 20011x9 --axes 0 --op mean,argmax",
        "--shape 70001 --axes 0 --op sum --dtype qasymm8 --fill highest --quant src=1:0"}) {
    const Json report = sandbox.report(fmt::format("run reduce {} --threads 2 --backend {}", flags, backends));
    for (const Json& entry : report["cases"]) {
      EXPECT_EQ(entry["status"], "passed") << entry["id"];
      if (entry["backend"] == "opencl") {
        EXPECT_THAT(entry["implementation"].get<std::string>(), HasSubstr("]+join"));
      }
    }
  }
}

TEST(Resize, PlacesOutputsByEachKindOfCoordinates) {
  const std::string row = "resize --shape 1x1x1x3 --size 1x6 --fill ramp --mode ";
  EXPECT_THAT(answer_to_flags(row + "bilinear").values(), ElementsAre(0, 0.25, 0.75, 1.25, 1.75, 2));
  EXPECT_THAT(answer_to_flags(row + "bilinear --coordinates asymmetric").values(), ElementsAre(0, 0.5, 1, 1.5, 2, 2));
  EXPECT_THAT(answer_to_flags(row + "bilinear --coordinates align_corners").values(),
              Pointwise(DoubleEq(), NumberList{0, 0.4, 0.8, 1.2, 1.6, 2}));
  const std::string shrunk = "resize --shape 1x1x1x8 --size 1x3 --fill ramp --mode nearest --coordinates ";
  EXPECT_THAT(answer_to_flags(shrunk + "half_pixel").values(), ElementsAre(1, 4, 6));
  EXPECT_THAT(answer_to_flags(shrunk + "align_corners").values(), ElementsAre(0, 4, 7));
  EXPECT_THAT(answer_to_flags(shrunk + "asymmetric").values(), ElementsAre(0, 2, 5));
  expect_refusal_of_flags("resize --shape 1x1x2x2 --size 1x20000000 --mode nearest", "pixels a side");
}

TEST(Resize, AtATieEitherPixelPassesAndNothingBetween) {
  const Expectation halved = answer_to_flags("resize --shape 1x1x1x4 --size 1x2 --fill ramp --mode nearest");
  EXPECT_TRUE(numbers_pass(halved, {1, 3}));
  EXPECT_TRUE(numbers_pass(halved, {0, 2}));
  EXPECT_FALSE(numbers_pass(halved, {0.5, 2.5}));
  EXPECT_FALSE(numbers_pass(halved, {2, 3}));
}

TEST(Resize, AWholeCoordinateMayFallShortOnlyWhereF32Does) {
  const auto passes_with_earlier_pixel = [](const std::string& sizes, std::size_t output) {
    const Expectation truth = answer_to_flags("resize --fill ramp --mode nearest --coordinates asymmetric " + sizes);
    NumberList pixels = truth.values();
    --pixels[output];
    return numbers_pass(truth, pixels);
  };
  ASSERT_LT(22 * (26.0F / 44), 13);
  EXPECT_TRUE(passes_with_earlier_pixel("--shape 1x1x1x26 --size 1x44", 22));
  EXPECT_FALSE(passes_with_earlier_pixel("--shape 1x1x1x4 --size 1x8", 2));
  EXPECT_FALSE(passes_with_earlier_pixel("--shape 1x1x1x4 --size 1x12", 3));
}

TEST(BetweenProducts, TheDiagnosisNamesTheUsualConfusions) {
  using enum selftest::Quirk;
  const std::string pool = "pooling --shape 1x4x9x11 --op average --kernel 3 --pad 1";
  const std::string image = "resize --shape 1x3x9x11 --size 20x27 --mode ";
  const std::vector<std::tuple<std::string, selftest::Quirk, const char*>> confusions{
      {"elementwise --shapes 9x7+7 --op div", operands_swapped, "with a and b swapped"},
      {"elementwise --shapes 9x7+9x7 --op div --dtype qasymm8", operands_swapped, "with a and b swapped"},
      {"elementwise --shapes 9x7+9x1 --op mul --dtype f16", flat_broadcast, "not broadcast along its axes"},
      {"elementwise --shapes 9x7+7 --op add --dtype qasymm8", quantization_of_a_for_b, "of a used for b too"},
      {"elementwise --shapes 9x7+7 --op pow", power_by_logarithm, "NaN for a negative a"},
      {"elementwise --shapes 99x1+99 --op mul --dtype qasymm8", two_step_requantization, "declare requantizes_twice"},
      {"elementwise --shapes 19x7+7 --op mul --activation gelu --dtype f16", stored_before_activation,
       "declare rounded_intermediates"},
      {"reduce --shape 9x35 --axes 1 --op mean", mean_not_divided, "with op=sum"},
      {"reduce --shape 9x35 --axes 1 --op mean", mean_of_one_less, "one less than its terms"},
      {"reduce --shape 9x35 --axes 1 --op sum", dropped_tail, "without the last 3 of each output's 35 terms"},
      {"reduce --shape 9x350 --axes 1 --op sum --dtype f16", f16_accumulator, "declare f16_accumulator"},
      {"reduce --shape 9x35 --axes 1 --op argmax", last_index_on_tie, "with the last index on a tie"},
      {"reduce --shape 9x35 --axes 1 --op max", search_from_zero, "started from 0"},
      {image + "bilinear", other_coordinates, "with coordinates=asymmetric"},
      {image + "nearest --coordinates align_corners", other_coordinates, "with coordinates=half_pixel"},
      {image + "nearest", coordinates_rounded_down, "with coordinates rounded down"},
      {image + "bilinear", edge_extrapolated, "not clamped to 0"},
      {image + "bilinear --dtype qasymm8", step_of_10_bits, "declare fixed_point_math"},
      {pool, window_padding_miscounted, "with count_pad=true"},
      {pool + " --count-pad --dtype qasymm8", window_padding_miscounted, "with count_pad=false"}};
  for (const auto& [flags, quirk, phrase] : confusions)
    EXPECT_THAT(diagnosis_of_model(flags, quirk), HasSubstr(phrase)) << flags;
}

TEST(BetweenProducts, BlocksGiveTheValuesOfTheWhole) {
  for (const char* flags :
       {"elementwise --shapes 3x1x5+4x1 --op sub", "reduce --shape 3x4x5x2 --axes 0x2 --op argmax --keep-dims=false",
        "resize --shape 2x3x4x5 --size 7x3 --mode bilinear"}) {
    const Expectation whole = answer_to_flags(flags);
    const Oracle oracle(whole.instance(), {}, {.whole = 0, .block = 1});
    EXPECT_GE(oracle.block_count(), 4) << flags;
    EXPECT_EQ(oracle.values(0), whole.values()) << flags;
  }
}

TEST(BetweenProducts, AreStepsOfAChainButIndicesAreNoValues) {
  const std::string chain =
      "run chain --backend cpu --shape 3x4x6x6 --batches 3x1 --dtype f32,qasymm8 --layout nchw,nhwc --steps ";
  const Finished finished = Sandbox().run(chain + R"('[{"layer":"reduce","name":"squeezed","axes":[2,3],"op":"mean"},)"
                                                  R"({"layer":"elementwise","op":"mul","from":["input","squeezed"]},)"
                                                  R"({"layer":"resize","size":[12,9],"mode":"bilinear"},)"
                                                  R"({"layer":"reduce","axes":1,"op":"argmax"}]')");
  EXPECT_EQ(finished.exit_code, 0) << finished.out << finished.err;
  expect_refusal_of_flags(
      R"(chain --shape 3x4 --steps '[{"layer":"reduce","axes":1,"op":"argmax"},{"layer":"softmax"}]')",
      "src needs the type f32, not s32");
}

}  // namespace
}  // namespace layercheck::testing
