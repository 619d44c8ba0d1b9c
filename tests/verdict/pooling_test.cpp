#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "app/judge/blocks/oracle.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Expectation pooled(const std::string& flags) {
  return expectation_of(case_from("pooling " + flags));
}

/// Of a kernel that works as `mistaken` says, on the data of `flags`.
std::string diagnosis_of_mistake(const std::string& flags, const std::string& right, const std::string& mistaken) {
  const std::string common = flags + " --fill uniform:-1:1 ";
  const Case item = case_from("pooling " + common + right);
  return join(result_of(item, expectation_of(item), pooled(common + mistaken).rounded_output()).diagnosis, "\n");
}

void expect_all_pass(const std::string& arguments, const std::string& options = "") {
  const Sandbox sandbox;
  // A GPU's work-groups, in which several work-items share a window.
  sandbox.write("teams.txt", "elementwise 64 4\n");
  const Finished finished = sandbox.run(
      fmt::format("run {} --require-support --backend cpu:all{}", arguments, has_opencl() ? ",opencl " + options : ""));
  EXPECT_EQ(finished.exit_code, 0) << arguments << finished.out << finished.err;
}

TEST(Pooling, CeilModeKeepsOnlyWindowsThatStartBeforeTheTrailingPad) {
  const std::string row = "--shape 1x1x1x5 --fill ramp --op max --ceil-mode ";
  EXPECT_THAT(pooled(row + "--kernel 1x2 --stride 2").values(), ElementsAre(1, 3, 4));
  EXPECT_THAT(pooled(row + "--kernel 1x2 --stride 2 --pad 0x1").values(), ElementsAre(0, 2, 4));
  EXPECT_THAT(pooled(row + "--kernel 1x6 --stride 2").values(), ElementsAre(4));
}

TEST(Pooling, CountPadCountsThePadsButNotTheOverhang) {
  const std::string row = "--shape 1x1x1x6 --fill ramp --op average --ceil-mode --kernel 1x4 --stride 3 --pad 0x1";
  EXPECT_THAT(pooled(row).values(), ElementsAre(1, 3.5, 5));
  EXPECT_THAT(pooled(row + " --count-pad").values(), ElementsAre(0.75, 3.5, 2.5));
}

TEST(Pooling, AWindowWithoutAPixelIsRefused) {
  for (const auto& [flags, phrase] : {std::pair{"--kernel 2 --pad 2x0x0x0", "output row 0 hold no pixel"},
                                      std::pair{"--kernel 2 --pad 0x0x0x2", "output column 3 hold no pixel"},
                                      std::pair{"--kernel 2 --dilation 4 --pad 4", "output row 3 hold no pixel"}}) {
    const Finished finished = Sandbox().run(fmt::format("run pooling --shape 1x1x3x3 --op max {}", flags));
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_THAT(finished.err, HasSubstr(phrase));
  }
}

TEST(Pooling, AMaximumKeepsNanAndMayBeEitherZero) {
  const Case item = case_from("pooling --shape 1x1x1x6 --op max --kernel 1x2 --stride 2");
  const Tensor src = Tensor::from_raw(item.problem().input(), std::vector<double>{NAN, 1, 0.0, -0.0, 2, 1});
  const Expectation expectation = Expectation::of({item.problem(), {src}});
  const auto passes = [&](const std::vector<double>& values) {
    return compare(expectation, Tensor::from_raw(expectation.desc(), values), {}).passed;
  };
  EXPECT_TRUE(passes({NAN, 0.0, 2}));
  EXPECT_TRUE(passes({NAN, -0.0, 2}));
  EXPECT_FALSE(passes({1, 0.0, 2}));
  EXPECT_FALSE(passes({NAN, 0.0, std::nextafter(2.0F, 0.0F)}));
  expect_all_pass("pooling --shape 1x16x64x64 --op max --kernel 3,64 --fill all_values --dtype f16 --layout nchw,nhwc");
}

TEST(Pooling, DefaultDataShowsZeroPaddingAndADroppedPixel) {
  for (const char* flags :
       {"--shape 1x4x9x9 --op max --kernel 3 --pad 1", "--shape 1x8x20x20 --op max --kernel 13 --pad 1",
        "--shape 1x64x7x7 --op average --kernel 7"}) {
    const Json report = Sandbox().report(fmt::format("run pooling {} --dtype f32,bf16,qasymm8 --backend cpu", flags));
    ASSERT_EQ(report["cases"].size(), 3);
    for (const Json& entry : report["cases"]) {
      const Json& sharpness = entry["accuracy"]["sharpness"];
      EXPECT_EQ(sharpness.at(entry["params"]["op"] == "max" ? "zero_padding" : "dropped_term"), true) << entry["id"];
    }
  }
}

TEST(Pooling, ADeepMeanAdmitsAPlainSumButNoLostPixel) {
  constexpr int64_t kDepth = int64_t{300} * 300;
  const auto plain_sum_passes = [](const std::string& fill, int64_t count) {
    const Expectation expectation = pooled("--shape 1x1x300x300 --op average --kernel 300 --fill " + fill);
    float sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += static_cast<float>(expectation.inputs()[0].raw(i));
    return compare(expectation, Tensor::from_raw(expectation.desc(), std::vector<double>{sum / kDepth}), {}).passed;
  };
  for (const char* fill : {"random_sign", "constant:0.1", "constant:0.7", "far_positive", "uniform:0:1", "ramp"})
    EXPECT_TRUE(plain_sum_passes(fill, kDepth)) << fill;
  EXPECT_FALSE(plain_sum_passes("random_sign", kDepth - 1));
}

TEST(Pooling, KernelsShareDeepWindowsAndSumBytesExactly) {
  const std::string deep =
      "pooling --shape 1x5x300x300 --op max,average --kernel 300 --layout nchw,nhwc --dtype f32,qasymm8";
  expect_all_pass(deep);
  expect_all_pass(deep, "--backend-option opencl.tuning=teams.txt");
  expect_all_pass("pooling --shape 2x9x40x7 --op max,average --kernel 33x6 --pad 2 --layout nchw,nhwc",
                  "--backend-option opencl.tuning=teams.txt");
  // Past 2^31 steps from the zero point.
  expect_all_pass("pooling --shape 1x1x3000x3000 --op average --kernel 3000 --dtype qasymm8 --fill constant:1");
}

TEST(Pooling, BlocksGiveTheValuesOfTheWhole) {
  const Expectation whole = pooled(
      "--shape 2x3x20x23 --op average --kernel 4x3 --stride 3x2 --dilation 1x2 --pad 2x3x1x1 --ceil-mode --count-pad");
  const Oracle oracle(whole.instance(), {}, {.whole = 0, .block = 1});
  EXPECT_GT(oracle.block_count(), 100);
  EXPECT_EQ(oracle.values(0), whole.values());
}

TEST(Pooling, TheDiagnosisNamesAMistakenField) {
  const std::string window = "--shape 1x4x9x11 --kernel 3";
  EXPECT_THAT(diagnosis_of_mistake(window, "--op average --pad 1", "--op average --pad 1 --count-pad"),
              HasSubstr("with count_pad=true"));
  EXPECT_THAT(diagnosis_of_mistake(window, "--op average", "--op max"), HasSubstr("with op=max"));
  EXPECT_THAT(diagnosis_of_mistake(window, "--op max --pad 0x0x1x1", "--op max --pad 1x1x0x0"),
              HasSubstr("with pad=1x1x0x0"));
  EXPECT_THAT(diagnosis_of_mistake("--shape 1x4x10x10 --kernel 3 --stride 2 --op average --count-pad", "--ceil-mode",
                                   "--pad 0x0x1x1"),
              HasSubstr("divided by the whole kernel"));
}

TEST(Pooling, ALoneKernelThatPadsWithZerosFailsAndShrinks) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  const Sandbox sandbox;
  sandbox.write("max.cl", R"(
      kernel void pool(global const float* src, global float* dst, int height, int width, int side, int pad) {
        const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
        float largest = -INFINITY;
        for (int i = y - pad; i < y - pad + side; ++i)
          for (int j = x - pad; j < x - pad + side; ++j) {
            const bool inside = i >= 0 && i < height && j >= 0 && j < width;
            largest = fmax(largest, inside ? src[(plane * height + i) * width + j] : OUTSIDE);
          }
        dst[(plane * get_global_size(1) + y) * get_global_size(0) + x] = largest;
      })");
  const std::string flags =
      " pooling --shape 2x5x9x11 --op max --kernel 3 --pad 1 --cl-file max.cl --cl-entry pool --cl-args "
      "'src,dst,src.shape[2],src.shape[3],kernel[0],pad[0]' --cl-global "
      "'dst.shape[3],dst.shape[2],dst.shape[0]*dst.shape[1]' --cl-options=-DOUTSIDE=";
  EXPECT_EQ(sandbox.run("run" + flags + "-INFINITY").exit_code, 0);
  const Finished finished = sandbox.run("shrink" + flags + "0.0f");
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out, HasSubstr("with the padding taken as zeros"));
  EXPECT_THAT(finished.out, HasSubstr("pooling --shape 1x1x"));
}

TEST(Pooling, IsAStepOfAChain) {
  const Finished finished =
      Sandbox().run(R"(run chain --backend cpu --shape 3x4x12x12 --batches 3x1 )"
                    R"(--dtype f32,qasymm8 --layout nchw,nhwc --steps '[)"
                    R"({"layer":"convolution","out_channels":8,"kernel":3,"pad":1},)"
                    R"({"layer":"pooling","op":"max","kernel":3,"stride":2,"pad":1},)"
                    R"({"layer":"pooling","op":"average","kernel":6},{"layer":"fully_connected","out_features":10}]')");
  EXPECT_EQ(finished.exit_code, 0) << finished.out << finished.err;
}

}  // namespace
}  // namespace layercheck::testing
