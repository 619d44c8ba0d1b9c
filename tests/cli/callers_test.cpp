// Work in place, offsets, strides, empty tensors and symmetric weights.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

class Callers : public ::testing::Test {
 protected:
  Json entry_of(const std::string& words) const { return sandbox_.report(words + " --backend cpu")["cases"][0]; }

  Sandbox sandbox_;
};

TEST_F(Callers, EachArrangementPassesAndReplaysAsItself) {
  for (const char* flags :
       {"softmax --shape 3x70 --in-place --offsets src=3 --strides src=1x4",
        "rms_norm --shape 3x70 --residual --in-place --offsets sum=1,scale=5",
        "gemm --m 5 --n 7 --k 99 --batch 3 --strides b=0x7x1 --strides dst=90x16x2 --type dst=f16",
        "gemm --m 5 --n 7 --k 0 --beta 2", "fully_connected --shape 3x0 --out-features 4 --dtype qasymm8",
        "concatenate --shapes 2x0+2x3+2x0 --axis 1", "convolution --shape 0x3x5x5 --out-channels 2 --kernel 3",
        "convolution --shape 1x3x5x5 --out-channels 2 --kernel 3 --dtype int8 --quant weights=symmetric:per_channel"}) {
    const Json entry = entry_of(std::string("run ") + flags);
    EXPECT_EQ(entry["status"], "passed") << flags;
    const std::string replay = entry["replay"];
    EXPECT_EQ(sandbox_.report(replay.substr(replay.find(' ') + 1))["cases"][0]["id"], entry["id"]) << flags;
  }
}

TEST_F(Callers, WorkInPlaceIsTimedOnItsOwnData) {
  const Json entry =
      entry_of("bench activation --activation square --shape 5000 --in-place --min-time 0.01 --max-time 0.05");
  EXPECT_EQ(entry["status"], "passed") << entry["reason"];
  EXPECT_GT(entry["timing"]["samples"], 2);
  EXPECT_EQ(entry_of("run permute --shape 2x3 --order 1x0 --in-place")["reason"], "permute cannot run in place");
}

TEST_F(Callers, SymmetricWeightsHaveNoZeroPointAndSpareTheLowest) {
  const std::string flags =
      "run fully_connected --shape 1x1 --out-features 1 --no-bias --dtype int8 --quant src=1:0 --quant dst=1:0 "
      "--input src=constant:1 --input weights=lowest --dump . --quant 'weights={\"scale\":1,\"symmetric\":true}'";
  EXPECT_EQ(entry_of(flags)["params"]["quant"]["weights"]["zero_point"], 0);
  EXPECT_EQ(sandbox_.shell("tail -c 1 0001/weights.npy").out, std::string(1, static_cast<char>(-127)));
  EXPECT_EQ(entry_of("run softmax --shape 5 --dtype int8 --quant weights=symmetric")["id"],
            "softmax shape=5 dtype=qasymm8_signed");
}

TEST_F(Callers, ImpossibleViewsAreRefused) {
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"softmax --shape 2x3 --strides dst=0x1", "--strides dst: the elements of dst may not share memory"},
           {"softmax --shape 2x3 --strides src=1", "needs 2 strides, not 1"},
           {"softmax --shape 2x3 --strides src=-1x1", "at least 0"},
           {"softmax --shape 2x3 --strides src=1099511627776x1", "too large"},
           {"softmax --shape 2x3 --offsets scr=1", R"(did you mean "src")"},
           {"softmax --shape 2x3 --in-place --offsets dst=1", "dst has the offset and strides of src"},
           {"fully_connected --shape 2x3 --out-features 2 --strides weights=1x2", "always row-major"},
           {"convolution --shape 1x0x5x5 --out-channels 2 --kernel 3", "only the first dimension may be 0"},
           {"softmax --shape 2x3 --type dst=int8", "dst is f32 here, and cannot be qasymm8_signed"}}) {
    const auto finished = sandbox_.shell("layercheck run " + flags);
    EXPECT_EQ(finished.exit_code, 2) << flags;
    EXPECT_THAT(finished.err, ::testing::HasSubstr(message)) << flags;
  }
}

}  // namespace
}  // namespace layercheck::testing
