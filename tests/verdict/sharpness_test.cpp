#include "app/judge/sharpness.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "app/judge/check_case.hpp"
#include "app/judge/watched_buffer.hpp"
#include "app/selftest/models/model.hpp"
#include "app/selftest/network_data.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "datasets/random.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;

/// Turns the generated data into given values, which the verdict takes as it takes files.
void give_drawn_values(Case& item) {
  for (const Operand& operand : item.problem().inputs())
    item.inputs[operand.name] = generate_fill(operand.fill, operand.desc, operand.fill_role, 1, operand.name);
}

void expect_deep_faults_fail(const std::string& flags, Quirk arithmetic, void (*give)(Case&)) {
  SCOPED_TRACE(flags);
  Case item = case_from(flags);
  if (give != nullptr) give(item);
  const Expectation expectation = expectation_of(item);
  const auto passes = [&](Quirk fault) {
    const Tensor output = selftest::run_model(expectation.problem(), expectation.inputs(), fault, arithmetic);
    return compare(expectation, output, {item.declares}).passed;
  };
  EXPECT_TRUE(passes(Quirk::none));
  EXPECT_FALSE(passes(Quirk::dropped_last_term));
  EXPECT_FALSE(passes(Quirk::lost_bias));
  EXPECT_EQ(measure_sharpness(expectation, {item.declares}).blind_spots(), "");
}

TEST(Sharpness, ADroppedTermAndALostBiasFailAtEveryDepth) {
  for (const char* dtype : {"f32", "f16", "bf16"}) {
    for (const int depth : {3, 256, 4096, 14336, 16384}) {
      const std::string flags = fmt::format("fully_connected --shape 4x{} --out-features 16 --dtype {}", depth, dtype);
      for (void (*give)(Case&) : {give_drawn_values, selftest::give_network_data})
        expect_deep_faults_fail(flags, Quirk::none, give);
      for (void (*give)(Case&) : {static_cast<void (*)(Case&)>(nullptr), selftest::give_network_data})
        expect_deep_faults_fail(flags + " --declares truncating_accumulator", Quirk::matrix_unit, give);
    }
  }
}

TEST(Sharpness, ALongSoftmaxThatIsSlightlyHighFails) {
  const Case item = case_from("softmax --shape 2x152000");
  const Expectation expectation = expectation_of(item);
  const auto passes = [&](Quirk quirk) {
    return compare(expectation, selftest::run_model(item.problem(), expectation.inputs(), quirk), {}).passed;
  };
  EXPECT_TRUE(passes(Quirk::none));
  EXPECT_FALSE(passes(Quirk::slightly_high));
}

TEST(Sharpness, AnAllowanceEndsWhereTheValueIsClamped) {
  const auto accepts = [](const std::string& flags, double got) {
    const Case item = case_from("fully_connected --shape 1x1 --out-features 1 " + flags);
    return !ElementJudge(expectation_of(item), {item.declares})(0, got).is_wrong();
  };
  const std::string saturated =
      "--dtype qasymm8_signed --quant src=1:0 --quant weights=1:0 --quant dst=1:0 --input src=constant:1 "
      "--input weights=constant:1 --input bias=constant:1500000000";
  EXPECT_TRUE(accepts(saturated, 127));
  EXPECT_FALSE(accepts(saturated, 126));
  EXPECT_FALSE(accepts(saturated, -128));
  const std::string cancelling =
      "--activation relu --input src=constant:1000.5 --input weights=constant:1000.5 --input bias=constant:-1001000.25";
  EXPECT_TRUE(accepts(cancelling, 0.0625));
  EXPECT_FALSE(accepts(cancelling, -0.0625));
}

TEST(Sharpness, ALargeLastTermDoesNotStandForTheOthers) {
  Case item = case_from("fully_connected --shape 1x4096 --out-features 8 --dtype bf16 --fill constant:1");
  std::vector<double> src(4096, 1);
  src.back() = 500;
  item.inputs["src"] = src;
  EXPECT_THAT(measure_sharpness(expectation_of(item), {}).blind_spots(),
              ::testing::StartsWith("a dropped term of typical size"));
}

TEST(Sharpness, AReportSaysWhatThePassCouldHaveSeen) {
  const Sandbox sandbox;
  const auto entry = [&](const std::string& flags) { return sandbox.report("run --backend cpu " + flags)["cases"][0]; };
  const Json sharp = entry("fully_connected --shape 4x4096 --out-features 16");
  EXPECT_EQ(sharp["accuracy"]["sharpness"]["dropped_term"], true);
  EXPECT_EQ(sharp["accuracy"]["sharpness"]["lost_bias"], true);
  EXPECT_FALSE(sharp.contains("warnings"));

  const Json blunt = entry("fully_connected --shape 4x4096 --out-features 16 --dtype f16 --declares f16_accumulator");
  EXPECT_EQ(blunt["status"], "passed");
  EXPECT_EQ(blunt["accuracy"]["sharpness"]["dropped_term"], false);
  EXPECT_TRUE(blunt["accuracy"]["sharpness"].contains("revealing_fill"));
  EXPECT_THAT(blunt["warnings"].dump(), ::testing::HasSubstr("or a lost bias would pass"));

  const Json partly = entry("activation --activation gelu --shape 65536 --dtype f16 --fill all_values");
  EXPECT_EQ(partly["accuracy"]["unjudged"], 1);  // gelu(-inf)
  EXPECT_THAT(partly["warnings"].dump(), ::testing::HasSubstr("1 of 65536 elements were not judged"));
}

/// Runs a model on the host.
class ModelBackend final : public Backend {
 public:
  ModelBackend(Quirk quirk, Quirk arithmetic) : quirks_{quirk, arithmetic} {}

  Device& device() override { return *device_; }
  std::string unsupported_reason(const Problem& /*problem*/) override { return {}; }
  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    auto kernel = std::make_unique<ModelKernel>(problem, quirks_);
    for (const Tensor* constant : {constants.find("weights"), constants.find("bias")}) {
      if (constant != nullptr) kernel->constants.push_back(*constant);
    }
    return kernel;
  }

 private:
  struct ModelKernel final : Kernel {
    ModelKernel(Problem given, std::array<Quirk, 2> both) : problem(std::move(given)), quirks(both) {}

    std::string implementation() const override { return "model"; }
    void run(const Arguments& arguments) const override {
      std::vector<Tensor> inputs;
      for (std::size_t i = 0; i < problem.count(Role::input); ++i)
        inputs.push_back(read_stored(*arguments.input(i), problem.input(i)));
      inputs.insert(inputs.end(), constants.begin(), constants.end());
      arguments.output()->write(selftest::run_model(problem, inputs, quirks[0], quirks[1]).bytes());
    }

    Problem problem;
    std::array<Quirk, 2> quirks;
    std::vector<Tensor> constants;
  };

  std::array<Quirk, 2> quirks_;
  std::unique_ptr<Device> device_ = cpu::make_device({}, cpu::KernelThreads::ours);
};

TEST(Sharpness, AFaultThatTheDataHidesFailsOnAnotherFill) {
  const std::string deep = "fully_connected --shape 3x16384 --out-features 5 ";
  const std::vector<std::pair<std::string, Quirk>> blunt{
      {deep + "--dtype f16 --declares f16_accumulator", Quirk::f16_accumulator},
      {deep + "--dtype bf16 --fill constant:1", Quirk::none},
      {deep + "--declares truncating_accumulator --fill uniform:0:1", Quirk::matrix_unit},
      {"gemm --m 3 --n 5 --k 16384 --dtype f16 --declares f16_accumulator", Quirk::f16_accumulator},
      {"softmax --shape 2x100000 --dtype f16 --fill uniform:-1:1", Quirk::none}};
  for (const auto& [flags, arithmetic] : blunt) {
    const Case item = case_from(flags);
    const auto result = [&, base = arithmetic](Quirk fault) {
      ModelBackend backend(fault, base);
      CaseData expectations(item);
      return check_on_backend(item, expectations, backend, {.memory_checks = false});
    };
    EXPECT_EQ(result(Quirk::none).status, Status::passed) << flags;
    EXPECT_EQ(result(Quirk::dropped_last_term).status, Status::failed) << flags;
  }
}

TEST(Sharpness, AnotherFillKeepsWeightsThatAreNarrowOnPurpose) {
  const Case item = case_from(
      "fully_connected --shape 4x64 --out-features 8 --dtype qasymm8 --quant weights=1:128 "
      "--input weights=uniform:-60:60 --input src=constant:0");
  ModelBackend backend(Quirk::saturating_pairs, Quirk::none);
  CaseData expectations(item);
  const CaseResult result = check_on_backend(item, expectations, backend, {.memory_checks = false});
  EXPECT_EQ(result.status, Status::passed);
  EXPECT_NE(result.accuracy.value().sharpness.revealing_fill, "");
}

template <class Item>
const Item& one_of(const std::vector<Item>& items, const RandomStream& random, int draw) {
  return items[random.integer(draw, 0, std::ssize(items) - 1)];
}

std::string drawn_flags(const RandomStream& random) {
  const int64_t depth = int64_t{1} << random.integer(0, 0, 14);
  const int64_t length = depth + random.integer(1, 0, depth - 1);
  const std::string activation =
      one_of(Words{"identity", "relu", "sigmoid", "tanh", "gelu", "swish", "clip:0:6"}, random, 2);
  const Words layers{fmt::format("fully_connected --shape 3x{} --out-features 5 --activation {}", length, activation),
                     fmt::format("gemm --m 3 --n 5 --k {} --alpha 0.3 --beta 2", length),
                     fmt::format("convolution --shape 1x{}x5x6 --out-channels 2 --kernel 3 --pad 1", length / 64 + 1),
                     fmt::format("softmax --shape 2x{}", length),
                     fmt::format("softmax --shape 2x{} --log", length),
                     fmt::format("activation --shape 300 --activation {}", activation),
                     "roi_align --shape 1x2x9x11 --boxes 7 --pooled 1x3 --spatial-scale 0.3"};
  Words declarations = rounding_names();
  declarations.insert(declarations.end(),
                      {"winograd:4x4", "winograd:4x4,winograd_f16", "winograd:2x2,winograd_other_points"});
  const Words fills{
      "", "", " --fill uniform:0:1", " --fill constant:0.3", " --fill normal:0:100", " --fill normal:0:0.01"};
  return fmt::format("{} --dtype {} --declares {}{}", one_of(layers, random, 3),
                     one_of(Words{"f32", "f16", "bf16", "qasymm8"}, random, 4), one_of(declarations, random, 5),
                     one_of(fills, random, 6));
}

TEST(Sharpness, NoValueFarOutsideItsRoundingPassesWithoutAWarning) {
  int quiet_cases = 0;
  for (int seed = 0; seed < 400; ++seed) {
    const RandomStream random(seed, "case");
    const std::string flags = drawn_flags(random);
    if (flags.starts_with("gemm") && flags.find("qasymm8") != std::string::npos) continue;
    const Case item = case_from(fmt::format("{} --seed {}", flags, seed));
    const Expectation expectation = expectation_of(item);
    const Tensor right = expectation.rounded_output();
    const CaseResult result = result_of(item, expectation, right);
    ASSERT_EQ(result.status, Status::passed) << flags;
    if (!result.warnings.empty()) continue;
    ++quiet_cases;

    const DType dtype = right.desc().dtype;
    const ElementJudge judge(expectation, {item.declares});
    double largest = 0;
    for (const double value : expectation.values()) largest = std::max(largest, std::abs(value));
    for (const int64_t index : sample_of_indices(right.desc().elements(), 64)) {
      const double far = is_float(dtype) ? std::max(0.0011 * largest, 34 * step_at(dtype, largest)) : 3.5;
      for (const double offset : {far, -far, 1000 * far, -1000 * far}) {
        const double wrong = round_to(dtype, right.raw(index) + offset);
        if (!(std::abs(wrong - right.raw(index)) >= 0.9 * far) || !std::isfinite(wrong)) continue;
        ASSERT_TRUE(judge(index, wrong).is_wrong()) << flags << " --seed " << seed << ": " << wrong << " at " << index;
      }
    }
  }
  EXPECT_GT(quiet_cases, 150);
}

}  // namespace
}  // namespace layercheck::testing
