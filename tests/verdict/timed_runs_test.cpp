#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

/// The one entry of a `bench` of a plugin. An empty `cheat` leaves the plugin honest.
Json benched(const std::string& plugin, const std::string& cheat, const std::string& flags) {
  const Finished finished =
      Sandbox().shell(fmt::format("{} layercheck bench {} --plugin {} --backend cheat --max-time 0.2 --report -",
                                  cheat.empty() ? "" : "CHEAT=" + cheat, flags, shell_word(plugin)));
  const Json entry = Json::parse(finished.out)["cases"].at(0);
  EXPECT_EQ(finished.exit_code, entry["status"] == "passed" ? 0 : 1) << finished.err;
  return entry;
}

void expect_caught(const Json& entry, const std::string& phrase) {
  EXPECT_EQ(entry["status"].get<std::string>(), "failed");
  EXPECT_THAT(entry["reason"].get<std::string>(), ::testing::HasSubstr(phrase));
  EXPECT_FALSE(entry.contains("timing"));
  EXPECT_THAT(entry["replay"].get<std::string>(), ::testing::StartsWith("layercheck bench "));
}

TEST(TimedRuns, AnHonestPluginIsTimed) {
  for (const char* flags : {"softmax --shape 64x1000", "softmax --shape 1x3", "softmax --shape 64x100 --fill masked",
                            "softmax --shape 4x64 --fill constant:0", "softmax --shape 8x64 --fill constant:1"})
    EXPECT_TRUE(benched(CHEATING_SOFTMAX, "", flags).contains("timing")) << flags;
}

TEST(TimedRuns, AKernelThatSkipsWorkFails) {
  for (const char* cheat : {"pointer", "poison", "lazy"}) {
    for (const char* flags : {"--shape 64x1000", "--shape 2x30", "--shape 8x64 --fill constant:1",
                              "--shape 64x1000 --cache cold --memory-checks off"}) {
      SCOPED_TRACE(fmt::format("{} {}", cheat, flags));
      expect_caught(benched(CHEATING_SOFTMAX, cheat, fmt::format("softmax {}", flags)), "timed run");
    }
  }
}

TEST(TimedRuns, AKernelThatLooksItsOutputUpFails) {
  for (const char* cheat : {"content", "glance"})
    expect_caught(benched(CHEATING_SOFTMAX, cheat, "softmax --shape 64x1000"), "remembers outputs");
}

TEST(TimedRuns, AKernelThatLeavesWorkOnAThreadFails) {
  expect_caught(benched(CHEATING_SOFTMAX, "thread", "softmax --shape 256x1000"), "after the clock had stopped");
}

TEST(TimedRuns, TheStepsOfAChainAreJudgedToo) {
  const std::string chain = R"(chain --shape 64x1000 --steps '[{"layer":"softmax"},{"layer":"softmax"}]')";
  EXPECT_TRUE(benched(CHEATING_SOFTMAX, "", chain).contains("timing"));
  expect_caught(benched(CHEATING_SOFTMAX, "content", chain), "remembers outputs");
  // The reruns of the memory checks would catch this one first.
  expect_caught(benched(CHEATING_SOFTMAX, "pointer", chain + " --memory-checks off"), "timed run");
}

#ifdef SIDE_QUEUE_RELU
TEST(TimedRuns, AKernelOnAnotherQueueFails) {
  if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  const std::string relu = "activation --activation relu --shape 4096";
  EXPECT_TRUE(benched(SIDE_QUEUE_RELU, "", relu).contains("timing"));
  expect_caught(benched(SIDE_QUEUE_RELU, "queue", relu), "queue");
}
#endif

}  // namespace
}  // namespace layercheck::testing
