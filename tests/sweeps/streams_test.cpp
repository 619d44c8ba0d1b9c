#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "tests/sweeps/sweep_fixture.hpp"

namespace layercheck::testing {
namespace {

using Streams = SweepTest;

TEST_F(Streams, ClosingThemChangesNoVerdict) {
  plan({kWorks, kChatters, kIsWrong, kSegfaults, kWorks});
  for (const std::string redirection : {">&-", "2>&-", "<&-", "<&- >&- 2>&-", ">/dev/full 2>&1", "2>&1 | true"}) {
    const Finished finished = shell("rm -f r.json; " + sweep("--verbose --report r.json " + redirection));
    EXPECT_EQ(finished.exit_code, redirection.ends_with("true") ? 0 : 1) << redirection;
    EXPECT_EQ(column("r.json", "status"), (Words{"passed", "passed", "failed", "crashed", "passed"})) << redirection;
  }
}

TEST_F(Streams, AReportForAClosedOneIsRefusedBeforeAnyCaseRuns) {
  plan({kWorks});
  const Finished finished = shell(sweep("--report - >&-"));
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.err, HasSubstr("standard output is closed"));
  EXPECT_TRUE(starts().empty());
}

TEST_F(Streams, NoCommandPassesControlCharactersOn) {
  const std::string hostile = "x\033[2J\302\233\r\342\200\256";
  write("sweep.json", fmt::format(R"({{"version": 1, "tests": [{{"name": {}, "layer": "activation",
      "activation": "identity", "shape": [{}, 1]}}]}})",
                                  to_text(hostile), static_cast<int>(kPrintsEscapes)));
  const std::string plugin = " --plugin " + shell_word(UNRULY_PLUGIN);
  const std::string report = shell_word(hostile + ".json");
  for (const std::string& arguments :
       {"run sweep.json --verbose --report " + report + plugin, "run sweep.json --report -" + plugin,
        "run sweep.json --junit -" + plugin,
        fmt::format("shrink sweep.json --keep ={}x", static_cast<int>(kPrintsEscapes)) + plugin,
        "list devices --json --backend unruly" + plugin, "compare " + report, "compare --csv - " + report,
        "compare --json - " + report, "compare --markdown - " + report, "compare --html - " + report,
        "merge --report - " + report, "run " + shell_word(hostile), "list --" + shell_word(hostile)}) {
    const Finished finished = shell("UNRULY_VERSION=" + shell_word(hostile) + " layercheck " + arguments);
    const std::string shown = finished.out + finished.err;
    EXPECT_THAT(shown, ::testing::ContainsRegex("x1b|u001b")) << arguments;
    for (const char* control : {"\033", "\302\233", " \233", "\a", "\233\r", "\342\200\256"})
      EXPECT_EQ(shown.find(control), std::string::npos) << arguments;
  }
  EXPECT_EQ(column(hostile + ".json", "name"), Words{hostile});
}

}  // namespace
}  // namespace layercheck::testing
