#include <fmt/core.h>

#include "tests/sweeps/sweep_fixture.hpp"

namespace layercheck::testing {
namespace {

class Outputs : public SweepTest {
 protected:
  /// The command ends with exit code 2, and no file has changed, come or gone.
  void expect_refusal(const std::string& arguments, const std::string& cause = "this is also") const {
    const std::string listing = "find . ! -type d ! -name '.std*' -printf '%p %i %s %T@\\n' | sort";
    const std::string before = shell(listing).out;
    const Finished finished = run(arguments);
    EXPECT_EQ(finished.exit_code, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(shell(listing).out, before) << arguments;
  }

  const std::string softmax_ = "run softmax --shape 4x16 --backend cpu ";
};

TEST_F(Outputs, NoSpellingOfAnInputIsReplaced) {
  plan({kWorks});
  shell("mkdir sub; ln -s sweep.json soft; ln sweep.json hard; ln -s . here");
  for (const char* name : {"sweep.json", "./sub/../sweep.json", "$PWD/sweep.json", "soft", "hard", "here/soft"}) {
    expect_refusal(fmt::format("run sweep.json --backend cpu --report {}", name));
    expect_refusal(fmt::format("bench {} --backend cpu --junit sweep.json", name));
  }
  expect_refusal("run sweep.json --backend cpu --report - >> sweep.json");
  shell("cp sweep.json r.json.journal");
  expect_refusal("run r.json.journal --backend cpu --report r.json");
}

TEST_F(Outputs, NoKindOfInputIsReplaced) {
  run(softmax_ + "--dump d");
  shell("cp " + shell_word(UNRULY_PLUGIN) + " p.so; touch tuning.txt k.h");
  write("known.json", R"({"version": 1, "failures": []})");
  write("k.cl", "#include \"k.h\"\n");
  const std::string kernel = "--cl-file k.cl --cl-entry k --cl-args src,dst --cl-global 1";
  const std::vector<std::pair<std::string, std::string>> inputs{
      {"--input src=d/0001/src.npy", "d/0001/src.npy"},
      {"--actual d/0001/actual.npy", "d/0001/actual.npy"},
      {"--plugin p.so", "p.so"},
      {"--expected-failures known.json", "known.json"},
      {"--backend-option opencl.tuning=tuning.txt", "tuning.txt"},
      {kernel, "k.cl"},
      {kernel, "k.h"}};
  for (const auto& [flags, file] : inputs)
    expect_refusal(fmt::format("run softmax --shape 4x16 {} --report {}", flags, file));
}

TEST_F(Outputs, TwoOutputsNeverShareAFile) {
  shell("ln -s x dangling; ln -s . here");
  for (const char* flags : {"--junit x", "--junit here/x", "--junit dangling", "--junit x.journal", "--dump x"})
    expect_refusal(softmax_ + "--report x " + flags);
  EXPECT_EQ(run(softmax_ + "--report /dev/null --junit /dev/null").exit_code, 0);
}

TEST_F(Outputs, NoFileOfADumpReplacesAnotherOutput) {
  const std::string chain =
      R"(run chain --shape 2x4 --steps '[{"layer":"fully_connected","out_features":2}]' --backend cpu --dump d )";
  ASSERT_EQ(run(chain).exit_code, 0);
  const Words files = split(shell("echo d/0001/*").out, ' ');
  EXPECT_GE(files.size(), 6);
  for (const std::string& file : files) expect_refusal(chain + "--junit " + file);
}

TEST_F(Outputs, ADumpSparesItsOwnInputsButMayLieBesideThem) {
  run(softmax_ + "--dump d");
  expect_refusal(softmax_ + "--dump d --actual d/0001/actual.npy");
  expect_refusal(softmax_ + "--dump ./d/ --input src=d/0001/src.npy");
  shell("cp d/0001/actual.npy d/0001/npu.npy");
  EXPECT_EQ(run(softmax_ + "--dump d --actual d/0001/npu.npy --report d/r.json").exit_code, 0);
}

TEST_F(Outputs, MergeAndCompareSpareReportsAndEachOthersOutputs) {
  run(softmax_ + "--report r.json");
  shell("ln -s r.json soft; cp r.json other.json");
  for (const char* arguments :
       {"merge r.json --report soft", "merge soft --junit r.json", "merge r.json --report x --junit ./x",
        "compare r.json --csv soft", "compare r.json --html x --markdown ./x"})
    expect_refusal(arguments);
  expect_refusal("merge r.json --junit other.json", "this is a report");
  if (has_opencl()) expect_refusal("tune --output r.json", "this is a report");
}

TEST_F(Outputs, ACrashedCaseIsNotGivenAnEarlierOutput) {
  run(softmax_ + "--dump d");
  plan({kSegfaults});
  EXPECT_EQ(shell(sweep("--dump d")).exit_code, 1);
  EXPECT_EQ(shell("ls d/0001").out, "reference.npy\nsrc.npy\n");
}

TEST_F(Outputs, OnlyOtherShardsShareADumpFolder) {
  plan({kWaits, kWaits});
  const Finished finished =
      shell("touch barrier; " + in_background_until(1, "--shard 1/2 --dump d") + "for part in 1 2; do layercheck " +
            softmax_ + "--seed 1,2 --shard $part/2 --dump ./d/; echo code $? >&2; done; rm barrier; wait $!");
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(finished.err, ::testing::MatchesRegex(".*another layercheck is writing[^\n]*\ncode 2\ncode 0\n"));
}

TEST_F(Outputs, AComparisonThatIsLostToAFullDiskIsAnError) {
  run(softmax_ + "--report r.json");
  EXPECT_EQ(run("compare r.json > /dev/full").exit_code, 2);
  EXPECT_EQ(run("compare r.json >&-").exit_code, 0);
}

TEST_F(Outputs, ASecondRunOnOneReportIsRefused) {
  plan({kWorks, kWaits});
  const Finished finished =
      shell("touch barrier; ln -s r.json soft; " + in_background_until(2, "--jobs 1 --report r.json") +
            "for flags in '--report r.json' '--report soft --resume' '--junit r.json.journal'; do layercheck " +
            softmax_ + "$flags; echo code $? >&2; done; rm barrier; wait $!");
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(finished.err, ::testing::MatchesRegex("([^\n]*another layercheck is writing[^\n]*\ncode 2\n){3}"));
  EXPECT_EQ(column("r.json", "status"), (Words{"passed", "passed"}));
  EXPECT_EQ(shell("ls -A | grep -c -e lock -e journal").out, "0\n");
}

}  // namespace
}  // namespace layercheck::testing
