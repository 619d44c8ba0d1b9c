#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <set>

#include "app/judge/kernel_buffers.hpp"
#include "backends/registry.hpp"
#include "datasets/npy.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using Numbers = std::vector<double>;

struct KnownAnswer {
  Numbers values;
  double within = 0;
};

/// By the test's name in the config. Nothing here comes from the reference.
std::map<std::string, KnownAnswer> known_answers() {
  Numbers masked(1024);
  masked.insert(masked.end(), {0.268941, 0.731059});
  return {{"masked row", {masked, 1e-6}},
          {"dimension order", {{0.017148, 0.046613, 0.936240, 0.000002, 0.002473, 0.997525}, 1e-6}},
          {"f16 sum of ones", {{8192, 8192}}},
          {"f16 row of equal values", {Numbers(8192, 1.0 / 8192)}},
          {"pair past 16 bits", {{64770 - 64670}}},
          {"data that ends at a guard page", {Numbers(126, 126)}},
          {"half-pixel shift, aligned", {{5, 6, 9, 10}}},
          {"half-pixel shift", {{7.5, 8.5, 11.5, 12.5}}},
          {"empty box, aligned", {{2.5}}},
          {"empty box", {{7.5}}},
          {"box over a border", {{13.4375, 6.875, 7.34375, 3.75}}},
          {"box outside", {{0}}},
          {"leftover tiles", {Numbers(std::size_t{2} * 7 * 18, 9 * 3), 1e-3}},
          {"Winograd padding", {{12, 21, 16, 27, 45, 33, 24, 39, 28}, 1e-3}},
          {"Winograd padding at the end", {{45, 33, 39, 28}, 1e-3}},
          {"gelu far out", {{0, 0}, 1e-37}},
          {"tanh far out", {{1}, 1e-6}},
          {"skip edge and an unread output", {{-1, 2, 0, 2}}}};
}

std::string run_hard_cases() {
  return "run " + shell_word(source_path("configs/hard-cases.json").string());
}

class HardCases : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "opencl" && !has_opencl()) GTEST_SKIP() << "no OpenCL device";
  }

  Sandbox sandbox_;
};

TEST_P(HardCases, GiveTheKnownAnswers) {
  const std::map<std::string, KnownAnswer> answers = known_answers();
  std::set<std::string> seen;
  const Json report = sandbox_.report(run_hard_cases() + " --tag known-answer --dump out --backend " + GetParam());
  for (const Json& entry : report["cases"]) {
    const auto name = entry["name"].get<std::string>();
    ASSERT_EQ(entry["status"].get<std::string>(), "passed") << name;
    const Numbers got = read_npy(sandbox_.path(entry["dump"].get<std::string>()) / "actual.npy").values;
    EXPECT_THAT(got, ::testing::Pointwise(::testing::DoubleNear(answers.at(name).within), answers.at(name).values))
        << name;
    seen.insert(name);
  }
  EXPECT_EQ(seen.size(), answers.size());
}

TEST_P(HardCases, APreparedKernelForgetsItsLastRun) {
  BackendRegistry registry({});
  Backend& backend = registry.open(GetParam());
  const Problem problem = case_from("gemm --m 1 --n 1 --k 2").problem();
  const std::unique_ptr<Kernel> kernel = backend.prepare(problem, {problem, {}});
  KernelBuffers buffers(backend.device(), problem, *kernel, Guard::none);
  const auto product_with = [&](const Numbers& b) {
    const std::vector inputs{Tensor::from_raw(problem.input(0), Numbers{1, 2}), Tensor::from_raw(problem.input(1), b)};
    return buffers.run(inputs, Poison::all(kFirstPoison)).outputs[0].raw(0);
  };
  EXPECT_EQ(product_with({3, 4}), 11);
  EXPECT_EQ(product_with({5, 6}), 17);
}

INSTANTIATE_TEST_SUITE_P(, HardCases, ::testing::Values("cpu", "opencl"), [](const auto& each) { return each.param; });

TEST(HardKinds, AllPassOnTheCpu) {
  const Json summary = Sandbox().report(run_hard_cases() + " --backend cpu")["summary"];
  EXPECT_EQ(summary["passed"].get<int>(), summary["total"].get<int>());
}

TEST(HardKinds, ABoxWithNanIsAnInputError) {
  const Finished finished = Sandbox().run(
      R"(run roi_align --shape 1x1x4x4 --boxes 1 --pooled 1 --input 'rois={"values":[0,"nan",0,"nan",1]}')");
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.err, ::testing::HasSubstr("rois"));
}

}  // namespace
}  // namespace layercheck::testing
