// A layer's further outputs are judged as strictly as `dst`. The layer here is rms_norm, with its `sum`.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "app/judge/check_case.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSumKernel = R"(
kernel void norm(global const float* src, global const float* residual, global const float* scale, global float* dst,
                 global float* sum, int rows, int length, float epsilon) {
  const int row = get_global_id(0), first = row * length;
  float squares = 0;
  for (int i = first; i < first + length; ++i) squares += (src[i] + residual[i]) * (src[i] + residual[i]);
  for (int i = 0; i < length; ++i) {
    const float x = src[first + i] + residual[first + i];
    dst[first + i] = x * rsqrt(squares / length + epsilon) * scale[i];
#if defined(TAIL)
    sum[first + i] = i < length / 4 * 4 ? x : src[first + i];
#elif !defined(UNWRITTEN)
    sum[first + i] = x;
#endif
  }
#ifdef OVERRUN
  if (row == rows - 1) sum[first + length] = 0;
#endif
})";

class LoneKernelWithSum : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
    box_.write("norm.cl", kSumKernel);
  }

  static std::string flags(const std::string& fault) {
    return " rms_norm --shape 6x103 --residual --cl-file norm.cl --cl-entry norm --cl-global rows "
           "--cl-args src,residual,scale,dst,sum,rows,row_length,epsilon --cl-options=-D" +
           fault;
  }

  Sandbox box_;
};

TEST_F(LoneKernelWithSum, EachFaultIsNamedByRunAndBench) {
  for (const std::string command : {"run", "bench --min-time 0 --max-time 0.01"}) {
    const auto result = [&](const std::string& fault) { return box_.report(command + flags(fault))["cases"][0]; };
    EXPECT_EQ(result("NONE")["status"], "passed");
    const Json tail = result("TAIL");
    EXPECT_EQ(tail["reason"], "18 of 618 elements of sum are outside their budget");
    EXPECT_EQ(tail["accuracy"]["output"], "sum");
    EXPECT_THAT(tail["diagnosis"][0].get<std::string>(), HasSubstr("the last 3 columns"));
    EXPECT_THAT(result("UNWRITTEN")["reason"].get<std::string>(), HasSubstr("618 element(s) of sum unwritten"));
    EXPECT_THAT(result("OVERRUN")["reason"].get<std::string>(), HasSubstr("past the end of sum"));
  }
}

TEST_F(LoneKernelWithSum, ADumpHoldsBothOutputs) {
  ASSERT_EQ(box_.run("run --dump right" + flags("NONE")).exit_code, 0);
  ASSERT_EQ(box_.run("run --dump wrong" + flags("TAIL")).exit_code, 1);
  for (const std::string same : {"residual.npy", "scale.npy", "reference.sum.npy", "actual.npy"}) {
    EXPECT_FALSE(box_.read("right/0001/" + same).empty());
    EXPECT_TRUE(box_.read("right/0001/" + same) == box_.read("wrong/0001/" + same)) << same;
  }
  EXPECT_FALSE(box_.read("right/0001/actual.sum.npy") == box_.read("wrong/0001/actual.sum.npy"));
}

TEST_F(LoneKernelWithSum, ShrinkKeepsTheResidual) {
  const Finished finished = box_.run("shrink" + flags("TAIL"));
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.out, HasSubstr("1 of 1 elements of sum are outside"));
  EXPECT_THAT(finished.out, HasSubstr("layercheck run rms_norm --shape 1x1 --residual "));
}

/// Takes the f32 elements of a second output after a run, and what its first element held before.
using SumSpoiler = std::function<void(std::span<float> sum, float before)>;

class SumSpoilingKernel final : public Kernel {
 public:
  SumSpoilingKernel(std::unique_ptr<Kernel> sound, int64_t elements, SumSpoiler spoil)
      : sound_(std::move(sound)), elements_(elements), spoil_(std::move(spoil)) {}

  std::string implementation() const override { return "spoiled"; }
  int64_t workspace_bytes() const override { return sound_->workspace_bytes(); }
  void run(const Arguments& arguments) const override {
    const std::span sum(static_cast<float*>(arguments.output(1)->handle()), elements_);
    const float before = sum[0];
    sound_->run(arguments);
    spoil_(sum, before);
  }

 private:
  std::unique_ptr<Kernel> sound_;
  int64_t elements_;
  SumSpoiler spoil_;
};

/// The CPU backend, but for second outputs.
class SpoiledSum : public ::testing::Test, public Backend {
 protected:
  Device& device() override { return cpu_->device(); }
  std::string unsupported_reason(const Problem& /*problem*/) override { return {}; }
  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    std::unique_ptr<Kernel> kernel = cpu_->prepare(problem, constants);
    if (problem.outputs().size() == 1) return kernel;
    return std::make_unique<SumSpoilingKernel>(std::move(kernel), problem.output(1).elements(), spoil_);
  }

  CaseResult check(const std::string& flags, SumSpoiler spoil, const CheckOptions& options = {}) {
    spoil_ = std::move(spoil);
    CaseData data(case_from(flags));
    return check_on_backend(data.item(), data, *this, options);
  }

  /// With a later step that reads `sum`, one that leaves it unread, and none.
  static Words chains(const std::string& flags = "") {
    const std::string start = "chain --shape 4x16" + flags +
                              R"( --steps [{"layer":"activation","activation":"tanh","name":"a"},)"
                              R"({"layer":"rms_norm","name":"norm","residual":true,"from":["a","input"]})";
    return {start + R"(,{"layer":"softmax","from":"norm.sum"}])", start + R"(,{"layer":"softmax"}])", start + "]"};
  }

  std::unique_ptr<Backend> cpu_ = cpu::make_backend(cpu::instruction_sets().front(), {.threads = 1});
  SumSpoiler spoil_;
};

TEST_F(SpoiledSum, AChainNamesTheStepAndTheOutput) {
  for (const std::string& chain : chains()) {
    SCOPED_TRACE(chain);
    EXPECT_EQ(check(chain, [](std::span<float>, float) {}).status, Status::passed);
    EXPECT_EQ(check(chain, [](std::span<float> sum, float) { sum[5] *= 1.000001F; }).reason,
              R"(step "norm" (rms_norm) at batch 4: 1 of 64 elements of sum are outside their budget)");
    EXPECT_THAT(check(chain, [](std::span<float> sum, float before) { sum[0] = before; }).reason,
                HasSubstr("1 element(s) of sum unwritten"));
  }
  for (const std::string& chain : chains(" --tensor-padding 0x1x0x0")) {
    EXPECT_THAT(check(chain, [](std::span<float> sum, float) { sum[0] = 0; }).reason,
                ::testing::ContainsRegex(R"(step "norm".*padding of sum)"));
  }
}

TEST_F(SpoiledSum, ALaterStepReadsTheSum) {
  const Graph graph = case_from(chains().front()).graph;
  EXPECT_EQ(graph.nodes[2].values.front(), graph.nodes[1].values.back());
  EXPECT_EQ(graph.values[graph.nodes[1].values.back()].name, "norm.sum");
}

TEST_F(SpoiledSum, OneThatGoesWrongOnlyWhenTimedFails) {
  Words cases = chains();
  cases.emplace_back("rms_norm --shape 4x16 --residual");
  for (const std::string& flags : cases) {
    SCOPED_TRACE(flags);
    int checked_runs = 0;
    check(flags, [&](std::span<float>, float) { ++checked_runs; });
    const CheckOptions timed{.timing = TimingOptions{.min_seconds = 0, .max_seconds = 0.01}};
    EXPECT_EQ(check(
                  flags, [](std::span<float>, float) {}, timed)
                  .status,
              Status::passed);
    // A chain is checked once more before it is timed.
    int runs = 0;
    const auto late = [&](std::span<float> sum, float) { sum[5] += ++runs > 2 * checked_runs ? 1.0F : 0.0F; };
    const CaseResult result = check(flags, late, timed);
    EXPECT_TRUE(result.failed_when_timed);
    // A step that reads it spoils the chain's own output, which is timed first.
    EXPECT_THAT(result.reason, HasSubstr(flags == cases.front() ? "a wrong output" : "sum in a timed run"));
  }
}

}  // namespace
}  // namespace layercheck::testing
