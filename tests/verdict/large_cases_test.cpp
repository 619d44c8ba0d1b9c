#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "app/judge/check_case.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

/// The built-in kernels, after which `spoil(now, before)` may change an f32 `dst`.
class SpoilingBackend final : public Backend {
 public:
  using Spoil = std::function<void(std::span<float> now, std::span<const float> before)>;

  explicit SpoilingBackend(Spoil spoil) : spoil_(std::move(spoil)) {}

  Device& device() override { return inner_->device(); }
  std::string unsupported_reason(const Problem& problem) override { return inner_->unsupported_reason(problem); }
  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    return std::make_unique<Spoiled>(inner_->prepare(problem, constants), spoil_);
  }

 private:
  struct Spoiled final : Kernel {
    Spoiled(std::unique_ptr<Kernel> own, Spoil change) : inner(std::move(own)), spoil(std::move(change)) {}

    std::string implementation() const override { return "spoiled"; }
    int64_t workspace_bytes() const override { return inner->workspace_bytes(); }
    void run(const Arguments& arguments) const override {
      const std::span dst(static_cast<float*>(arguments.output()->handle()),
                          arguments.output()->size() / sizeof(float));
      const std::vector<float> before(dst.begin(), dst.end());
      inner->run(arguments);
      spoil(dst, before);
    }

    std::unique_ptr<Kernel> inner;
    Spoil spoil;
  };

  Spoil spoil_;
  std::unique_ptr<Backend> inner_ = cpu::make_backend(cpu::instruction_sets().front(), {});
};

class SampledGemm : public ::testing::Test {
 protected:
  static constexpr int64_t kColumns = 1100;

  CaseResult result_with(const SpoilingBackend::Spoil& spoil, bool memory_checks = true) {
    SpoilingBackend backend(spoil);
    return check_on_backend(data_.item(), data_, backend, {.memory_checks = memory_checks});
  }

  CaseResult result_with_wrong_tile(int64_t top, int64_t left, int64_t side) {
    return result_with(
        [=](std::span<float> dst, auto /*before*/) {
          for (int64_t i = 0; i < side * side; ++i) dst[(top + i / side) * kColumns + left + i % side] += 0.01F;
        },
        false);
  }

  CaseData data_{case_from("gemm --m 1000 --n 1100 --k 300 --declares nondeterministic"), true};
};

TEST_F(SampledGemm, SaysHowMuchWasJudged) {
  const CaseResult result = result_with([](auto /*now*/, auto /*before*/) {});
  EXPECT_EQ(result.status, Status::passed);
  EXPECT_LT(3 * result.accuracy->comparison.compared, result.accuracy->comparison.elements);
}

TEST_F(SampledGemm, SeesOneWrongElementOnAnyBorderAndASmallTileAnywhere) {
  for (const auto& [row, column] : {Pair{0, 555}, Pair{999, 401}, Pair{333, 0}, Pair{677, 1099}})
    EXPECT_THAT(result_with_wrong_tile(row, column, 1).reason, ::testing::StartsWith("1 of ")) << row;
  for (const int64_t corner : {200, 451, 777})
    EXPECT_THAT(result_with_wrong_tile(corner, corner + 3, 8).reason,
                ::testing::HasSubstr("sampled elements are outside"))
        << corner;
}

TEST_F(SampledGemm, SeesAnyUnwrittenElement) {
  for (const bool memory_checks : {true, false}) {
    for (const int64_t column : {500, 501, 502}) {
      const int64_t at = 400 * kColumns + column;
      EXPECT_THAT(
          result_with([at](auto now, auto before) { now[at] = before[at]; }, memory_checks).reason,
          ::testing::HasSubstr(fmt::format("left 1 element(s) of dst unwritten, the first at [400, {}]", column)));
    }
  }
}

TEST(LargeCases, AreDiagnosedAcrossTheirBlocks) {
  CaseData data(case_from("activation --activation relu --shape 2500x2003"));
  ASSERT_GT(data.own()->first().block_count(), 1U);
  SpoilingBackend backend([](std::span<float> dst, auto /*before*/) {
    for (std::size_t row = 1; row <= 2500; ++row) std::fill_n(&dst[row * 2003 - 3], 3, -1.0F);
  });
  const CaseResult result = check_on_backend(data.item(), data, backend, {.memory_checks = false});
  EXPECT_EQ(result.reason, "7500 of 5007500 elements are outside their budget");
  EXPECT_THAT(join(result.diagnosis, "; "),
              ::testing::AllOf(::testing::HasSubstr("the last 3 columns"), ::testing::HasSubstr("are all -1")));
}

TEST(LargeCases, TakeLittleMoreMemoryThanTheirTensors) {
  const Json entry =
      Sandbox().report("run activation --activation relu --shape 50000000 --dtype qasymm8 --backend cpu")["cases"][0];
  EXPECT_EQ(entry["status"], "passed");
  EXPECT_EQ(entry["accuracy"]["judged_share"], 1);
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  // Six copies of the tensor, and up to eight blocks at once.
  EXPECT_LT(usage.ru_maxrss, (300 + 8 * 32) << 10);
}

TEST(LargeCases, ASampledRunIsRecordedAndReplayed) {
  const Json report = Sandbox().report("run gemm --m 1000 --n 1000 --k 500 --backend cpu --judge sample");
  EXPECT_EQ(report["run"]["judge"], "sample");
  EXPECT_LT(report["cases"][0]["accuracy"]["judged_share"], 0.3);
  EXPECT_THAT(report["cases"][0]["replay"].get<std::string>(), ::testing::HasSubstr("--judge sample"));
}

}  // namespace
TEST(LargeCases, ABackendsLimitComesBeforeTheMachines) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  const Json cases = Sandbox().report(
      "run activation --activation relu --shape 2147483653 --dtype qasymm8 --backend cpu,opencl --max-memory 100")
                         ["cases"];
  EXPECT_EQ(cases[0]["status"], "error");
  EXPECT_EQ(cases[1]["status"], "unsupported");
}

}  // namespace layercheck::testing
