#include "app/report/compare/change.hpp"

#include <gtest/gtest.h>

namespace layercheck {
namespace {

constexpr double kTenPercent = 0.1;

Change verdict_change(Status before, Status after, Relation relation = Relation::rerun) {
  const ReportedResult first{.status = before};
  const ReportedResult second{.status = after};
  return judge_change(&first, &second, relation, kTenPercent);
}

Change speed_change(const ReportedTiming& before, const ReportedTiming& after, Relation relation = Relation::rerun) {
  const ReportedResult first{.status = Status::passed, .timing = before};
  const ReportedResult second{.status = Status::passed, .timing = after};
  return judge_change(&first, &second, relation, kTenPercent);
}

Change accuracy_change(double before, double after) {
  const ReportedResult first{.status = Status::passed, .budget_used = before};
  const ReportedResult second{.status = Status::passed, .budget_used = after};
  return judge_change(&first, &second, Relation::rerun, kTenPercent);
}

TEST(Change, EveryWayOfGoingWrongIsARegressionAndItsRepairIsNot) {
  for (const Status fault : {Status::failed, Status::crashed, Status::timeout, Status::error}) {
    EXPECT_TRUE(verdict_change(Status::passed, fault).regression);
    EXPECT_TRUE(verdict_change(Status::unsupported, fault).regression);
    EXPECT_TRUE(verdict_change(Status::passed, fault, Relation::other_device).regression);
    EXPECT_FALSE(verdict_change(Status::passed, fault, Relation::same_report).regression);
    EXPECT_FALSE(verdict_change(fault, fault).regression);
    EXPECT_EQ(verdict_change(fault, Status::passed).verdict, Trend::better);
  }
}

TEST(Change, LostSupportIsARegressionOnlyOnTheSameDevice) {
  EXPECT_TRUE(verdict_change(Status::passed, Status::unsupported).regression);
  EXPECT_FALSE(verdict_change(Status::passed, Status::unsupported, Relation::other_device).regression);
}

TEST(Change, KnownFaultsAreShownButNoRegression) {
  EXPECT_EQ(verdict_change(Status::passed, Status::expected_failure).verdict, Trend::changed);
  EXPECT_EQ(verdict_change(Status::failed, Status::crashed).verdict, Trend::changed);
  EXPECT_EQ(verdict_change(Status::expected_failure, Status::unexpected_pass).verdict, Trend::better);
}

TEST(Change, AKnownFaultThatFailsInAnotherWayIsAChangedFailure) {
  const ReportedResult known{.reason = "old driver (failed: 3 of 8 elements are wrong)",
                             .status = Status::expected_failure,
                             .budget_used = 900,
                             .max_abs_error = 0.5};
  const auto change_after = [&](const auto& edit) {
    ReportedResult after = known;
    edit(after);
    return judge_change(&known, &after, Relation::rerun, kTenPercent);
  };
  for (const Change& change :
       {change_after([](auto& result) { result.budget_used = 9; }),
        change_after([](auto& result) { result.max_abs_error = 0.7; }),
        change_after([](auto& result) { result.diagnosis = "the bias is missing"; }),
        change_after([](auto& result) { result.reason = "old driver (crashed: the worker died)"; })}) {
    EXPECT_TRUE(change.fails_differently);
    EXPECT_EQ(change.verdict, Trend::changed);
    EXPECT_EQ(change.accuracy, Trend::same);
  }
  EXPECT_FALSE(change_after([](auto& result) { result.reason.insert(0, "a very "); }).fails_differently);
  EXPECT_FALSE(change_after([](auto& result) { result.budget_used = 901; }).fails_differently);
}

TEST(Change, ASlowdownMustExceedTheThresholdAndTheNoiseOfBothSides) {
  EXPECT_TRUE(speed_change({100, 0.01}, {130, 0.01}).regression);
  EXPECT_FALSE(speed_change({100, 0.01}, {109, 0.01}).regression);
  EXPECT_FALSE(speed_change({100, 0.35}, {130, 0.01}).regression);
  EXPECT_FALSE(speed_change({100, 0.01}, {130, 0.35}).regression);
  EXPECT_FALSE(speed_change({100, 0.2}, {130, 0.2}).regression);
  EXPECT_EQ(speed_change({130, 0.01}, {100, 0.01}).speed, Trend::better);
}

TEST(Change, ASlowerProcessorExcusesOnlyAsMuchAsItSlowed) {
  const ReportedTiming before{.median_us = 100, .probe_us = 10};
  EXPECT_FALSE(speed_change(before, {.median_us = 160, .probe_us = 15}).regression);
  EXPECT_TRUE(speed_change(before, {.median_us = 195, .probe_us = 15}).regression);
  EXPECT_TRUE(speed_change(before, {.median_us = 130, .probe_us = 5}).regression);
  EXPECT_FALSE(speed_change(before, {.median_us = 100, .probe_us = 5}).regression);
  EXPECT_EQ(speed_change(before, {.median_us = 50, .probe_us = 5}).speed, Trend::same);
}

TEST(Change, ASlowerDeviceIsNoRegression) {
  const Change change = speed_change({100}, {400}, Relation::other_device);
  EXPECT_EQ(change.speed, Trend::worse);
  EXPECT_EQ(change.speedup, 0.25);
  EXPECT_FALSE(change.regression);
}

TEST(Change, EmulatedTimesAreNotCompared) {
  EXPECT_EQ(speed_change({100}, {.median_us = 900, .emulated = true}).speedup, std::nullopt);
}

TEST(Change, AccuracyChangesByAFactorAndAShareOfTheBudget) {
  EXPECT_EQ(accuracy_change(0.04, 0.5).accuracy, Trend::worse);
  EXPECT_EQ(accuracy_change(0.5, 0).accuracy, Trend::better);
  EXPECT_EQ(accuracy_change(0.4, 0.6).accuracy, Trend::same);
  EXPECT_EQ(accuracy_change(0.001, 0.01).accuracy, Trend::same);
  EXPECT_FALSE(accuracy_change(0.04, 0.9).regression);
}

}  // namespace
}  // namespace layercheck
