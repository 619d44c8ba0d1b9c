#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "app/report/trend/case_changes.hpp"

namespace layercheck {
namespace {

constexpr uint32_t kPlanted = 10;

/// Times with 1% of noise, of which one in a hundred is also a spike of any height. The first cases get `planted` too.
History noisy_history(uint32_t cases, uint32_t runs, const std::function<double(uint32_t run)>& planted) {
  std::mt19937 bits(runs);
  const auto uniform = [&] { return (static_cast<double>(bits()) + 0.5) / 4294967296.0; };
  History history;
  history.cases.resize(cases);
  for (uint32_t index = 0; index < cases; ++index) {
    for (uint32_t run = 0; run < runs; ++run) {
      double noise = -0.03;
      for (int draw = 0; draw < 3; ++draw) noise += 0.02 * uniform();
      if (uniform() < 0.01) noise -= 0.1 * std::log(uniform());
      const double time = 100 * std::exp(noise) * (index < kPlanted ? planted(run) : 1);
      history.cases[index].seen.push_back({.run = run, .median_us = static_cast<float>(time)});
    }
  }
  return history;
}

/// Requires that no other case has changed.
std::vector<CaseChanges> planted_changes(const History& history) {
  std::vector<CaseChanges> found = find_changes(history, 0.1);
  for (std::size_t index = kPlanted; index < found.size(); ++index)
    EXPECT_TRUE(found[index].changes.empty()) << "case " << index;
  found.resize(kPlanted);
  return found;
}

TEST(TrendNoise, AWeeksDriftStandsOutOfFifteenThousandCases) {
  const History history = noisy_history(15000, 7, [](uint32_t run) { return std::pow(1.03, run); });
  for (const CaseChanges& found : planted_changes(history)) {
    ASSERT_EQ(found.changes.size(), 1);
    EXPECT_EQ(found.changes[0].kind, ChangeKind::slower);
    EXPECT_TRUE(found.changes[0].is_gradual);
    EXPECT_NE(found.changes[0].lasts_until, nullptr);
  }
}

TEST(TrendNoise, AStepIsFoundAtItsRun) {
  History history = noisy_history(500, 90, [](uint32_t run) { return run >= 61 ? 1.2 : 1; });
  history.cases[0].seen[61].median_us *= 1.2F;  // A spike on top of the step.
  for (const CaseChanges& found : planted_changes(history)) {
    ASSERT_EQ(found.changes.size(), 1);
    EXPECT_EQ(found.changes[0].first->run, 61);
    EXPECT_NEAR(found.changes[0].after_us, 120, 2);
  }
}

TEST(TrendNoise, ALoneStepBeginsWithItsSpike) {
  History history = noisy_history(200, 40, [](uint32_t /*run*/) { return 1; });
  for (Observation& seen : history.cases[0].seen) seen.median_us *= seen.run < 20 ? 1 : (seen.run == 20 ? 1.7F : 1.5F);
  const std::vector<CaseChange> changes = planted_changes(history)[0].changes;
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].first->run, 20);
}

TEST(TrendNoise, TheLastRunAloneCountsOnlyBeyondTheUsualSpikes) {
  for (const double factor : {1.3, 4.0}) {
    const History history = noisy_history(2000, 14, [&](uint32_t run) { return run == 13 ? factor : 1; });
    for (const CaseChanges& found : planted_changes(history)) {
      EXPECT_EQ(found.changes.size(), factor > 2 ? 1 : 0);
      EXPECT_EQ(found.has_late_spike, factor < 2);
    }
  }
}

}  // namespace
}  // namespace layercheck
