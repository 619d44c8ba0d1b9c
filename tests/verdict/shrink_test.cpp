#include <gmock/gmock.h>

#include "app/shrink/search.hpp"
#include "layers/convolution.hpp"
#include "layers/gemm.hpp"
#include "layers/network.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using ::testing::HasSubstr;

Finished shrink_relu(const std::string& fault, const std::string& flags) {
  return Sandbox().shell(fmt::format("RELU_FAULT={} layercheck shrink activation --activation relu --plugin {} {}",
                                     fault, shell_word(FAULTY_RELU), flags));
}

CaseTest failing_when(const std::function<bool(const Case&)>& fails) {
  return [fails](const Case& item) { return fails(item) ? Outcome::fails_alike : Outcome::passes; };
}

Case shrunk(const std::string& flags, const std::function<bool(const Case&)>& fails) {
  return shrink_case(case_from(flags), failing_when(fails), [](const Case& /*smaller*/) {});
}

TEST(Shrink, AWideCaseShrinksToItsTailAndItsReplayLineFails) {
  const Finished finished = shrink_relu("tail", "--shape 2x8x1003 --seed 9");
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out, HasSubstr("the last 3 columns (the tail of 1003 after blocks of 4)"));
  EXPECT_THAT(finished.out, HasSubstr("shape[0] is 3 modulo 4: look at the tail"));
  const std::string replay = finished.out.substr(finished.out.find("layercheck run"));
  EXPECT_THAT(replay, HasSubstr("activation --shape 3 --activation relu --dtype f32 --seed 1 --backend faulty_relu"));
  EXPECT_EQ(Sandbox().shell("export RELU_FAULT=tail; " + replay).exit_code, 1);
}

TEST(Shrink, CrashesAndTimeoutsShrinkToo) {
  EXPECT_THAT(shrink_relu("crash", "--shape 8x1003").out, HasSubstr("crashed faulty_relu  activation shape=3 "));
  EXPECT_THAT(shrink_relu("hang", "--shape 1003 --timeout 1").out,
              HasSubstr("timeout faulty_relu  activation shape=3 "));
}

TEST(Shrink, SaysWhenThereIsNothingToShrink) {
  EXPECT_EQ(shrink_relu("tail", "--shape 8x1000").exit_code, 0);
  EXPECT_EQ(shrink_relu("tail", "--shape 8x1003 --dtype f16").exit_code, 3);
  EXPECT_EQ(shrink_relu("tail", "--shape 8x-1").exit_code, 2);
}

TEST(Shrink, StaysAmongTheIdsThatItIsToldToKeep) {
  EXPECT_THAT(shrink_relu("tail", "--shape 8x1003 --seed 9 --keep seed=9").out,
              HasSubstr("layercheck run activation --shape 3 --activation relu --dtype f32 --seed 9 "));
  EXPECT_EQ(shrink_relu("tail", "--shape 8x1003 --keep seed=9").exit_code, 2);
  EXPECT_EQ(shrink_relu("tail", "--shape 8x1003 --keep '('").exit_code, 2);
}

TEST(Shrink, IsolatesTheValueThatSetsAFaultOff) {
  EXPECT_THAT(shrink_relu("nan", "--shape 65536 --fill all_values").out,
              HasSubstr("run activation --shape 1 --activation relu --dtype f32 --input src=constant:nan "));
}

TEST(Shrink, EndsOnACaseWhoseOwnDataShowsTheFault) {
  for (const char* flags : {"--shape 8x100", "--shape 40 --seed 2", "--shape 3x33 --seed 3"}) {
    const Finished finished = shrink_relu("high", flags);
    ASSERT_EQ(finished.exit_code, 1);
    const std::string last = finished.out.substr(finished.out.find("the smallest failing case"));
    EXPECT_THAT(last, HasSubstr("outside their budget")) << flags;
  }
}

TEST(Shrink, TakesAnotherSeedWhereOnlyTheSecondSetFails) {
  const auto shrunk_when_seed = [](int64_t telling) {
    const CaseTest test = [telling](const Case& item) {
      return item.seed == telling ? Outcome::fails_alike : Outcome::fails_on_second_set;
    };
    return shrink_case(case_from("softmax --shape 9x9"), test, [](const Case& /*smaller*/) {});
  };
  EXPECT_EQ(shrunk_when_seed(20).seed, 20);
  EXPECT_EQ(case_id(shrunk_when_seed(1000)), "softmax shape=1 dtype=f32");
}

TEST(Shrink, KeepsOnlyTheOptionsThatMatter) {
  const Case smallest = shrunk(
      "convolution --shape 2x48x30x30 --out-channels 48 --groups 48 --kernel 5 --pad 2 --stride 2 --activation relu "
      "--dtype f16 --layout nhwc --tensor-padding 1 --fill exact --seed 5",
      [](const Case& item) { return item.layout == Layout::nhwc && item.problem().as<Convolution>().groups > 2; });
  EXPECT_EQ(case_id(smallest), "convolution shape=1x3x1x1 out_channels=3 kernel=1x1 groups=3 dtype=f32 layout=nhwc");
}

TEST(Shrink, FindsAThresholdAndATailWithinASum) {
  const auto fails = [](const Case& item) {
    return item.problem().as<Gemm>().m > 300 && item.problem().as<Gemm>().k % 16 != 0;
  };
  const Case smallest = shrunk("gemm --m 1000 --n 512 --k 1000 --batch 3", fails);
  EXPECT_EQ(case_id(smallest), "gemm m=301 n=1 k=1 dtype=f32");
  EXPECT_THAT(find_tails(smallest, failing_when(fails)),
              ::testing::ElementsAre(HasSubstr("k is not a multiple of 16")));
}

TEST(Shrink, FindsATailThoughTheTiniestSizePasses) {
  const auto fails = [](const Case& item) {
    return item.problem().input().shape[0] > 1 && item.problem().input().shape[0] % 8 != 0;
  };
  EXPECT_THAT(find_tails(case_from("softmax --shape 2"), failing_when(fails)),
              ::testing::ElementsAre(HasSubstr("shape[0] is not a multiple of 8")));
}

TEST(Shrink, DropsAxesInputsAndSteps) {
  const auto always = [](const Case& /*item*/) { return true; };
  EXPECT_EQ(case_id(shrunk("concatenate --shape 4x6x4 --count 5 --axis 1", always)),
            "concatenate shapes=1+1 dtype=f32");
  EXPECT_EQ(case_id(shrunk("permute --shape 4x6x5 --order 2x0x1", always)), "permute shape=1 order=0 dtype=f32");
  const Case chain =
      shrunk(R"(chain --shape 8x9 --steps [{"layer":"fully_connected","out_features":7},{"layer":"softmax"}])", always);
  EXPECT_EQ(chain.network.steps.size(), 1U);
}

TEST(Shrink, GivenDataThatMattersKeepsItsShape) {
  const Case smallest = shrunk(R"(gemm --m 2 --n 50 --k 2 --input a={"values":[1,2,3,4]})",
                               [](const Case& item) { return item.inputs.contains("a"); });
  EXPECT_THAT(case_id(smallest), HasSubstr("gemm m=2 n=1 k=2"));
}

}  // namespace
}  // namespace layercheck::testing
