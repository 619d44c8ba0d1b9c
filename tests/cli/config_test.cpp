#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

using ::testing::ElementsAre;

Words planned_ids(const Sandbox& sandbox, const std::string& arguments) {
  const Finished finished = sandbox.run("run " + arguments + " --dry-run");
  EXPECT_EQ(finished.exit_code, 0) << finished.err;
  Words ids = split(finished.out, '\n');
  ids.pop_back();
  return ids;
}

Words ids_of_config(const std::string& text, const std::string& options = "") {
  const Sandbox sandbox;
  sandbox.write("c.json", text);
  return planned_ids(sandbox, "c.json " + options);
}

// Stored reports join on these, so they must never change.
TEST(Config, NamedArgumentsAndANullScaleMeanWhatTheySay) {
  const Sandbox sandbox;
  const auto id_with = [&](const std::string& fields) {
    sandbox.write("named.json",
                  R"({"version": 1, "tests": [{"layer": "softmax", "shape": [2], "dtype": "u8", )" + fields + "}]}");
    return sandbox.report("run named.json --backend cpu")["cases"][0]["id"].get<std::string>();
  };
  const std::string listed = id_with(R"("inputs": {"src": {"normal": [5, 1]}})");
  EXPECT_EQ(id_with(R"("inputs": {"src": {"normal": {"mean": 5, "deviation": 1}}})"), listed);
  EXPECT_EQ(id_with(R"("inputs": {"src": {"normal": {"deviation": 1, "mean": 5}}})"), listed);
  EXPECT_EQ(id_with(R"("quant": {"src": {"scale": null, "zero_point": 3}})"),
            id_with(R"("quant": {"src": {"zero_point": 3}})"));
}

TEST(CaseIds, AreFixed) {
  const Sandbox sandbox;
  EXPECT_THAT(planned_ids(sandbox, "softmax --shape 8x1000 --axis -1 --layout nchw --seed 1"),
              ElementsAre("softmax shape=8x1000 dtype=f32"));
  EXPECT_THAT(
      planned_ids(
          sandbox,
          "convolution --shape 1x4x9x9 --out-channels 2 --kernel 3 --pad 1x2 --no-bias --activation relu6 --dtype u8 "
          "--layout nhwc --seed 7 --quant src=0.02:128 --input weights=normal:0:0.5 --tolerance 1"),
      ElementsAre("convolution shape=1x4x9x9 out_channels=2 kernel=3x3 pad=1x2x1x2 bias=false activation=clip:0:6 "
                  "dtype=qasymm8 "
                  "layout=nhwc seed=7 tolerance=1:0:0 inputs.weights=normal:0:0.5 quant.src=0.02:128"));
  EXPECT_THAT(planned_ids(sandbox, R"(softmax --shape 8 --dtype u8 --quant 'src={"scale":0.02,"zero_point":128}')"),
              ElementsAre("softmax shape=8 dtype=qasymm8 quant.src=0.02:128"));
  EXPECT_THAT(planned_ids(sandbox, "concatenate --shapes 2x3+2x5 --axis 1"),
              ElementsAre("concatenate shapes=2x3+2x5 axis=1 dtype=f32"));
}

TEST(Sweeps, OneMoreLevelOfBracketsSweeps) {
  const auto count = [](const std::string& fields) {
    return ids_of_config(R"({"tests": [{"layer": "convolution", "shape": [1, 2, 9, 9], "out_channels": 2, )" + fields +
                         "}]}")
        .size();
  };
  EXPECT_EQ(count(R"("kernel": 3, "stride": [1, 2])"), 1);
  EXPECT_EQ(count(R"("kernel": 3, "stride": [[1, 1], [2, 2]])"), 2);
  EXPECT_EQ(count(R"("kernel": [3, [1, 3]], "bias": [true, false], "seed": "1..3")"), 12);
  EXPECT_EQ(count(R"("kernel": 3, "inputs": [{"src": "ramp"}, {"src": {"uniform": [0, 1]}}], "tags": ["a", "b"])"), 2);
  EXPECT_EQ(count(R"("kernel": [[3], [3, 3]])"), 1);
}

TEST(Sweeps, DefaultsReachTheLayersThatHaveThemAndFlagsOverride) {
  const std::string config = R"({"defaults": {"axis": 0, "seed": 5}, "tests": [
      {"layer": "softmax", "shape": [2, 3], "tags": ["a"]}, {"layer": "gemm", "m": 1, "n": 2, "k": 3, "seed": 6}]})";
  EXPECT_THAT(ids_of_config(config),
              ElementsAre("softmax shape=2x3 axis=0 dtype=f32 seed=5", "gemm m=1 n=2 k=3 dtype=f32 seed=6"));
  EXPECT_THAT(ids_of_config(config, "--seed 1 --filter ^gemm"), ElementsAre("gemm m=1 n=2 k=3 dtype=f32"));
  EXPECT_THAT(ids_of_config(config, "--tag a"), ElementsAre("softmax shape=2x3 axis=0 dtype=f32 seed=5"));
}

TEST(Sweeps, TheOrderOfKeysChangesNothing) {
  EXPECT_EQ(ids_of_config(R"({"tests": [{"layer": "softmax", "shape": [[2], [3]], "seed": [1, 2]}]})"),
            ids_of_config(R"({"tests": [{"seed": [1, 2], "shape": [[2], [3]], "layer": "softmax"}]})"));
}

TEST(Sweeps, ADatasetFileLiesBesideItsConfig) {
  const Sandbox sandbox;
  sandbox.write("deep/rows.json", R"([{"m": 1, "n": 2}, {"m": 3, "n": 4}])");
  sandbox.write("deep/c.json", R"({"tests": [{"layer": "gemm", "dataset": "rows.json", "k": 5}]})");
  EXPECT_THAT(planned_ids(sandbox, "deep/c.json"),
              ElementsAre("gemm m=1 n=2 k=5 dtype=f32", "gemm m=3 n=4 k=5 dtype=f32"));
}

TEST(Configs, ReadAsPeopleSaveThem) {
  EXPECT_THAT(ids_of_config("\xef\xbb\xbf{ // a comment\r\n\"tests\": [ /* another */\r\n"
                            "{\"layer\": \"SoftMax\", \"shape\": [2.0, 1e1], \"dtype\": [\"FP16\", \"float32\"], "
                            "\"layout\": \"NHWC\"}]}\r\n"),
              ElementsAre("softmax shape=2x10 dtype=f16 layout=nhwc", "softmax shape=2x10 dtype=f32 layout=nhwc"));
}

TEST(Configs, AReportsParamsAreATest) {
  const Sandbox sandbox;
  for (
      const std::string arguments :
      {"convolution --shape 1x2x5x5 --out-channels 3 --kernel 3 --dtype qasymm8 --quant weights=per_channel",
       "concatenate --shape 2x9 --count 3 --dtype s8", "softmax --shape 3x4 --dtype qs8",
       R"(chain --shape 2x8 --dtype u8 --steps '[{"layer":"fully_connected","out_features":4},{"layer":"softmax"}]')"}) {
    const Json first = sandbox.report("run " + arguments + " --backend cpu")["cases"][0];
    sandbox.write("again.json", Json{{"tests", Json::array({first["params"]})}}.dump());
    const Json second = sandbox.report("run again.json --backend cpu")["cases"][0];
    EXPECT_EQ(second["params"], first["params"]);
    EXPECT_EQ(second["accuracy"], first["accuracy"]);
  }
}

/// One test for each thing that can make a case long.
Json long_tests() {
  Json steps = Json::array();
  for (int i = 0; i < 700; ++i)
    steps.push_back({{"layer", "softmax"}, {"name", std::string(200, 's') + std::to_string(i)}});
  const auto numbers = [](std::size_t count) { return std::vector<double>(count, 0.123456789); };
  return {{{"layer", "softmax"}, {"shape", 40000}, {"seed", 7}, {"inputs", {{"src", {{"values", numbers(40000)}}}}}},
          {{"layer", "concatenate"},
           {"shapes", {{6000}, {6000}}},
           {"inputs", {{"src0", {{"values", numbers(6000)}}}, {"src1", {{"values", numbers(6000)}}}}}},
          {{"layer", "fully_connected"},
           {"shape", 1},
           {"out_features", 14000},
           {"dtype", "s8"},
           {"quant", {{"weights", {{"scale", numbers(14000)}}}}}},
          {{"layer", "chain"}, {"shape", {1, 2}}, {"steps", steps}}};
}

void expect_replays(const std::string& environment, const Json& tests) {
  const Sandbox sandbox;
  sandbox.write("c.json", Json{{"tests", tests}}.dump());
  sandbox.shell(environment + " layercheck run c.json --backend cpu --report r.json; rm c.json");
  const Json report = sandbox.read_json("r.json");
  ASSERT_EQ(report["cases"].size(), tests.size());
  for (const Json& entry : report["cases"]) {
    const Finished replayed = sandbox.shell("cd / && " + entry["replay"].get<std::string>() + " --report -");
    ASSERT_EQ(replayed.exit_code, 0) << entry["id"] << replayed.err;
    const Json again = Json::parse(replayed.out)["cases"];
    ASSERT_EQ(again.size(), 1);
    EXPECT_EQ(again[0]["id"], entry["id"]);
    EXPECT_EQ(again[0]["accuracy"], entry["accuracy"]);
  }
}

TEST(Replay, ACaseTooLongForAShellStillReplays) {
  expect_replays("", long_tests());
}

TEST(Replay, ALongCaseNeedsNoHome) {
  expect_replays("XDG_STATE_HOME= HOME=/dev/null TMPDIR=$PWD", Json::array({long_tests()[0]}));
}

}  // namespace
}  // namespace layercheck::testing
