#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <random>

#include "tests/sweeps/sweep_fixture.hpp"

namespace layercheck::testing {
namespace {

class Resume : public SweepTest {
 protected:
  /// Stops a sweep of four cases while the third runs.
  Finished interrupt(const std::string& signal) const {
    plan({kWorks, kIsWrong, kWaits, kWorks});
    shell("rm -f started.log; touch barrier");
    Finished finished = signal_after(3, signal, "--jobs 1 --report r.json");
    shell("rm started.log barrier");
    return finished;
  }

  /// After `line`, resuming does no harm until the shell commands of `change` have run.
  void expect_refusal(const std::string& line, const std::string& change, const std::string& cause) const {
    const std::string resume = line + " --report r.json --resume";
    ASSERT_EQ(shell("rm -f r.json; " + resume + " && " + resume).exit_code, 0) << line;
    const std::string report = read("r.json");
    const Finished finished = shell(change + "; " + resume);
    EXPECT_EQ(finished.exit_code, 2) << change;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(read("r.json"), report);
  }

  void expect_resuming_runs_the_last_two() const {
    EXPECT_EQ(shell(sweep("--jobs 1 --report r.json --resume")).exit_code, 1);
    EXPECT_EQ(column("r.json", "status"), (Words{"passed", "failed", "passed", "passed"}));
    EXPECT_EQ(value("r.json", "/complete"), "true");
    ASSERT_EQ(starts().size(), 2);
    EXPECT_EQ(starts()[0].case_number, 3);
    EXPECT_FALSE(exists(path("r.json.journal")));
  }
};

TEST_F(Resume, TwentyKillsChangeNoEntry) {
  constexpr int kKills = 20;
  constexpr int kJobs = 2;
  std::mt19937 random(1);
  std::vector<Behaviour> behaviours(300, kIsSlow);
  for (std::size_t i = 0; i < behaviours.size(); i += 1 + random() % 20)
    behaviours[i] = random() % 2 == 0 ? kIsWrong : kSegfaults;
  behaviours.push_back(kWaits);  // Until the barrier goes, no run can end before its kill.
  plan(behaviours);
  shell(sweep("--report unbroken.json") + "; rm started.log; touch barrier");

  const std::string flags = "--report r.json --resume --jobs " + std::to_string(kJobs);
  for (int kill = 0; kill < kKills; ++kill) {
    const auto started = static_cast<int>(starts().size());
    const int moment = std::min<int>(started + random() % 12, static_cast<int>(behaviours.size()));
    ASSERT_EQ(signal_after(moment, "KILL", flags).exit_code, 128 + SIGKILL);
  }
  EXPECT_EQ(shell("rm barrier; " + sweep(flags)).exit_code, 1);
  EXPECT_EQ(entries("r.json"), entries("unbroken.json"));
  EXPECT_EQ(value("r.json", "/summary"), value("unbroken.json", "/summary"));
  EXPECT_LE(starts().size(), behaviours.size() + std::size_t{kKills} * kJobs);  // Only running cases were lost.
}

TEST_F(Resume, AnInterruptionLeavesAValidIncompleteReport) {
  for (const auto& [name, number] : {std::pair{"INT", SIGINT}, std::pair{"TERM", SIGTERM}}) {
    EXPECT_EQ(interrupt(name).exit_code, 128 + number);
    EXPECT_EQ(value("r.json", "/complete"), "false");
    EXPECT_EQ(column("r.json", "status"), (Words{"passed", "failed"}));
    expect_resuming_runs_the_last_two();
  }
}

TEST_F(Resume, TheReportAloneIsEnough) {
  interrupt("TERM");
  shell("rm r.json.journal");
  expect_resuming_runs_the_last_two();
}

TEST_F(Resume, ALineThatTheKillToreIsRunAgain) {
  interrupt("KILL");
  write("r.json.journal", read("r.json.journal") + R"({"id":"activation shape=9x3","index":2,"status":"fail)");
  expect_resuming_runs_the_last_two();
}

TEST_F(Resume, ChangedCasesAreRefusedAndTheJournalIsKept) {
  interrupt("KILL");
  for (const std::string change : {"--seed 2", "--shard 1/2", "--filter x1", "--memory-checks off"}) {
    const Finished finished = shell(sweep("--report r.json --resume " + change));
    EXPECT_EQ(finished.exit_code, 2) << change;
    EXPECT_THAT(finished.err, HasSubstr("cannot resume"));
  }
  expect_resuming_runs_the_last_two();
}

TEST_F(Resume, AChangedActualOutputIsRefused) {
  run("run softmax --shape 4x16 --backend cpu --dump d");
  expect_refusal("layercheck run softmax --shape 4x16 --actual d/0001/actual.npy",
                 "cp d/0001/src.npy d/0001/actual.npy", "an actual output");
}

TEST_F(Resume, AnotherKernelOrDriverIsRefused) {
  plan({kWorks});
  shell(fmt::format("cp {0} a.so; cp {0} b.so; echo >> b.so; cp {0} driver.so", shell_word(UNRULY_PLUGIN)));
  const std::string line = "layercheck run sweep.json --plugin ${plugin:-a.so} $more";
  expect_refusal(line, "plugin=b.so", "a plugin");
  expect_refusal(line, "echo >> a.so", "a plugin");
  expect_refusal(line, "export UNRULY_VERSION=2", "a device");
  expect_refusal(line, "export LD_PRELOAD=./driver.so ASAN_OPTIONS=verify_asan_link_order=0", "a driver or library");
  expect_refusal(line, "export POCL_EXTRA_BUILD_FLAGS=-cl-mad-enable", "environment variable");
  expect_refusal(line, "more='--threads 77'", "--threads");
  expect_refusal(line, "more='--backend-option opencl.vendor_paths=off'", "--backend-option");
  write("known.json", R"({"version": 1, "failures": [{"id": ".", "reason": "all"}]})");
  expect_refusal(line, "more='--expected-failures known.json'", "the expected failures");
  expect_refusal("${tool:-layercheck} run sweep.json --backend cpu",
                 "tool=./rebuilt; cp $(command -v layercheck) $tool; echo >> $tool", "the build of layercheck");
}

TEST_F(Resume, AnEditedOpenClKernelOrHeaderIsRefused) {
  if (!has_opencl()) GTEST_SKIP();
  write("k.cl", "#include \"k.h\"\nkernel void k(global const float* a, global float* b) { b[I] = a[I]; }\n");
  write("k.h", "#define I get_global_id(0)\n");
  write("k.json", fmt::format(R"({{"version": 1, "tests": [{{"layer": "activation", "activation": "identity",
      "shape": [8], "backend": "opencl", "opencl_kernel": {{"file": "k.cl", "entry": "k", "args": ["src", "dst"],
      "global": ["8"], "options": "-I {}"}}}}]}})",
                              path().string()));
  for (const std::string file : {"k.cl", "k.h"})
    expect_refusal("layercheck run k.json", "echo >> " + file, "a kernel's source");
}

TEST_F(Resume, AnEditedHeaderThatAMacroNamesIsRefused) {
  if (!has_opencl()) GTEST_SKIP();
  write("k.cl",
        "#define OWN \"own.h\"\n#include OWN\n#include GIVEN\n"
        "kernel void k(global const float* a, global float* b) { *b = *a; }\n");
  shell("touch own.h given_f32.h");
  const std::string line =
      "layercheck run activation --activation identity --shape 1 --cl-file k.cl --cl-entry k --cl-args src,dst "
      "--cl-global 1 --cl-options=\"-I$PWD -DGIVEN=<given_{dtype}.h>\"";
  for (const std::string file : {"own.h", "given_f32.h"}) expect_refusal(line, "echo >> " + file, "a kernel's source");
}

TEST_F(Resume, CasesThatLackTheirDumpsRunAgain) {
  plan({kWorks, kWorks});
  const std::string line = sweep("--jobs 1 --report r.json --resume");
  EXPECT_EQ(shell(line + "; " + line + " --dump d; rm -r started.log d/0002; " + line + " --dump ./d").exit_code, 0);
  EXPECT_EQ(shell("ls d/*/actual.npy").out, "d/0001/actual.npy\nd/0002/actual.npy\n");
  EXPECT_EQ(starts().size(), 1);
}

TEST_F(Resume, AMovedPluginAndOtherCoresAreNoChange) {
  plan({kWorks});
  shell(sweep("--report r.json") + "; rm started.log; cp " + shell_word(UNRULY_PLUGIN) + " moved.so");
  const Finished finished = shell(
      "taskset -c $(grep Cpus_allowed_list /proc/self/status | grep -o '[0-9]*$') "
      "layercheck run sweep.json --plugin moved.so --report r.json --resume");
  EXPECT_EQ(finished.exit_code, 0) << finished.err;
  EXPECT_TRUE(starts().empty());
}

TEST_F(Resume, ALongerTimeoutRunsOnlyWhatTimedOut) {
  plan({kWorks, kWaits});
  const std::string line = sweep("--jobs 1 --report r.json --resume --timeout ");
  EXPECT_EQ(shell("touch barrier; " + line + "1").exit_code, 1);
  EXPECT_EQ(shell("rm barrier started.log; " + line + "1").exit_code, 1);
  EXPECT_EQ(shell(line + "60").exit_code, 0);
  ASSERT_EQ(starts().size(), 1);
  EXPECT_EQ(starts()[0].case_number, 2);
}

TEST_F(Resume, AJournalOfTheFirstReleaseKeepsOnlyBuiltInPasses) {
  plan({kWorks});
  const std::string line = sweep("--backend cpu --report r.json --resume");
  shell(line + "; rm started.log");
  Json report = read_json("r.json");
  std::string journal =
      fmt::format(R"({{"mode":"run","plan_digest":{},"shard":null,"memory_checks":true,"cache":null}})",
                  value("r.json", "/run/plan_digest"));
  for (Json& entry : report["cases"]) {
    entry["name"] = "old";
    journal += "\n" + to_text(entry);
  }
  write("r.json.journal", journal + "\n");
  EXPECT_EQ(shell(line + " --seed 2").exit_code, 2);
  const Finished finished = shell(line);
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(finished.err, HasSubstr("an earlier release"));
  EXPECT_EQ(column("r.json", "backend"), (Words{"unruly", "cpu"}));
  EXPECT_EQ(column("r.json", "name"), (Words{"", "old"}));
}

TEST_F(Resume, TimesThatWereTakenInOtherWaysAreNotMixed) {
  const std::string bench = "bench softmax --shape 2x2 --backend cpu --max-time 0 --report r.json --resume";
  EXPECT_EQ(run(bench).exit_code, 0);
  EXPECT_EQ(run(bench + " --cache cold").exit_code, 2);
  EXPECT_EQ(run(bench + " --min-time 0").exit_code, 2);
}

TEST_F(Resume, AFullDiskLeavesTheOldReportWhole) {
  plan(std::vector(40, kWorks));
  write("r.json", "the old report");
  const Finished finished = shell("trap '' XFSZ; ulimit -f 16; " + sweep("--report r.json > /dev/null"));
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.err, HasSubstr("cannot write"));
  EXPECT_EQ(read("r.json"), "the old report");
  EXPECT_EQ(shell(sweep("--report r.json --resume")).exit_code, 0);
  EXPECT_EQ(value("r.json", "/summary/passed"), "40");
}

}  // namespace
}  // namespace layercheck::testing
