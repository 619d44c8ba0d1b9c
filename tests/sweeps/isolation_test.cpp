#include <fmt/core.h>

#include <csignal>

#include "tests/sweeps/sweep_fixture.hpp"

namespace layercheck::testing {
namespace {

using Isolation = SweepTest;

TEST_F(Isolation, ASegfaultAndAHangEachCostOneCase) {
  plan({kSegfaults, kHangs, kWorks});
  EXPECT_EQ(shell(sweep("--jobs 1 --timeout 3 --report r.json")).exit_code, 1);
  EXPECT_EQ(column("r.json", "status"), (Words{"crashed", "timeout", "passed"}));
  EXPECT_EQ(column("r.json", "signal"), (Words{"SIGSEGV", "", ""}));
  EXPECT_THAT(column("r.json", "output"),
              ::testing::ElementsAre(HasSubstr("about to fall"), HasSubstr("waiting for ever"), ""));
  EXPECT_EQ(value("r.json", "/complete"), "true");
}

TEST_F(Isolation, AnExitIsNoPassAndPrintingIsNoFault) {
  plan({kExits, kChatters, kIsWrong, kWorks});
  EXPECT_EQ(shell(sweep("--jobs 2 --report - > r.json")).exit_code, 1);
  EXPECT_EQ(column("r.json", "status"), (Words{"crashed", "passed", "failed", "passed"}));
}

TEST_F(Isolation, AForkedChildThatReturnsGivesNoVerdict) {
  plan({kForks, kIsWrong, kForksUnseen, kIsWrong, kWorks});
  for (const std::string loading : {"", "UNRULY_LOADING=fork "}) {
    EXPECT_EQ(shell(loading + sweep("--jobs 1 --timeout 20 --report r.json")).exit_code, 1);
    EXPECT_EQ(column("r.json", "status"), (Words{"passed", "failed", "passed", "failed", "passed"}));
  }
}

TEST_F(Isolation, AnAbortIsSeenThoughAChildKeepsThePipesOpen) {
  plan({kAbortsBeforeItsChild, kWorks});
  EXPECT_EQ(shell("timeout 30 " + sweep("--jobs 1 --report r.json")).exit_code, 1);
  EXPECT_EQ(column("r.json", "status"), (Words{"crashed", "passed"}));
  EXPECT_EQ(column("r.json", "signal")[0], "SIGABRT");
}

TEST_F(Isolation, TheTimeoutCoversLoadingInEveryCommand) {
  plan({kWorks});
  for (const char* command : {"run sweep.json", "shrink sweep.json --backend unruly", "list devices"}) {
    const Finished finished = shell(fmt::format("UNRULY_LOADING=hang timeout 30 layercheck {} --timeout 2 --plugin {}",
                                                command, shell_word(UNRULY_PLUGIN)));
    EXPECT_EQ(finished.exit_code, 1) << command;
    EXPECT_THAT(finished.err, HasSubstr("unruly_plugin.so: no answer within 2 s"));
  }
}

TEST_F(Isolation, TimeSpentSuspendedIsNoTimeout) {
  plan({kWaits});
  const Finished finished = shell("touch barrier; " + in_background_until(1, "--timeout 2 --report r.json") +
                                  "both=\"$! $(cut -d ' ' -f 1 started.log)\"; kill -STOP $both; sleep 3; "
                                  "kill -CONT $both; sleep 0.2; rm barrier; wait $!");
  EXPECT_EQ(finished.exit_code, 0) << finished.out;
}

TEST_F(Isolation, AWorkerIsReusedUntilItsDeviceIsLost) {
  plan({kWorks, kLosesItsDevice, kWorks});
  shell(sweep("--jobs 1 --report r.json"));
  EXPECT_EQ(column("r.json", "status"), (Words{"passed", "error", "passed"}));
  EXPECT_THAT(column("r.json", "reason")[1], HasSubstr("the device is lost"));
  const std::vector<Start> log = starts();
  ASSERT_EQ(log.size(), 3);
  EXPECT_EQ(log[0].process, log[1].process);
  EXPECT_NE(log[1].process, log[2].process);
}

TEST_F(Isolation, CasesRunTogetherOnlyWithinMemory) {
  // Each small case needs over half a MiB, and the middle one over two.
  write("sweep.json", R"({"version": 1, "tests": [{"layer": "activation", "activation": "identity",
                                                   "shape": [[1, 6000], [1, 20000], [1, 6001]]}]})");
  EXPECT_EQ(shell(sweep("--jobs 2 --max-memory 1 --report r.json")).exit_code, 1);
  EXPECT_EQ(column("r.json", "status"), (Words{"passed", "error", "passed"}));
  EXPECT_THAT(column("r.json", "reason")[1], HasSubstr("needs about 2 MiB of memory, and 1 MiB may be used"));
  ASSERT_EQ(starts().size(), 2);
  EXPECT_EQ(starts()[0].process, starts()[1].process);

  EXPECT_EQ(shell("rm started.log; " + sweep("--jobs 2 --max-memory 2 --filter 600")).exit_code, 0);
  ASSERT_EQ(starts().size(), 2);
  EXPECT_NE(starts()[0].process, starts()[1].process);
}

TEST_F(Isolation, NoWorkerOutlivesAKilledSupervisor) {
  plan({kHangs, kHangs});
  EXPECT_EQ(signal_after(2, "KILL", "--jobs 2").exit_code, 128 + SIGKILL);
  ASSERT_EQ(starts().size(), 2);
  for (const Start& start : starts()) {
    // A dead process that nobody has reaped yet has no executable either.
    const std::string has_ended =
        fmt::format("for i in $(seq 1000); do [ -e /proc/{}/exe ] || exit 0; sleep 0.01; done; exit 1", start.process);
    EXPECT_EQ(shell(has_ended).exit_code, 0);
  }
}

TEST_F(Isolation, AnUnwritableReportIsFoundBeforeAnyCaseRuns) {
  plan({kWorks});
  for (const char* flags : {"--report absent/r.json", "--junit absent/r.xml", "--report ."}) {
    const Finished finished = shell(sweep(flags));
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_THAT(finished.err, HasSubstr("cannot write"));
  }
  EXPECT_TRUE(starts().empty());
}

TEST_F(Isolation, APluginsFloatModeIsItsOwn) {
  write("sweep.json", fmt::format(R"({{"version": 1, "defaults": {{"layer": "activation"}}, "tests": [
      {{"activation": "identity", "shape": [[{}, 1], [{}, 1]]}},
      {{"activation": "gelu", "shape": [1, 256, 256], "dtype": ["f32", "qasymm8"]}}]}})",
                                  int{kRoundsUpward}, int{kWorks}));
  for (const auto& [loading, mode] : {std::pair{"", "unruly"}, std::pair{"round", "upward"}}) {
    const Finished finished = shell(fmt::format("export UNRULY_LOADING={}; {}", loading,
                                                sweep("--backend unruly,cpu --jobs 1 --threads 2 --report r.json")));
    EXPECT_EQ(finished.exit_code, 0) << finished.out;
    EXPECT_EQ(column("r.json", "implementation")[2], mode);
  }
}

TEST_F(Isolation, DumpsStayInPlaceWhenAPluginChangesFolder) {
  plan({kChangesFolder, kWorks});
  EXPECT_EQ(shell("mkdir elsewhere; " + sweep("--jobs 1 --dump d")).exit_code, 0);
  EXPECT_EQ(shell("find . -name actual.npy | sort").out, "./d/0001/actual.npy\n./d/0002/actual.npy\n");
}

TEST_F(Isolation, LostSupportFailsWhereSupportIsRequired) {
  plan({kWorks, kIsDeclined});
  EXPECT_EQ(shell(sweep("")).exit_code, 0);
  EXPECT_EQ(shell(sweep("--require-support --report r.json")).exit_code, 1);
  EXPECT_EQ(column("r.json", "status"), (Words{"passed", "failed"}));
  EXPECT_THAT(column("r.json", "reason")[1], HasSubstr("not today"));
  EXPECT_EQ(shell(column("r.json", "replay")[1]).exit_code, 1);
}

TEST_F(Isolation, AKnownFaultStaysGreenUntilItIsFixed) {
  const auto expect_failure = [&](const std::string& keys) {
    write("known.json", fmt::format(R"({{"version": 1, "failures": [{{"reason": "old driver", {}}}]}})", keys));
    return shell(sweep("--expected-failures known.json --report r.json")).exit_code;
  };
  plan({kSegfaults, kIsWrong, kWorks});
  EXPECT_EQ(expect_failure(R"("id": "x[12] ", "backend": "unruly")"), 0);
  EXPECT_EQ(column("r.json", "status"), (Words{"expected_failure", "expected_failure", "passed"}));
  EXPECT_THAT(column("r.json", "reason")[0], HasSubstr("old driver"));
  EXPECT_EQ(expect_failure(R"("id": "^activation")"), 1);
  EXPECT_EQ(column("r.json", "status")[2], "unexpected_pass");
  EXPECT_EQ(expect_failure(R"("id": "^activation", "may_pass": true)"), 0);
  for (const std::string elsewhere : {R"("backend": "opencl")", R"("device": "Mali")"}) {
    EXPECT_EQ(expect_failure(R"("id": "^activation", )" + elsewhere), 1);
    EXPECT_EQ(column("r.json", "status"), (Words{"crashed", "failed", "passed"}));
  }
}

}  // namespace
}  // namespace layercheck::testing
