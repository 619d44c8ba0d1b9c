#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "app/selftest/trials.hpp"
#include "layers/declarations.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

TEST(Selftest, CatchesEveryFaultWithoutAFalseAlarm) {
  const Finished finished = Sandbox().run("selftest --quick --json");
  ASSERT_EQ(finished.exit_code, 0) << finished.out << finished.err;
  const Json summary = Json::parse(finished.out)["summary"];
  EXPECT_GE(summary["faults"].get<int>(), 40);
  EXPECT_EQ(summary["faults_caught"].get<int>(), summary["faults"].get<int>());
  EXPECT_GE(summary["fault_trials_caught"].get<double>(), 0.95 * summary["fault_trials"].get<double>());
  EXPECT_EQ(summary["false_alarms"].get<int>(), 0);
}

TEST(Selftest, TriesEveryDeclaration) {
  const std::string tried = Json::parse(Sandbox().run("selftest --quick --json").out)["budget_shares"].dump();
  for (const std::string& word : rounding_names()) EXPECT_NE(tried.find(word), std::string::npos) << word;
}

TEST(Selftest, FailsOnAMissedFaultALowRateOrAFalseAlarm) {
  using selftest::Findings;
  EXPECT_TRUE((Findings{{{"fault", 100, 95}}, {{"correct", 10, 0}}}.is_sound()));
  EXPECT_FALSE((Findings{{{"fault", 100, 100}, {"missed", 1, 0}}, {}}.is_sound()));
  EXPECT_FALSE((Findings{{{"fault", 100, 94}}, {}}.is_sound()));
  EXPECT_FALSE((Findings{{{"fault", 100, 100}}, {{"correct", 10, 1}}}.is_sound()));
}

}  // namespace
}  // namespace layercheck::testing
