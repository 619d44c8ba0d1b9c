#include <gmock/gmock.h>

#include <cmath>

#include "app/selftest/models/model.hpp"
#include "core/error.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;

/// With equal scores, each output is the mean of the numbers of the visible keys, counted from 1.
std::vector<double> mean_key_numbers(const std::string& flags) {
  return expectation_of(case_from("attention --heads 1 --head-size 1 --keys 4 --input q=constant:0 " + flags +
                                  R"( --input v={"values":[1,2,3,4]})"))
      .values();
}

auto are_about(const std::vector<double>& values) {
  return Pointwise(DoubleNear(1e-12), values);
}

CaseResult attention_verdict(const std::string& flags, Quirk quirk) {
  const Case item = case_from("attention " + flags);
  const Expectation expectation = expectation_of(item);
  return result_of(item, expectation, selftest::run_model(expectation.problem(), expectation.inputs(), quirk));
}

std::string attention_diagnosis(const std::string& flags, Quirk quirk) {
  return join(
      attention_verdict("--heads 4 --kv-heads 2 --queries 9 --keys 77 --head-size 32 " + flags, quirk).diagnosis, "; ");
}

TEST(AttentionReference, KnowsWhichKeysAQuerySees) {
  EXPECT_THAT(mean_key_numbers("--queries 2"), are_about({2.5, 2.5}));
  EXPECT_THAT(mean_key_numbers("--queries 2 --causal top_left"), are_about({1, 1.5}));
  EXPECT_THAT(mean_key_numbers("--queries 2 --causal bottom_right"), are_about({2, 2.5}));
  EXPECT_THAT(mean_key_numbers("--queries 6 --causal bottom_right"), are_about({0, 0, 1, 1.5, 2, 2.5}));
  EXPECT_THAT(mean_key_numbers("--queries 2 --causal bottom_right --window 2"), are_about({2.5, 3.5}));
  EXPECT_THAT(mean_key_numbers("--queries 6 --window 2"), are_about({1.5, 2, 3, 3.5, 4, 0}));
  EXPECT_THAT(mean_key_numbers(R"(--queries 2 --causal bottom_right --ragged --input lengths={"values":[3]})"),
              are_about({1.5, 2}));
  EXPECT_THAT(mean_key_numbers(R"(--queries 2 --mask boolean --input mask={"values":[1,0,0,1,0,0,0,0]})"),
              are_about({2.5, 0}));
}

TEST(AttentionReference, ScalesThenCapsThenMasks) {
  const Case item = case_from(
      R"(attention --heads 1 --queries 1 --keys 2 --head-size 1 --scale 0.5 --softcap 2 --mask additive )"
      R"(--input q={"values":[2]} --input k={"values":[3,0]} --input v={"values":[1,0]} --input mask={"values":[-1,0]})");
  EXPECT_THAT(expectation_of(item).values(), are_about({1 / (1 + std::exp(1 - 2 * std::tanh(1.5)))}));
}

TEST(AttentionReference, FollowsTheBlockTableAndPoisonsTheRest) {
  const Expectation expectation = expectation_of(
      case_from(R"(attention --heads 1 --queries 1 --keys 3 --head-size 1 --page-size 2 --input q=constant:0 )"
                R"(--input v={"values":[1,2,4,8,16,32]} --input block_table={"values":[2,0]})"));
  EXPECT_THAT(expectation.values(), are_about({(16 + 32 + 1) / 3.0}));
  for (const int64_t unused : {1, 2, 3}) EXPECT_TRUE(std::isnan(expectation.inputs()[2].raw(unused)));
}

TEST(AttentionReference, SparesACacheThatSequencesShare) {
  const Expectation expectation = expectation_of(
      case_from("attention --batch 4 --heads 1 --queries 1 --keys 8 --head-size 2 --ragged --strides v=0x0x2x1"));
  for (const double value : expectation.inputs()[2].real_values()) EXPECT_FALSE(std::isnan(value));
}

TEST(AttentionReference, GivesASampledQueryItsOwnPosition) {
  const Expectation whole = expectation_of(
      case_from("attention --batch 2 --heads 2 --kv-heads 1 --queries 200 --keys 150 --head-size 4 --window 40 "
                "--causal bottom_right --mask boolean --ragged --page-size 16"));
  const std::vector<double> sample = Oracle(whole.instance(), {.share = 0.2, .has_borders = true}).values(0);
  int64_t judged = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (std::isnan(sample[i])) continue;
    ++judged;
    ASSERT_EQ(sample[i], whole.values()[i]) << i;
  }
  EXPECT_GT(judged, 0);
  EXPECT_LT(judged, std::ssize(sample) / 2);
}

TEST(AttentionFields, AreChecked) {
  const std::string flags = "attention --heads 6 --queries 1 --keys 4 --head-size 8 ";
  EXPECT_THROW(case_from(flags + "--kv-heads 4"), InputError);
  EXPECT_THROW(case_from(flags + "--type k=q8_0"), InputError);
  EXPECT_THROW(case_from(flags + R"(--ragged --input lengths={"values":[5]})"), InputError);
  EXPECT_THROW(case_from(flags + R"(--page-size 4 --input block_table={"values":[2]})"), InputError);
}

TEST(AttentionFields, ABlockTableMayLackThePagesThatNoQuerySees) {
  const std::string flags = "attention --batch 2 --heads 2 --queries 2 --keys 11 --head-size 8 --page-size 4 ";
  const std::string short_first = R"(--ragged --input block_table={"values":[5,-1,-1,0,6,2]} )";
  for (const std::string& data :
       {short_first + R"(--input lengths={"values":[4,11]})",
        std::string(R"(--causal bottom_right --window 6 --input block_table={"values":[-1,1,4,-1,6,2]})")}) {
    Words words = split(flags + data, ' ');
    std::ranges::transform(words, words.begin(), shell_word);
    const Finished finished = Sandbox().run(
        fmt::format("run {} --require-support --backend cpu{}", join(words, " "), has_opencl() ? ",opencl" : ""));
    EXPECT_EQ(finished.exit_code, 0) << finished.out << finished.err;
  }
  const auto is_refused = [](const char* phrase) { return ::testing::ThrowsMessage<InputError>(HasSubstr(phrase)); };
  EXPECT_THAT([&] { case_from(flags + short_first + R"(--input lengths={"values":[5,11]})"); },
              is_refused("element 1 is -1, but sequence 0 reads its key 4"));
  EXPECT_THAT([&] { case_from(flags + short_first + "--seed 1"); }, is_refused("lengths must be given"));
}

TEST(AttentionReference, ANegativeScaleFavoursTheLowestProduct) {
  const Case item =
      case_from(R"(attention --heads 1 --queries 1 --keys 2 --head-size 1 --scale -0.5 --input q={"values":[2]} )"
                R"(--input k={"values":[3,0]} --input v={"values":[1,0]})");
  EXPECT_THAT(expectation_of(item).values(), are_about({1 / (1 + std::exp(3))}));
  const std::string flags = "--heads 4 --queries 5 --keys 77 --head-size 16 --scale -0.25";
  EXPECT_EQ(attention_verdict(flags, Quirk::online_softmax).status, Status::passed);
  EXPECT_EQ(attention_verdict(flags, Quirk::dropped_last_term).status, Status::failed);
}

TEST(AttentionFill, ShowsSumsKeptInSixteenBitsBetweenAFewTiles) {
  for (const char* keys : {"200", "256", "700"}) {
    for (const char* dtype : {"f16", "bf16"}) {
      const std::string flags = fmt::format("--heads 12 --queries 1 --head-size 64 --dtype {} --keys {}", dtype, keys);
      EXPECT_EQ(attention_verdict(flags, Quirk::stored_running_sums).status, Status::failed) << flags;
      EXPECT_EQ(attention_verdict(flags, Quirk::narrowed_softmax_weights).status, Status::passed) << flags;
    }
  }
}

TEST(AttentionBudget, LetsNearWeightsRoundUpAndAfterANewMaximumDown) {
  // The keys differ only in a channel that the query ignores. Most weigh just over 1/2 at first, and then 1/4.
  std::vector<double> keys;
  std::vector<double> values;
  for (int i = 0; i < 512; ++i) {
    keys.insert(keys.end(), {i == 0 ? 0.6875 : i == 256 ? 1.3828125 : 0, std::ldexp(128 + i % 128, i / 128)});
    values.push_back(i < 256 ? 1 : -1);
  }
  Case item = case_from(
      "attention --heads 1 --queries 1 --keys 512 --head-size 2 --value-size 1 --scale 1 --dtype bf16 --type dst=f32");
  item.inputs = {{"q", std::vector<double>{1, 0}}, {"k", keys}, {"v", values}};
  const Expectation truth = expectation_of(item);
  const Tensor output = selftest::run_model(truth.problem(), truth.inputs(), Quirk::narrowed_softmax_weights);
  EXPECT_GT(std::abs(output.raw(0) - truth.values()[0]), 3 * 0x1p-8 / std::sqrt(512));
  EXPECT_TRUE(compare(truth, output, {}).passed);
}

TEST(AttentionFill, ShowsBothEndsToASingleQueryInBf16) {
  for (const char* keys : {"77", "2049", "32768"}) {
    for (const Quirk quirk : {Quirk::dropped_last_term, Quirk::padding_counted}) {
      const std::string flags = std::string("--heads 1 --queries 1 --head-size 16 --dtype bf16 --keys ") + keys;
      EXPECT_EQ(attention_verdict(flags, quirk).status, Status::failed) << keys;
    }
  }
}

TEST(AttentionFill, ShowsAKeyLostInTheMiddleInBf16) {
  const Case item = case_from(
      "attention --heads 8 --kv-heads 2 --queries 1 --keys 4100 --head-size 128 --dtype bf16 --mask additive "
      "--input mask=constant:0");
  const Expectation expectation = expectation_of(item);
  for (const int64_t lost : {512, 1023, 2048, 3333}) {
    std::vector<Tensor> inputs(expectation.inputs().begin(), expectation.inputs().end());
    for (int64_t head = 0; head < 8; ++head) inputs.back().set_raw(head * 4100 + lost, -HUGE_VAL);
    const Tensor output = selftest::run_model(expectation.problem(), inputs, Quirk::none);
    EXPECT_FALSE(compare(expectation, output, {}).passed) << lost;
  }
}

TEST(AttentionBudget, AllowsASoftcapFromASigmoid) {
  for (int step = 1; step <= 40; ++step) {
    const float score = static_cast<float>(step) / 256;
    const Expectation expectation = expectation_of(case_from(
        fmt::format(R"(attention --heads 1 --queries 1 --keys 2 --head-size 1 --softcap 50 --input q=constant:1 )"
                    R"(--input k={{"values":[{},0]}} --input v={{"values":[1,-1]}})",
                    double{score})));
    const float capped = 50 * (2 / (1 + std::exp(-2 * score / 50)) - 1);
    const std::vector output{std::tanh(double{capped} / 2)};
    EXPECT_TRUE(compare(expectation, Tensor::from_raw(expectation.desc(), output), {}).passed) << score;
  }
}

TEST(AttentionBudget, LetsEqualWeightsRoundAlike) {
  // Half the keys are one repeated token, with one value.
  std::string keys;
  std::string values;
  for (int i = 0; i < 512; ++i) {
    keys += i % 2 == 0 ? "0," : "-0.6893,";
    values += i % 2 == 0 ? "1," : "-2,";
  }
  keys.pop_back();
  values.pop_back();
  const std::string flags = "--heads 1 --queries 1 --keys 512 --head-size 1 --dtype bf16 --input q=constant:1";
  EXPECT_EQ(attention_verdict(
                fmt::format(R"({} --input k={{"values":[{}]}} --input v={{"values":[{}]}})", flags, keys, values),
                Quirk::narrowed_softmax_weights)
                .status,
            Status::passed);
}

TEST(AttentionDiagnosis, NamesTheUsualConfusions) {
  using enum Quirk;
  const std::vector<std::tuple<std::string, Quirk, std::string>> confusions{
      {"--causal bottom_right", other_causal_corner, "with causal=top_left"},
      {"--causal top_left", other_causal_corner, "with causal=bottom_right"},
      {"--seed 1", alternating_kv_heads, "reading KV head h % 2"},
      {"--seed 1", score_scale_ignored, "with scale=1"},
      {"--softcap 30", softcap_ignored, "with softcap=0"},
      {"--softcap 30 --mask additive", softcap_after_mask, "softcap applied after the mask"},
      {"--causal bottom_right --window 20", window_too_wide, "with window=21"},
      {"--page-size 16", block_table_ignored, "block table ignored"},
      {"--batch 2 --ragged", lengths_ignored, "with ragged=false"},
      {"--mask boolean", hidden_row_divided, "no visible key"},
      {"--mask boolean", finite_mask, "hidden by a finite number"},
      {"--causal bottom_right", diagonal_hidden, "last visible key"},
      {"--seed 1", padding_counted, "one key of zero padding"}};
  for (const auto& [flags, quirk, phrase] : confusions) {
    for (const char* dtype : {" --dtype f32", " --dtype bf16"})
      EXPECT_THAT(attention_diagnosis(flags + dtype, quirk), HasSubstr(phrase)) << flags << dtype;
  }
}

TEST(AttentionDiagnosis, AdvisesAnF16AccumulatorOnlyForOne) {
  const std::string flags = "--heads 4 --queries 1 --keys 2048 --head-size 32 --dtype f16 --type dst=f32";
  EXPECT_THAT(join(attention_verdict(flags, Quirk::f16_accumulator).diagnosis, "; "),
              HasSubstr("declare f16_accumulator"));
  EXPECT_EQ(attention_verdict(flags + " --declares f16_accumulator", Quirk::dropped_last_term).status, Status::failed);
  EXPECT_THAT(attention_diagnosis("--dtype f16 --mask additive", Quirk::scaled_mask), Not(HasSubstr("declare")));
}

}  // namespace
}  // namespace layercheck::testing
