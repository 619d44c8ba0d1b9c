#include <fmt/core.h>

#include "tests/sweeps/sweep_fixture.hpp"

namespace layercheck::testing {
namespace {

class Shards : public SweepTest {
 protected:
  void run_shards(int count, const std::string& flags = "") const {
    for (int index = 1; index <= count; ++index)
      shell(sweep(fmt::format("--shard {0}/{1} --report {0}of{1}.json {2}", index, count, flags)));
  }

  std::string refusal(const std::string& shards) const {
    const Finished finished = run("merge " + shards + " --report all.json");
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_FALSE(exists(path("all.json")));
    return finished.err;
  }
};

TEST_F(Shards, MergedTheyEqualTheWhole) {
  plan({kWorks, kIsWrong, kWorks, kSegfaults, kWorks, kWorks, kIsSlow, kWorks, kExits, kWorks});
  shell(sweep("--backend cpu --report whole.json"));
  run_shards(3, "--backend cpu");
  EXPECT_EQ(run("merge 3of3.json 1of3.json 2of3.json --report all.json").exit_code, 1);
  EXPECT_EQ(entries("all.json"), entries("whole.json"));
  EXPECT_EQ(value("all.json", "/summary/total"), "20");
  for (const char* pointer : {"/summary", "/devices", "/complete", "/run/plan_digest"})
    EXPECT_EQ(value("all.json", pointer), value("whole.json", pointer));
}

TEST_F(Shards, MoreShardsThanCasesStillMerge) {
  plan({kWorks});
  run_shards(2);
  EXPECT_EQ(run("merge ?of2.json --report all.json").exit_code, 0);
  EXPECT_EQ(column("all.json", "status"), Words{"passed"});
}

TEST_F(Shards, TheyAreSplitByCostAndNotByCount) {
  const std::string cases = "run gemm --m 2000,1,2,3,4,5 --n 500 --k 500 --dry-run --shard ";
  EXPECT_EQ(split(run(cases + "1/2").out, '\n'), (Words{"gemm m=2000 n=500 k=500 dtype=f32", ""}));
}

TEST_F(Shards, MergeNamesWhatIsMissingOrDoubled) {
  plan({kWorks, kWorks, kWorks, kWorks});
  run_shards(4);
  EXPECT_THAT(refusal("1of4.json 3of4.json"), HasSubstr("shard 2/4 is missing; shard 4/4 is missing"));
  shell("cp 2of4.json copy.json");
  EXPECT_THAT(refusal("?of4.json copy.json"), HasSubstr("shard 2/4 is given twice: 2of4.json and copy.json"));
  shell(R"(sed 's/"complete": true/"complete": false/' 4of4.json > stopped.json)");
  EXPECT_THAT(refusal("[123]of4.json stopped.json"), HasSubstr("shard 4/4 (stopped.json) is incomplete"));

  const Finished partial = run("merge 1of4.json 3of4.json --partial --report all.json");
  EXPECT_EQ(partial.exit_code, 1);
  EXPECT_THAT(partial.err, HasSubstr("shard 2/4 is missing"));
  EXPECT_EQ(value("all.json", "/complete"), "false");
  EXPECT_EQ(value("all.json", "/summary/total"), "2");
}

TEST_F(Shards, MergeRefusesShardsOfDifferentSweeps) {
  plan({kWorks, kWorks, kWorks});
  run_shards(2);
  shell(sweep("--shard 2/3 --report 2of3.json") + "; " + sweep("--shard 2/2 --seed 7 --report reseeded.json"));
  EXPECT_THAT(refusal("1of2.json 2of3.json"), HasSubstr("different splits"));
  EXPECT_THAT(refusal("1of2.json reseeded.json"), HasSubstr("not shards of one sweep"));
}

TEST_F(Shards, MergeWarnsOfAKernelThatWasRebuiltBetweenShards) {
  plan({kWorks, kWorks});
  const std::string line = "; echo >> p.so; layercheck run sweep.json --plugin p.so --shard ";
  shell("cp " + shell_word(UNRULY_PLUGIN) + " p.so" + line + "1/2 --report 1.json" + line + "2/2 --report 2.json");
  const Finished finished = run("merge 1.json 2.json --report all.json");
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(finished.err, HasSubstr("2.json: run.conditions.plugins differs"));
}

TEST_F(Shards, MergeKeepsKeysOfLaterReleases) {
  plan({kWorks, kWorks});
  run_shards(2);
  shell(R"(sed -i 's/"complete"/"site": "lab", &/; s/"replay"/"watts": 7, &/' 1of2.json 2of2.json)");
  EXPECT_EQ(run("merge ?of2.json --report all.json").exit_code, 0);
  EXPECT_EQ(value("all.json", "/site"), R"("lab")");
  EXPECT_EQ(value("all.json", "/cases/1/watts"), "7");
}

}  // namespace
}  // namespace layercheck::testing
