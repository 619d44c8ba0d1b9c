#include <nlohmann/json.hpp>

#include "core/cores.hpp"
#include "tests/sweeps/sweep_fixture.hpp"

namespace layercheck::testing {
namespace {

using Choosing = SweepTest;

TEST_F(Choosing, AnIdIsTakenWholeAndLiterally) {
  const std::string cases = "run concatenate --shapes 2x3+2x5 --axis 1 --dtype qasymm8,qasymm8_signed --dry-run ";
  const Words ids = split(run(cases).out, '\n');
  ASSERT_THAT(ids[0], HasSubstr("+"));
  EXPECT_EQ(run(cases + "--id " + shell_word(ids[0])).out, ids[0] + "\n");
  EXPECT_EQ(run(cases + "--filter " + shell_word(ids[1])).out, ids[1] + "\n");
  EXPECT_EQ(run(cases + "--filter signed --id " + shell_word(ids[0])).out, ids[0] + "\n" + ids[1] + "\n");
  EXPECT_EQ(run(cases + "--id concatenate").exit_code, 3);
}

TEST_F(Choosing, APatternBeyondTheLimitIsBadInput) {
  const Finished finished = run("run softmax --shape 4x16 --filter " + shell_word(std::string(30'000, '(')));
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("--filter: .*the limit is 1000 levels"));
}

TEST_F(Choosing, TheChosenCoresAreUsedAndRecorded) {
  const std::string core = std::to_string(allowed_cores().back());
  const Json timed = report("bench softmax --shape 4x16 --backend cpu --max-time 0 --cores " + core);
  EXPECT_EQ(timed["run"]["cores"], core);
  EXPECT_EQ(timed["run"]["threads"], 1);
  EXPECT_EQ(timed["devices"][0]["cores"], core);
  EXPECT_EQ(timed["cases"][0]["timing"]["cores"], core);
  EXPECT_THAT(timed["cases"][0]["replay"].get<std::string>(), HasSubstr("--cores " + core));
  for (const std::string cores : {"1023", "3-1", "big", "0,"}) {
    const Finished finished = run("run softmax --shape 4x16 --backend cpu --cores " + cores);
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_THAT(finished.err, HasSubstr(cores));
  }
}

}  // namespace
}  // namespace layercheck::testing
