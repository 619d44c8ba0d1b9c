#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>

#include "app/judge/check_case.hpp"
#include "app/runner/fault_handler.hpp"
#include "app/runner/supervisor_link.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck {
namespace {

using ::testing::HasSubstr;

/// One run of an f32 identity over a matrix, for a test to get wrong.
struct CopyRun {
  float* src;
  float* dst;
  float* workspace;
  int64_t rows;
  int64_t columns;
  int64_t stride;
  std::vector<float>& state;  ///< Lasts as long as the prepared kernel.

  int64_t end() const { return (rows - 1) * stride + columns; }
  void copy() const {
    for (int64_t row = 0; row < rows; ++row) std::copy_n(src + row * stride, columns, dst + row * stride);
  }
};
using CopyBody = std::function<void(const CopyRun&)>;

class CopyKernel final : public Kernel {
 public:
  CopyKernel(TensorDesc desc, CopyBody body) : desc_(std::move(desc)), body_(std::move(body)) {}

  std::string implementation() const override { return "copy"; }
  int64_t workspace_bytes() const override { return 64; }
  bool reconfigure(const Problem& problem) override {
    desc_ = problem.input();
    return true;
  }
  void run(const Arguments& arguments) const override {
    const auto floats = [](const Buffer* buffer) { return static_cast<float*>(buffer->handle()); };
    body_({floats(arguments.input(0)) + desc_.offset(), floats(arguments.output()) + desc_.offset(),
           floats(arguments.workspace), desc_.shape[0], desc_.shape[1], desc_.strides()[0], state_});
  }

 private:
  TensorDesc desc_;
  CopyBody body_;
  mutable std::vector<float> state_;
};

/// The host. Without `has_guards` it passes for a device that has only canaries.
class CountingDevice final : public Device {
 public:
  bool has_guards = true;
  int allocations = 0;

  DeviceInfo info() const override { return host_->info(); }
  bool is_host() const override { return has_guards; }
  int64_t alignment() const override { return host_->alignment(); }
  std::unique_ptr<Buffer> allocate(int64_t bytes, Guard guard, const std::string& label) override {
    ++allocations;
    return host_->allocate(bytes, has_guards ? guard : Guard::none, label);
  }
  void finish() override {}
  void set_timing(bool /*on*/) override {}
  double time(const std::function<void()>& runs) override { return host_->time(runs); }
  void flush_caches() override {}
  Ceilings measure_ceilings() override { return {}; }

 private:
  std::unique_ptr<Device> host_ = cpu::make_device({});
};

class MemoryChecks : public ::testing::Test, public Backend {
 protected:
  Device& device() override { return device_; }
  std::string unsupported_reason(const Problem& /*problem*/) override { return {}; }
  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& /*constants*/) override {
    return std::make_unique<CopyKernel>(problem.input(),
                                        prepared_++ == faulty_step_ || faulty_step_ < 0 ? body_ : &CopyRun::copy);
  }

  /// The reason why a kernel fails that copies and then does `afterwards`.
  std::string fault_of(const CopyBody& afterwards, const std::string& flags = "") {
    return fault_of_body(
        [=](const CopyRun& run) {
          run.copy();
          afterwards(run);
        },
        flags);
  }

  std::string fault_of_body(CopyBody body, const std::string& flags = "") {
    body_ = std::move(body);
    const Case item = testing::case_from("activation --shape 3x5 --activation identity" + flags);
    CaseData expectations(item);
    const CaseResult result = check_on_backend(item, expectations, *this, {});
    EXPECT_EQ(result.status, result.reason.empty() ? Status::passed : Status::failed);
    return result.reason;
  }

  void touch_guard(const CopyBody& afterwards) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const SupervisorLink link("");
    install_fault_handler();
    fault_of(afterwards);
  }

  static Case three_copies() {
    return testing::case_from(
        R"(chain --shape 4x16 --steps [{"layer":"activation","activation":"identity"},)"
        R"({"layer":"activation","activation":"identity","name":"middle"},{"layer":"activation","activation":"identity"}])");
  }

  std::string fault_of_chain() {
    CaseData data(three_copies());
    return check_on_backend(data.item(), data, *this, {}).reason;
  }

  CountingDevice device_;
  CopyBody body_ = &CopyRun::copy;
  int faulty_step_ = -1;
  int prepared_ = 0;
};

TEST_F(MemoryChecks, ARightKernelPasses) {
  EXPECT_EQ(fault_of_body(&CopyRun::copy, " --tensor-padding 1x2x1x3"), "");
}

TEST_F(MemoryChecks, AnUnwrittenElement) {
  EXPECT_THAT(fault_of_body([](const CopyRun& run) { std::copy_n(run.src, run.end() - 1, run.dst); }),
              HasSubstr("left 1 element(s) of dst unwritten, the first at [2, 4]"));
}

TEST_F(MemoryChecks, AReadOfStaleScratch) {
  EXPECT_THAT(fault_of([](const CopyRun& run) { run.dst[0] += run.workspace[3]; }),
              HasSubstr("reads its workspace before writing it"));
}

TEST_F(MemoryChecks, AReadOfTheOutput) {
  const CopyBody accumulates = [](const CopyRun& run) {
    for (int64_t i = 0; i < run.end(); ++i) run.dst[i] = 0 * run.dst[i] + run.src[i];
  };
  EXPECT_THAT(fault_of_body(accumulates), HasSubstr("reads dst before writing it"));
}

TEST_F(MemoryChecks, AChangedInput) {
  EXPECT_THAT(fault_of([](const CopyRun& run) { run.src[7] = 0; }),
              HasSubstr("changed its input src, first at element 7"));
}

TEST_F(MemoryChecks, PaddingThatIsWrittenOrUsed) {
  EXPECT_THAT(fault_of([](const CopyRun& run) { run.dst[run.columns] = 0; }, " --tensor-padding 1"),
              HasSubstr("wrote to the padding of dst"));
  EXPECT_THAT(fault_of([](const CopyRun& run) { run.dst[0] += run.src[-1]; }, " --tensor-padding 1"),
              HasSubstr("uses the padding of an input"));
}

TEST_F(MemoryChecks, StateKeptFromAnEarlierRun) {
  const CopyBody caches = [](const CopyRun& run) {
    if (run.state.empty()) run.state.assign(run.src, run.src + run.end());
    std::copy(run.state.begin(), run.state.end(), run.dst);
  };
  EXPECT_THAT(fault_of_body(caches), HasSubstr("keeps state from an earlier run"));
  EXPECT_THAT(fault_of_body(caches, " --tolerance 1e-3 --fill ramp"), HasSubstr("keeps state from an earlier run"));
}

TEST_F(MemoryChecks, OtherBitsForTheSameInputUnlessDeclared) {
  const CopyBody wobbles = [](const CopyRun& run) {
    run.state.push_back(0);
    run.dst[0] = 0x1p-140F * static_cast<float>(run.state.size());
  };
  EXPECT_THAT(fault_of(wobbles, " --fill constant:0"), HasSubstr("different bits for the same input"));
  EXPECT_EQ(fault_of(wobbles, " --fill constant:0 --declares nondeterministic"), "");
}

TEST_F(MemoryChecks, WritesOverADevicesCanaries) {
  device_.has_guards = false;
  EXPECT_THAT(fault_of([](const CopyRun& run) { run.dst[run.end()] = 0; }), HasSubstr("wrote past the end of dst"));
  EXPECT_THAT(fault_of([](const CopyRun& run) { run.workspace[-1] = 0; }),
              HasSubstr("wrote before the start of the workspace"));
}

TEST_F(MemoryChecks, TouchesOfGuardPagesAtEitherEnd) {
  static volatile float sink = 0;
  EXPECT_DEATH(touch_guard([](const CopyRun& run) { sink = run.src[run.end()]; }), "read.* past the end of src");
  EXPECT_DEATH(touch_guard([](const CopyRun& run) { sink = run.src[-1]; }), "read.* before the start of src");
  EXPECT_DEATH(touch_guard([](const CopyRun& run) { run.workspace[16] = sink; }),
               "wrote past the end of the workspace");
}

TEST_F(MemoryChecks, AChainNamesTheStepThatIsWrong) {
  faulty_step_ = 1;
  body_ = [](const CopyRun& run) {
    run.copy();
    run.dst[5] += 1;
  };
  EXPECT_THAT(fault_of_chain(), HasSubstr(R"(step "middle" (activation) at batch 4: 1 of 64)"));
}

TEST_F(MemoryChecks, AChainPoisonsMemoryThatAnEarlierStepLeftBehind) {
  faulty_step_ = 1;
  body_ = [](const CopyRun& run) {
    run.state.push_back(0);
    if (run.state.size() <= 3) run.copy();  // Right in the three unmanaged runs only.
  };
  EXPECT_THAT(fault_of_chain(),
              HasSubstr(R"(step "middle" (activation) at batch 4: its output in managed memory differs)"));
}

TEST_F(MemoryChecks, ASmallerBatchAllocatesNothingAndALargerOnePlansAgain) {
  const Case item = three_copies();
  CaseData data(item);
  ManagedGraph managed(*this, MemoryReuse::offset, 2);
  const auto allocations_for = [&](int64_t batch) {
    managed.configure(item.network.chain_graph({}, batch), data.constants());
    managed.allocate();
    return std::exchange(device_.allocations, 0);
  };
  EXPECT_EQ(allocations_for(4), 6);  // An input, an arena and an output for each pool.
  EXPECT_EQ(allocations_for(2), 0);
  EXPECT_EQ(allocations_for(4), 0);
  EXPECT_EQ(allocations_for(5), 6);
  EXPECT_EQ(prepared_, 3);
}

}  // namespace
}  // namespace layercheck
