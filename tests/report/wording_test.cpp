#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <deque>
#include <functional>

#include "app/report/bench_table.hpp"
#include "app/report/common_traits.hpp"
#include "app/report/failure_groups.hpp"

namespace layercheck {
namespace {

TEST(BudgetShare, TellsAPassFromAFailure) {
  EXPECT_EQ(format_budget_share(0.314), "0.31");
  EXPECT_EQ(format_budget_share(0.9954), "0.995");
  EXPECT_EQ(format_budget_share(0.9999999), "0.999");
  EXPECT_EQ(format_budget_share(1), "1");
  EXPECT_EQ(format_budget_share(1.0000001), "1.01");
  EXPECT_EQ(format_budget_share(1.04), "1.04");
  EXPECT_EQ(format_budget_share(2345.6), "2346");
}

TEST(Rate, TakesTheUnitThatFits) {
  EXPECT_EQ(format_rate(637614, "FLOP"), "638 TFLOP/s");
  EXPECT_EQ(format_rate(999.7, "B"), "1 TB/s");
  EXPECT_EQ(format_rate(0.0412, "B"), "41.2 MB/s");
}

TEST(RooflineShare, IsNeverOverAHundredPercent) {
  const auto text = [](double share, const char* bound, const char* cache) {
    return roofline_text({{"roofline", {{"share", share}, {"bound", bound}}}, {"cache", cache}});
  };
  EXPECT_EQ(text(0.62, "memory", "hot"), "62% of roofline");
  EXPECT_EQ(text(3.03, "memory", "hot"), "from cache");
  EXPECT_EQ(text(1.3, "memory", "cold"), "above roofline");
  EXPECT_EQ(text(1.1, "compute", "hot"), "above roofline");
}

/// Of the cases that `fails` picks from a sweep over columns, types and a switch.
CommonTraits traits_where(const std::function<bool(int columns, bool is_half, bool is_log)>& fails) {
  std::deque<CaseFacts> facts;
  std::vector<const CaseFacts*> members;
  std::vector<const CaseFacts*> others;
  for (int columns = 1; columns <= 40; ++columns) {
    for (const int options : {0, 1, 2, 3}) {
      const bool is_half = (options & 1) != 0;
      const bool is_log = (options & 2) != 0;
      facts.push_back(facts_of("softmax shape=8x" + std::to_string(columns) + (is_log ? " log=true" : "") +
                               (is_half ? " dtype=f16" : " dtype=f32")));
      (fails(columns, is_half, is_log) ? members : others).push_back(&facts.back());
    }
  }
  return common_traits(members, others);
}

TEST(CommonTraits, NameOptionsTailsAndLimits) {
  EXPECT_EQ(traits_where([](int, bool is_half, bool is_log) { return is_half && !is_log; }).phrases,
            (Words{"dtype=f16", "the default log"}));
  EXPECT_EQ(traits_where([](int columns, bool, bool) { return columns % 4 != 0; }).phrases,
            Words{"shape[1] is not a multiple of 4"});
  EXPECT_EQ(traits_where([](int columns, bool, bool is_log) { return columns > 32 && is_log; }).phrases,
            (Words{"shape[1] >= 33", "log=true"}));
}

TEST(CommonTraits, CountTheOthersThatTheyDoNotRuleOut) {
  const CommonTraits traits = traits_where([](int columns, bool is_half, bool) { return is_half && columns % 3 == 1; });
  EXPECT_EQ(traits.phrases, Words{"dtype=f16"});
  EXPECT_EQ(traits.others_alike, 52);
}

TEST(CommonTraits, MakeNothingOfChance) {
  const auto scattered = [](int columns, bool is_half, bool is_log) {
    return (columns == 7 && is_half && is_log) || (columns == 32 && !is_half && !is_log);
  };
  EXPECT_EQ(traits_where(scattered).phrases, Words{});
}

/// Of a sweep over two layers, in which `appearance` says what is wrong with a case, if anything.
std::string groups_where(
    const std::function<std::string(const std::string& layer, int size, bool is_half)>& appearance) {
  std::vector<CaseEntry> cases;
  for (const std::string layer : {"softmax", "permute"}) {
    for (int size = 1; size <= 32; ++size) {
      for (const bool is_half : {false, true}) {
        const std::string look = appearance(layer, size, is_half);
        const Json entry{{"id", layer + " shape=" + std::to_string(size) + (is_half ? " dtype=f16" : " dtype=f32")},
                         {"layer", layer},
                         {"backend", "mine"},
                         {"diagnosis", Words{"somewhere", look}}};
        cases.push_back({look.empty() ? Status::passed : Status::failed, to_text(entry)});
      }
    }
  }
  return failure_groups_text(cases, Style(stdout));
}

TEST(FailureGroups, JoinLayersThatShareAFaultAndPartTwoFaultsOfOneLayer) {
  const std::string text = groups_where([](const std::string& layer, int size, bool is_half) -> std::string {
    if (is_half) return "off by " + std::to_string(size) + ".5e-03";
    return layer == "softmax" && size % 4 != 0 ? "zero" : "";
  });
  EXPECT_THAT(text, ::testing::ContainsRegex("permute, softmax on mine: .*64 failed.*\n    in common: dtype=f16 "));
  EXPECT_THAT(text, ::testing::HasSubstr("    off by N\n"));
  EXPECT_THAT(text, ::testing::ContainsRegex("24 failed.*\n    in common: shape is not a multiple of 4 "));
}

/// Of 32 sizes, which crash for the `reason` if there is one.
std::string crashes_where(const std::function<std::string(int size, bool is_half)>& reason) {
  std::vector<CaseEntry> cases;
  for (int size = 1; size <= 32; ++size) {
    for (const bool is_half : {false, true}) {
      const Json entry{{"id", "softmax shape=" + std::to_string(size) + (is_half ? " dtype=f16" : " dtype=f32")},
                       {"layer", "softmax"},
                       {"reason", reason(size, is_half)}};
      cases.push_back({reason(size, is_half).empty() ? Status::passed : Status::crashed, to_text(entry)});
    }
  }
  return failure_groups_text(cases, Style(stdout));
}

TEST(FailureGroups, TellARareCauseBesideACommonOne) {
  EXPECT_THAT(crashes_where([](int size, bool) { return size == 9 ? "aborted" : "bad address"; }),
              ::testing::HasSubstr("in 62 of them, bad address\n    2 of them differ; in one, aborted\n"));
  const std::string text = crashes_where([](int size, bool is_half) {
    return is_half ? "bad address" : (size == 3 || size == 14 || size == 28 ? "aborted" : "");
  });
  EXPECT_THAT(text, ::testing::ContainsRegex("32 crashed.*\n    in common: dtype=f16 "));
  EXPECT_THAT(text, ::testing::ContainsRegex("3 crashed.*\n    aborted\n"));
}

}  // namespace
}  // namespace layercheck
