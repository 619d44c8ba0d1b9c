#include <gtest/gtest.h>

#include <cmath>

#include "app/config/operand_settings.hpp"
#include "app/judge/assessment.hpp"
#include "layers/dice.hpp"
#include "layers/registry.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck {
namespace {

constexpr BlockLimits kTinyBlocks{.whole = 0, .block = 20'000, .kept = 0};

Case drawn_case(const LayerInfo& info, int64_t seed) {
  Dice dice(seed, info.name);
  Case item;
  item.seed = seed;
  item.dtype = dice.pick(info.dtypes);
  item.network = Network::of(info);
  item.network.steps.front().layer->draw(dice, item.dtype);
  item.resolve();
  for (const Operand& value : item.graph.values) {
    if (may_have_channel_scales(item, value) && !is_float(value.desc.dtype)) item.quant[value.name].per_channel = true;
  }
  return item;
}

/// Each element of each block has the value and the budget that it has in the whole. Returns how many there are.
int64_t expect_blocks_agree(const Case& item, const Coverage& coverage, const Declarations& declared = {}) {
  SCOPED_TRACE(case_flags(item));
  CaseData data(item);
  const std::shared_ptr<const Block> whole = data.own()->first().block(0);
  const Oracle any(*whole->instance, coverage, kTinyBlocks);
  const Oracle& cut = any.suited_to(declared);
  int64_t judged = 0;
  for (std::size_t output = 0; output < whole->outputs.size(); ++output) {
    const Expectation& truth = whole->outputs[output];
    std::vector<int> visits(truth.values().size());
    int64_t differing = 0;
    for (std::size_t index = 0; index < cut.block_count(); ++index) {
      const std::shared_ptr<const Block> block = cut.block(index);
      const Expectation& part = block->outputs[output];
      EXPECT_EQ(std::ssize(part.values()), element_count(cut.place(index, output).shape()));
      cut.place(index, output).for_each_run([&](const layercheck::Run& run, int64_t at) {
        for (int64_t i = run.first; i < run.end(); ++i, ++at) {
          ++visits[i];
          const bool same = part.values()[at] == truth.values()[i] ||
                            (std::isnan(part.values()[at]) && std::isnan(truth.values()[i]));
          differing += same && part.budget(declared)[at] == truth.budget(declared)[i] ? 0 : 1;
        }
      });
    }
    EXPECT_EQ(differing, 0);
    EXPECT_EQ(std::ranges::max(visits), 1);
    EXPECT_EQ(std::ranges::min(visits) == 1 || coverage.share < 1, true);
    EXPECT_TRUE(coverage.element < 0 || output > 0 || visits[coverage.element] == 1);
    judged += output == 0 ? std::ranges::count(visits, 1) : 0;
  }
  return judged;
}

class BlocksOfEveryLayer : public ::testing::TestWithParam<std::size_t> {};

TEST_P(BlocksOfEveryLayer, AgreeWithTheWhole) {
  int cases_cut = 0;
  for (int64_t seed = 1; seed <= 25; ++seed) {
    const Case item = drawn_case(*all_layers()[GetParam()], seed);
    const int64_t elements = item.problem().output().elements();
    if (elements > 100'000) continue;
    expect_blocks_agree(item, {});
    expect_blocks_agree(item, {.share = 0.3, .has_borders = true, .seed = 7});
    expect_blocks_agree(item, {.share = 0.01, .element = seed * 7919 % elements});
    cases_cut += plan_blocks(item.problem(), {}, kTinyBlocks).cuts.size() > 1 ? 1 : 0;
  }
  EXPECT_GE(cases_cut, 5);
}

INSTANTIATE_TEST_SUITE_P(Judge, BlocksOfEveryLayer, ::testing::Range(std::size_t{0}, all_layers().size()),
                         [](const auto& info) { return std::string(all_layers()[info.param]->name); });

TEST(Blocks, KeepWinogradTilesWhole) {
  const Case item = testing::case_from("convolution --shape 1x3x131x127 --out-channels 2 --kernel 3 --pad 1x2x0x1");
  for (const char* tile : {"winograd:2x2", "winograd:4x4", "winograd:5x5", "winograd:6x3"})
    expect_blocks_agree(item, {}, Declarations().add(tile));
}

TEST(Blocks, OfOneGroupGetNoWinogradBudget) {
  expect_blocks_agree(testing::case_from("convolution --shape 1x2x30x31 --out-channels 2 --groups 2 --kernel 3"), {},
                      Declarations().add("winograd:4x4"));
}

TEST(Blocks, AreNotCutAgain) {
  CaseData data(testing::case_from("gemm --batch 4 --m 40 --n 40 --k 8"));
  const Oracle cut(data.own()->first().instance(), {}, kTinyBlocks);
  EXPECT_EQ(Oracle(*cut.block(0)->instance, {.share = 0.01, .element = 5}, kTinyBlocks).block_count(), 1U);
}

TEST(Samples, LeaveNoBandOfAnImageUnseen) {
  const Problem problem =
      testing::case_from("convolution --shape 1x16x224x224 --out-channels 16 --kernel 3 --pad 1").problem();
  for (const Pair& tile : {Pair{}, Pair{4, 4}}) {
    const Cut lattice = sampled_regions(Cutter(problem, tile), {.share = 1.0 / 12, .tile = tile}).front();
    for (const Runs& runs : std::span(lattice).last(2)) {
      EXPECT_EQ(runs.front().first, 0);
      EXPECT_EQ(runs.back().end(), 224);
      for (std::size_t i = 1; i < runs.size(); ++i)
        EXPECT_LE(runs[i].first - runs[i - 1].end(), 26 * std::max<int64_t>(tile[0], 1));
    }
  }
}

TEST(Blocks, MayLieWhollyInThePadding) {
  expect_blocks_agree(
      testing::case_from("convolution --shape 1x2x3x2 --out-channels 2 --kernel 2 --stride 3x2 --pad 200x150x301x99"),
      {});
}

TEST(Blocks, GiveTheFiguresOfTheWhole) {
  CaseData data(testing::case_from("gemm --m 70 --n 90 --k 33"));
  const Oracle& whole = data.own()->first();
  const Oracle cut(whole.instance(), {}, kTinyBlocks);
  ASSERT_GT(cut.block_count(), 4U);
  std::vector<Tensor> outputs{cut.rounded_output(0)};
  EXPECT_TRUE(passes(whole, outputs, {}));
  for (const int64_t i : {17, 3001, 4444, 6299}) outputs[0].set_raw(i, 100.0 + static_cast<double>(i));

  const Comparison expected = assess(whole, outputs, {}).comparisons[0];
  const Comparison found = assess(cut, outputs, {}).comparisons[0];
  EXPECT_EQ(found.mismatches, 4);
  EXPECT_EQ(found.wrong, expected.wrong);
  EXPECT_EQ(found.worst.front().index, expected.worst.front().index);
  EXPECT_EQ(found.budget_used, expected.budget_used);
  EXPECT_NEAR(found.rms_budget_used / expected.rms_budget_used, 1, 1e-12);
  EXPECT_FALSE(passes(cut, outputs, {}));
  // A tolerance's spare mismatches belong to the whole output, not to each block.
  EXPECT_TRUE(passes(cut, outputs, {{}, Tolerance{1e-3, 0, 4.5 / 6300}}));
  EXPECT_FALSE(passes(cut, outputs, {{}, Tolerance{1e-3, 0, 3.5 / 6300}}));
}

TEST(Samples, StayNearTheirShare) {
  for (const char* flags :
       {"gemm --m 600 --n 500 --k 2", "activation --activation relu --shape 300007", "softmax --shape 30011x10",
        "convolution --shape 4x2x100x100 --out-channels 64 --kernel 1"}) {
    const Case item = testing::case_from(flags);
    const auto judged = static_cast<double>(expect_blocks_agree(item, {.share = 0.05, .has_borders = true}));
    EXPECT_NEAR(judged / static_cast<double>(item.problem().output().elements()), 0.04, 0.02) << flags;
  }
}

}  // namespace
}  // namespace layercheck
