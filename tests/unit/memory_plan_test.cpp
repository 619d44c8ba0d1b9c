#include "backends/memory/memory_plan.hpp"

#include <gtest/gtest.h>

#include "datasets/random.hpp"

namespace layercheck {
namespace {

constexpr int64_t kPlanAlignment = 128;

/// Each step reads one to three earlier tensors, writes one, and may have a workspace.
std::vector<Lifetime> random_graph(uint64_t seed) {
  const RandomStream random(seed, "graph");
  uint64_t draw = 0;
  std::vector<Lifetime> tensors;
  std::vector<Lifetime> workspaces;
  for (std::size_t step = 0, steps = random.integer(draw++, 1, 30); step < steps; ++step) {
    for (int64_t read = random.integer(draw++, 1, 3); read > 0 && step > 0; --read) {
      tensors[random.integer(draw++, read == 1 ? std::ssize(tensors) - 1 : 0, std::ssize(tensors) - 1)].last = step;
    }
    tensors.push_back({random.integer(draw++, 1, 50000), step, step});
    workspaces.push_back({std::max<int64_t>(random.integer(draw++, -50000, 50000), 0), step, step});
  }
  tensors.insert(tensors.end(), workspaces.begin(), workspaces.end());
  return tensors;
}

void expect_sound_plan(const std::vector<Lifetime>& lifetimes, const MemoryPlan& plan) {
  for (std::size_t i = 0; i < lifetimes.size(); ++i) {
    if (lifetimes[i].bytes == 0) continue;
    const auto [block, offset] = plan.places[i];
    ASSERT_EQ(offset % kPlanAlignment, 0);
    ASSERT_LE(offset + lifetimes[i].bytes, plan.block_bytes.at(block));
    for (std::size_t j = 0; j < i; ++j) {
      if (lifetimes[j].bytes == 0 || !lifetimes[i].overlaps(lifetimes[j]) || plan.places[j].block != block) continue;
      ASSERT_TRUE(offset + lifetimes[i].bytes <= plan.places[j].offset ||
                  plan.places[j].offset + lifetimes[j].bytes <= offset);
    }
  }
  ASSERT_GE(plan.total_bytes(), peak_live_bytes(lifetimes));
}

TEST(MemoryPlan, NoTwoLiveTensorsOverlapInRandomGraphs) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<Lifetime> lifetimes = random_graph(seed);
    for (const MemoryReuse pooling : {MemoryReuse::none, MemoryReuse::blob, MemoryReuse::offset}) {
      expect_sound_plan(lifetimes, plan_memory(lifetimes, pooling, kPlanAlignment));
    }
  }
}

TEST(MemoryPlan, ALineOfEqualStepsNeedsTwoBuffers) {
  std::vector<Lifetime> lifetimes;
  for (std::size_t step = 0; step < 6; ++step) lifetimes.push_back({1024, step, step + 1});
  EXPECT_EQ(peak_live_bytes(lifetimes), 2048);
  EXPECT_EQ(plan_memory(lifetimes, MemoryReuse::none, kPlanAlignment).total_bytes(), 6144);
  EXPECT_EQ(plan_memory(lifetimes, MemoryReuse::blob, kPlanAlignment).block_bytes, (std::vector<int64_t>{1024, 1024}));
  EXPECT_EQ(plan_memory(lifetimes, MemoryReuse::offset, kPlanAlignment).block_bytes, std::vector<int64_t>{2048});
}

}  // namespace
}  // namespace layercheck
