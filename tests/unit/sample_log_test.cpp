#include "app/timing/sample_log.hpp"

#include <gtest/gtest.h>

namespace layercheck {
namespace {

constexpr CoreProbe kOwnCore{10, 2};
constexpr CoreProbe kSharedCore{17, 3.4};

void add_stretches(SampleLog& log, int count, double sample, const CoreProbe& probe) {
  for (int i = 0; i < count; ++i) {
    log.add(sample);
    log.add(probe);
  }
}

TEST(SampleLog, SetsAsideWhatASharedCoreSlowedDown) {
  SampleLog log(kSharedCore);
  add_stretches(log, 50, 160, kSharedCore);
  add_stretches(log, 1, 130, kOwnCore);  // It began on a shared core.
  add_stretches(log, 10, 100, kOwnCore);
  const SampleSummary summary = log.summary(kOwnCore.sharing);
  EXPECT_EQ(summary.median, 100);
  EXPECT_EQ(summary.probe, 10);
  EXPECT_EQ(summary.samples, 10);
  EXPECT_EQ(summary.set_aside, 51);
  EXPECT_FALSE(summary.disturbed);
}

TEST(SampleLog, KeepsAKernelsOwnSlowRunsAndASlowerClock) {
  SampleLog log(kOwnCore);
  add_stretches(log, 10, 100, kOwnCore);
  add_stretches(log, 11, 300, {20, kOwnCore.sharing});
  const SampleSummary summary = log.summary(kOwnCore.sharing);
  EXPECT_EQ(summary.median, 300);
  EXPECT_EQ(summary.set_aside, 0);
}

TEST(SampleLog, UsesEverySampleAndSaysSoIfTooFewWereQuiet) {
  SampleLog log(kOwnCore);
  add_stretches(log, 4, 100, kOwnCore);
  add_stretches(log, 50, 160, kSharedCore);
  const SampleSummary summary = log.summary(kOwnCore.sharing);
  EXPECT_EQ(summary.median, 160);
  EXPECT_EQ(summary.minimum, 100);
  EXPECT_EQ(summary.probe, 17);
  EXPECT_EQ(summary.samples, 54);
  EXPECT_TRUE(summary.disturbed);
}

}  // namespace
}  // namespace layercheck
