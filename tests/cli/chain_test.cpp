#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

void expect_shipped_chains_pass(const std::string& backend) {
  const Json report =
      Sandbox().report("run '" + source_path("configs/chains.json").string() + "' --backend " + backend);
  EXPECT_EQ(report["summary"]["total"], 38);
  for (const Json& entry : report["cases"]) {
    ASSERT_EQ(entry["status"], "passed") << entry["id"] << entry["reason"];
    const Json& memory = entry["memory"];
    const Json& steps = entry["params"]["steps"];
    const auto has_constants = [](const Json& step) { return step.contains("bias") || step["layer"] == "rms_norm"; };
    EXPECT_EQ(memory["weight_packs"], std::count_if(steps.begin(), steps.end(), has_constants));
    EXPECT_GE(memory["planned_bytes"], memory["lower_bound_bytes"]);
    if (entry["params"]["memory"] != "offset") continue;
    EXPECT_LE(memory["planned_bytes"].get<double>(), 1.1 * memory["lower_bound_bytes"].get<double>()) << entry["id"];
  }
}

TEST(Chains, TheShippedOnesPassOnTheCpuPackedOnceAndNearTheLowerBound) {
  expect_shipped_chains_pass("cpu");
}

TEST(Chains, TheShippedOnesPassOnOpenClPackedOnceAndNearTheLowerBound) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  expect_shipped_chains_pass("opencl");
}

TEST(Chains, BenchTimesEachStep) {
  const Json report = Sandbox().report(
      R"(bench chain --shape 4x32 --batches 4x2 --backend cpu --threads 1 --min-time 0 --max-time 0.01 --steps )"
      R"('[{"layer":"fully_connected","out_features":8,"name":"dense"},{"layer":"softmax"}]')");
  const Json& timing = report["cases"][0]["timing"];
  EXPECT_EQ(timing["flops"], 2 * 4 * 32 * 8);
  EXPECT_EQ(timing["steps"][0]["name"], "dense");
  EXPECT_GT(timing["steps"][1]["median_us"], 0);
}

}  // namespace
}  // namespace layercheck::testing
