#include "app/judge/diagnosis/weak_tests.hpp"

#include <gmock/gmock.h>

#include "layers/registry.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

std::string warnings_for(const std::string& flags) {
  const Case item = case_from(flags);
  return join(weak_test_warnings(expectation_of(item), {{}, item.tolerance}), "\n");
}

TEST(WeakTests, AreFlagged) {
  const std::vector<std::pair<std::string, std::string>> weak{
      {"softmax --shape 1x393216 --fill uniform:-1:1 --tolerance 1e-5:0", "all zeros would pass"},
      {"softmax --shape 4x100 --tolerance 0.02:0:0.05", "all zeros would pass"},
      {"softmax --shape 1x32000 --dtype qasymm8", "all zeros would pass"},
      {"activation --shape 8x8 --activation relu --fill uniform:-2:-1", "all zeros would pass"},
      {"gemm --m 8 --n 8 --k 8 --fill constant:1", "nearly constant: 8 would pass"},
      {"activation --shape 64x64 --activation tanh --fill uniform:-9000:9000", "saturated"},
      {"fully_connected --shape 8x64 --out-features 8 --dtype qasymm8 --quant dst=1e-4:128", "saturated"},
  };
  for (const auto& [flags, phrase] : weak) EXPECT_THAT(warnings_for(flags), ::testing::HasSubstr(phrase)) << flags;
}

TEST(WeakTests, DefaultCasesDrawNoWarning) {
  for (const LayerInfo* info : all_layers()) {
    const LayerInfo& layer = *info;
    for (const DType dtype : layer.dtypes) {
      const std::string flags = fmt::format("{} {} --dtype {}", layer.name, layer.example, to_string(dtype));
      // Five fraction bits cannot tell the probabilities of so long a row from zero.
      EXPECT_EQ(warnings_for(flags).empty(), dtype != DType::qs8) << flags;
    }
  }
  EXPECT_EQ(warnings_for("softmax --shape 2x1031 --fill masked"), "");
}

TEST(WeakTests, ZerosFailWhereEveryRightValueIsTiny) {
  const Case item = case_from("softmax --shape 1x393216 --fill uniform:-1:1");
  const Expectation expectation = expectation_of(item);
  EXPECT_EQ(compare(expectation, Tensor::zeros(item.problem().output()), {}).mismatches, 393216);
}

}  // namespace
}  // namespace layercheck::testing
