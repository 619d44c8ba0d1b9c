// Gather, slice, pad, convert and transposed convolution.

#include <gmock/gmock.h>

#include <cmath>

#include "app/judge/assessment.hpp"
#include "app/selftest/models/model.hpp"
#include "datasets/npy.hpp"
#include "layers/copying.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Numbers = std::vector<double>;

/// On the given stored numbers of each input.
Expectation copies_answer(const std::string& flags, const std::vector<Numbers>& inputs) {
  Case item = case_from(flags);
  for (std::size_t i = 0; i < inputs.size(); ++i) item.inputs[item.graph.values[i].name] = inputs[i];
  return expectation_of(item);
}

Numbers copied_ramp(const std::string& flags) {
  return expectation_of(case_from(flags + " --fill ramp")).values();
}

bool copy_passes(const Expectation& expectation, const Numbers& stored, const Criterion& criterion = {}) {
  return compare(expectation, Tensor::from_raw(expectation.desc(), stored), criterion).passed;
}

void expect_copies_pass(const std::string& arguments) {
  const Finished finished = Sandbox().run(
      fmt::format("run {} --require-support --backend cpu:all{}", arguments, has_opencl() ? ",opencl" : ""));
  EXPECT_EQ(finished.exit_code, 0) << arguments << finished.out << finished.err;
}

TEST(Gather, PutsTheAxesOfTheIndicesInThePlaceOfItsAxis) {
  const Expectation gathered =
      copies_answer("gather --shape 2x3 --axis -1 --indices-shape 2x2", {{1, 2, 3, 4, 5, 6}, {2, -3, -1, 1}});
  EXPECT_EQ(gathered.desc().shape, (Shape{2, 2, 2}));
  EXPECT_THAT(gathered.values(), ElementsAre(3, 1, 3, 2, 6, 4, 6, 5));
}

TEST(Gather, RefusesAnIndexOutOfRange) {
  const Sandbox sandbox;
  for (const auto& [index, flags, phrase] :
       {std::tuple{5.0, "", "element 1 is the index 5, but axis 0 of src takes indices from -5 to 4"},
        std::tuple{-6.0, "", "the index -6"}, std::tuple{-1.0, "--no-negative-indices", "from 0 to 4"},
        std::tuple{3e9, "", "whole numbers"}, std::tuple{0.5, "", "whole numbers"}}) {
    write_npy(sandbox.path("indices.npy"), {2}, Numbers{0, index});
    const Finished finished =
        sandbox.run(fmt::format("run gather --shape 5x3 --indices-shape 2 --input indices=indices.npy {}", flags));
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_THAT(finished.err, HasSubstr(phrase));
  }
}

TEST(Gather, CountsOnlyTheEntriesThatItReadsAsTraffic) {
  EXPECT_EQ(moved_bytes(case_from("gather --shape 1000x64 --indices-shape 3 --type src=q8_0").problem()),
            3 * (68 + 4 + 256));
}

TEST(Slice, ClampsAsOnnxDoes) {
  const std::string row = "slice --shape 7 ";
  EXPECT_THAT(copied_ramp(row + "--starts 1 --ends 9223372036854775807 --steps 2"), ElementsAre(1, 3, 5));
  EXPECT_THAT(copied_ramp(row + "--starts -2 --ends -9223372036854775808 --steps -2"), ElementsAre(5, 3, 1));
  EXPECT_THAT(copied_ramp(row + "--starts 100 --ends 3 --steps -1"), ElementsAre(6, 5, 4));
  EXPECT_THAT(copied_ramp(row + "--starts -100 --ends -100 --steps -1"), ElementsAre(0));
  EXPECT_THAT(copied_ramp(row + "--starts 4 --ends -100 --steps -9223372036854775808"), ElementsAre(4));
  EXPECT_THAT(copied_ramp(row + "--starts 5 --ends 2"), IsEmpty());
  EXPECT_THAT(copied_ramp("slice --shape 2x3 --starts 1 --ends 3 --axes -1"), ElementsAre(1, 2, 4, 5));
}

TEST(Pad, RepeatsWhatIsLeftAfterCropping) {
  const std::string row = "pad --shape 4 --pads -1x6 --constant-value 9 --mode ";
  EXPECT_THAT(copied_ramp(row + "constant"), ElementsAre(1, 2, 3, 9, 9, 9, 9, 9, 9));
  EXPECT_THAT(copied_ramp(row + "edge"), ElementsAre(1, 2, 3, 3, 3, 3, 3, 3, 3));
  EXPECT_THAT(copied_ramp(row + "reflect"), ElementsAre(1, 2, 3, 2, 1, 2, 3, 2, 1));
  EXPECT_THAT(copied_ramp(row + "wrap"), ElementsAre(1, 2, 3, 1, 2, 3, 1, 2, 3));
  EXPECT_THAT(copied_ramp("pad --shape 2x2 --pads 1x0x0x1 --constant-value 9"), ElementsAre(9, 9, 9, 0, 1, 9, 2, 3, 9));
  EXPECT_THAT(copied_ramp("pad --shape 3 --pads -5x4 --constant-value 9"), ElementsAre(9, 9));
}

TEST(Pad, TakesAnInfiniteConstant) {
  EXPECT_THAT(copied_ramp("pad --shape 2 --pads 1x0 --constant-value -inf"), ElementsAre(-HUGE_VAL, 0, 1));
  const Expectation bytes = expectation_of(case_from("pad --shape 0 --pads 1x0 --constant-value inf --dtype u8"));
  EXPECT_TRUE(copy_passes(bytes, {255}));
  EXPECT_FALSE(copy_passes(bytes, {0}));
  expect_copies_pass("pad --shape 3x19 --pads 1x2x0x3 --constant-value -inf,inf --dtype f32,f16,s8");
}

TEST(Copies, RefuseSettingsThatMakeNoSense) {
  for (
      const auto& [flags, phrase] :
      {std::pair{"slice --shape 4x4 --starts 0x0 --ends 1", "ends has 1 numbers"},
       std::pair{"slice --shape 4 --starts 0 --ends 1 --steps 0", "cannot be 0"},
       std::pair{"slice --shape 4x4 --starts 0x0 --ends 1x1 --axes 1x-1", "twice"},
       std::pair{"pad --shape 4x4 --pads 1x1", "needs 4 numbers"}, std::pair{"pad --shape 4 --pads -3x-2", "crop more"},
       std::pair{"pad --shape 4 --pads -4x2 --mode edge", "leave nothing"},
       std::pair{"gather --shape 0x4 --indices-shape 1", "nothing to choose"},
       std::pair{"convert --shape 32 --type dst=q4_0", "cannot be q4_0"},
       std::pair{"transposed_convolution --shape 1x1x2x2 --out-channels 1 --kernel 2 --output-pad 1",
                 "less than stride"},
       std::pair{"transposed_convolution --shape 1x1x2x2 --out-channels 1 --kernel 2 --pad 2", "cuts off every row"},
       std::pair{
           R"(transposed_convolution --shape 1x2x2x2 --out-channels 3 --kernel 2 --dtype u8 --quant weights={"scale":[1,2]})",
           "each of the 3 output channels"},
       std::pair{"pad --shape 4 --pads 1x1 --constant-value nan", "expected a number"},
       std::pair{"pad --shape 4 --pads 1x1 --constant-value 1e39", "too large"}}) {
    const std::string words = flags;
    EXPECT_THAT([&] { case_from(words); }, ::testing::ThrowsMessage<InputError>(HasSubstr(phrase))) << flags;
  }
}

TEST(Convert, ACastHasOneRightAnswer) {
  const Expectation half = copies_answer("convert --shape 4 --type dst=f16", {{2049, 2051, -1e-9, 65520}});
  EXPECT_TRUE(copy_passes(half, {2048, 2052, -0.0, INFINITY}));
  EXPECT_FALSE(copy_passes(half, {2050, 2052, -0.0, INFINITY}));
  EXPECT_FALSE(copy_passes(half, {2048, 2050, -0.0, INFINITY}));
  EXPECT_FALSE(copy_passes(half, {2048, 2052, 0.0, INFINITY}));
  EXPECT_FALSE(copy_passes(half, {2048, 2052, -0.0, 65504}));

  const Expectation byte = copies_answer("convert --shape 4 --type dst=f8e4m3", {{17, -1e-9, 1e6, -INFINITY}});
  EXPECT_TRUE(copy_passes(byte, {16, -0.0, 448, -448}));
  EXPECT_FALSE(copy_passes(byte, {18, -0.0, 448, -448}));
  EXPECT_FALSE(copy_passes(byte, {16, 0.0, 448, -448}));
  EXPECT_FALSE(copy_passes(byte, {16, -0.0, NAN, -448}));
}

TEST(Convert, ItsOwnDataIsTooLargeForAnInt32) {
  for (const char* flags : {"--shape 3 --type dst=u8", "--shape 2x8 --type src=bf16,dst=s8 --quant dst=0.5:0"}) {
    const Expectation truth = expectation_of(case_from(std::string("convert ") + flags));
    const Tensor output = run_model(truth.problem(), truth.inputs(), selftest::Quirk::overflowing_conversion);
    EXPECT_FALSE(compare(truth, output, {}).passed) << flags;
  }
}

TEST(Convert, ALostSignOfZeroIsNamedAndNothingElse) {
  const Case item = case_from("convert --shape 8x256 --type dst=f16");
  const Expectation truth = expectation_of(item);
  Numbers values = truth.values();
  std::ranges::replace(values, -0.0, 0.0);
  EXPECT_THAT(result_of(item, truth, Tensor::from_raw(truth.desc(), values)).diagnosis,
              ElementsAre(HasSubstr("only where the answer is a zero"), HasSubstr("zeros of the other sign")));
}

TEST(Convert, KeepsOrSaturatesAnInfinityOfItsOwnFormat) {
  const Expectation copied = copies_answer("convert --shape 1 --type src=f8e5m2,dst=f8e5m2", {{INFINITY}});
  for (const double right : {HUGE_VAL, 57344.0}) EXPECT_TRUE(copy_passes(copied, {right})) << right;
  for (const double wrong : {0.0, -HUGE_VAL, double{NAN}}) EXPECT_FALSE(copy_passes(copied, {wrong})) << wrong;
}

TEST(Reshape, RefusesMoreAxesThanATensorMayHave) {
  EXPECT_THAT(Sandbox().run("run reshape --shape 4x2 --to 1x1x1x1x1x2x4").err,
              HasSubstr("--to: dst would have 7 axes, and the limit is 6"));
}

TEST(Convert, MayFlushOnlyTheSubnormalsThatDevicesDo) {
  EXPECT_TRUE(copy_passes(copies_answer("convert --shape 1 --type dst=bf16", {{0x1p-130}}), {0}));
  const Expectation widened = copies_answer("convert --shape 1 --type src=f16", {{0x1p-20}});
  EXPECT_FALSE(copy_passes(widened, {0}));
  EXPECT_TRUE(copy_passes(widened, {0}, {Declarations().add("flushes_subnormals")}));
}

TEST(Convert, QuantizesEachChannelWithItsScaleAndEitherWayAtATie) {
  const Expectation quantized = copies_answer(
      R"(convert --shape 2x2 --type dst=s8 --quant dst={"scale":[0.5,4],"zero_point":3})", {{1.25, 100, 1.25, 100}});
  EXPECT_TRUE(copy_passes(quantized, {5, 127, 3, 28}));
  EXPECT_TRUE(copy_passes(quantized, {6, 127, 3, 28}));
  EXPECT_FALSE(copy_passes(quantized, {5, 127, 4, 28}));
  EXPECT_FALSE(copy_passes(quantized, {5, 127, 5, 127}));
}

TEST(Copies, AreCutIntoBlocksWithTheirScalesAndNeverWithinARowOfBlocks) {
  for (const char* flags :
       {"convert --shape 40x256 --type src=q6_k,dst=u8 --quant dst=per_channel",
        "convert --shape 40x99 --type src=s8,dst=f8e4m3 --quant src=per_channel --quant dst=per_channel",
        "gather --shape 9x2048 --indices-shape 5 --type src=q4_0",
        "gather --shape 30x9x40 --axis 1 --indices-shape 5 --type src=u8 --quant src=per_channel"}) {
    const Expectation whole = expectation_of(case_from(flags));
    const Oracle cut(whole.instance(), {}, {.whole = 0, .block = 20'000, .kept = 0});
    EXPECT_GT(cut.block_count(), 1U) << flags;
    EXPECT_TRUE(std::ranges::equal(cut.rounded_output(0).bytes(), whole.rounded_output().bytes())) << flags;
    EXPECT_TRUE(passes(cut, std::vector{whole.rounded_output()}, {})) << flags;
  }
}

TEST(TransposedConvolution, AddsAWindowForEachPixel) {
  const std::string row = "transposed_convolution --shape 1x1x1x2 --out-channels 1 --kernel 1x3 ";
  const std::vector<Numbers> inputs{{1, 10}, {1, 2, 3}, {100}};
  EXPECT_THAT(copies_answer(row + "--stride 2", inputs).values(), ElementsAre(101, 102, 113, 120, 130));
  EXPECT_THAT(copies_answer(row + "--stride 2 --pad 0x1 --output-pad 0x1", inputs).values(),
              ElementsAre(102, 113, 120, 130));
  EXPECT_THAT(copies_answer(row + "--stride 4 --dilation 2 --pad 0x3x0x0", inputs).values(),
              ElementsAre(100, 113, 100, 120, 100, 130));
  EXPECT_THAT(copies_answer("transposed_convolution --shape 1x2x1x1 --out-channels 2 --kernel 1 --no-bias",
                            {{1, 10}, {1, 2, 3, 4}})
                  .values(),
              ElementsAre(31, 42));
}

TEST(TransposedConvolution, HasAScaleForEachOutputChannel) {
  const std::string grouped =
      R"(transposed_convolution --shape 1x2x1x1 --out-channels 4 --groups 2 --kernel 1 --no-bias --dtype s8 )"
      R"(--quant src=1:0 --quant weights={"scale":[1,2,4,8]})";
  EXPECT_THAT(copies_answer(grouped, {{1, 10}, {1, 1, 3, 5}}).values(), ElementsAre(1, 2, 120, 400));
  EXPECT_THAT(expectation_of(case_from(grouped + " --input src=constant:1 --input weights=constant:8")).values(),
              ElementsAre(8, 8, 8, 8));
  for (const char* channels : {"--out-channels 24", "--out-channels 24 --groups 6", "--out-channels 36 --groups 12"}) {
    const Expectation whole = expectation_of(case_from(fmt::format(
        "transposed_convolution --shape 1x24x6x6 {} --kernel 3 --dtype u8 --quant weights=per_channel", channels)));
    const Oracle cut(whole.instance(), {}, {.whole = 0, .block = 20'000, .kept = 0});
    EXPECT_GT(cut.block_count(), 1U) << channels;
    EXPECT_TRUE(std::ranges::equal(cut.rounded_output(0).bytes(), whole.rounded_output().bytes())) << channels;
  }
}

TEST(Copies, TheDiagnosisNamesTheUsualMistakes) {
  using enum selftest::Quirk;
  const std::string upsampling =
      "transposed_convolution --shape 1x6x4x5 --out-channels 4 --groups 2 --kernel 3 --stride 2 --pad 1 --output-pad 1";
  for (const auto& [flags, quirk, phrase] : std::vector<std::tuple<std::string, selftest::Quirk, const char*>>{
           {upsampling, flipped_filter, "filters flipped"},
           {upsampling, channel_axes_swapped, "channel axes of the weights swapped"},
           {upsampling, output_pad_in_front, "output_pad at the top and left"},
           {upsampling + " --dtype f16", scattered_in_steps, "declare rounded_partial_sums"},
           {"gather --shape 9x9 --indices-shape 9", negative_index_clamped, "negative indices taken as 0"},
           {"slice --shape 3x9 --starts -1 --ends 0 --steps -2 --axes 1", backward_slice_ascending, "ascending order"},
           {"pad --shape 5x7 --pads 1x2x2x1 --mode reflect", reflection_repeats_edge, "symmetric"},
           {"pad --shape 5x7 --pads 1x2x2x1 --dtype u8", pad_with_raw_zero, "without the scale and zero point"},
           {"convert --shape 999 --type dst=bf16", truncating_store, "a cast that truncates"},
           {"convert --shape 999 --type dst=f8e4m3", cast_ties_away, "ties rounded away"},
           {"convert --shape 9x99 --type src=s8 --quant src=per_channel", first_channel_scale, "first scale of src"}}) {
    const Case item = case_from(flags);
    const Expectation truth = expectation_of(item);
    EXPECT_THAT(join(result_of(item, truth, run_model(truth.problem(), truth.inputs(), quirk)).diagnosis, "\n"),
                HasSubstr(phrase))
        << flags;
  }
}

TEST(Copies, RunInChainsAtSeveralBatchSizes) {
  expect_copies_pass(
      R"(chain --shape 3x4x5x6 --batches 3x1 --layout nchw,nhwc --types step4.dst=qasymm8,dst=f16 --quant step4.dst=0.05:100 --steps '[)"
      R"({"layer":"transposed_convolution","out_channels":3,"kernel":2,"stride":3},)"
      R"({"layer":"pad","pads":[2,-1],"axes":[3],"mode":"reflect"},)"
      R"({"layer":"slice","starts":[-1],"ends":[0],"axes":[2],"steps":[-2]},{"layer":"convert"},{"layer":"convert"}]')");
}

}  // namespace
}  // namespace layercheck::testing
