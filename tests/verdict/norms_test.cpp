#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "app/judge/revealing_fill.hpp"
#include "tests/support/tool.hpp"
#include "tests/verdict/model_verdict.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;
using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

/// Over the case's own data and the fills that `run` adds to it.
bool norm_model_fails(const std::string& words, Quirk quirk) {
  const CaseResult own = verdict_on_model(words, quirk);
  if (own.status == Status::failed) return true;
  const Sharpness& sharpness = own.accuracy.value().sharpness;
  if (sharpness.blind_spots().empty()) return false;
  return std::ranges::any_of(find_revealing_cases(case_from(words), {}, sharpness), [&](const auto& other) {
    const Expectation truth = expectation_of(other->item());
    return !compare(truth, selftest::run_model(truth.problem(), truth.inputs(), quirk), {}).passed;
  });
}

TEST(Norms, GiveAnswersWorkedOutByHand) {
  EXPECT_THAT(reference_values(R"(rms_norm --shape 1x2x2 --axis 1 --epsilon 9 --residual --inputs )"
                               R"({"src":{"values":[0,0,0,5]},"residual":{"values":[0,0,0,3]},)"
                               R"("scale":{"values":[1,1,1,-5]}})"),
              ElementsAre(0, 0, 0, DoubleEq(-8)));
  EXPECT_THAT(reference_values(R"(layer_norm --shape 4 --epsilon 2.75 --inputs )"
                               R"({"src":{"values":[40000,40001,40002,40003]},"scale":{"values":[4,4,8,-4]},)"
                               R"("bias":{"values":[0,1,0,10]}})"),
              ElementsAre(-3, 0, 2, 7));
  EXPECT_THAT(reference_values(R"(group_norm --shape 1x4x2 --groups 2 --epsilon 0 --activation relu --inputs )"
                               R"({"src":{"values":[1,3,3,1,10,10,30,30]},"scale":{"values":[1,2,3,4]},)"
                               R"("bias":{"values":[0,1,5,0]}})"),
              ElementsAre(0, 1, 3, 0, 2, 2, 4, 4));
  EXPECT_THAT(reference_values("rms_norm --shape 1 --epsilon 0 --fill constant:0"), ElementsAre(IsNan()));
  EXPECT_THAT(reference_values("rms_norm --shape 3 --input src=masked"), ElementsAre(IsNan(), 0, 0));
  EXPECT_THAT(reference_values("layer_norm --shape 3 --input src=masked"), ::testing::Each(IsNan()));
}

TEST(Norms, StatisticsInSixteenBitsMustBeDeclared) {
  const Case item = case_from("layer_norm --shape 6x300 --dtype bf16 --no-bias --input scale=constant:1");
  const Expectation truth = expectation_of(item);
  std::vector<double> values = truth.inputs()[0].real_values();
  for (auto row = values.begin(); row != values.end(); row += 300) {
    const double mean = std::accumulate(row, row + 300, 0.0) / 300;
    const double variance = std::inner_product(row, row + 300, row, 0.0) / 300 - mean * mean;
    const auto stored = [](double value) { return round_to(DType::bf16, value); };
    for (double& x : std::span(row, 300)) x = (x - stored(mean)) * stored(1 / std::sqrt(variance + stored(1e-5)));
  }
  EXPECT_THAT(join(result_of(item, truth, Tensor::from_raw(truth.desc(), values)).diagnosis, "\n"),
              HasSubstr("inverse root rounded to bf16; if the kernel works that way, declare rounded_intermediates"));
}

TEST(Norms, RefuseGroupsThatDoNotFit) {
  EXPECT_THROW(case_from("group_norm --shape 2x6x3 --groups 4"), InputError);
  EXPECT_THROW(case_from("group_norm --shape 6 --groups 2"), InputError);
}

TEST(Norms, CorrectKernelsPassOnHardData) {
  using enum Quirk;
  const std::vector<std::pair<std::string, std::vector<Quirk>>> kernels{
      {"rms_norm --residual", {none, stored_sum, stored_values, rounded_steps, scale_first}},
      {"layer_norm --residual", {none, stored_sum, stored_values, welford}},
      {"layer_norm", {reversed_sum, welford, merged_welford, folded_weights, scale_first}}};
  for (const char* dtype : {"f32", "f16", "bf16"}) {
    for (const char* data : {"--shape 9x1", "--shape 9x2", "--shape 4x2051", "--shape 1x9000 --fill constant:0.1",
                             "--shape 3x99 --fill constant:0 --epsilon 0", "--shape 3x99 --fill uniform:-1e19:1e19",
                             "--shape 3x99 --fill uniform:-1e-21:1e-21 --epsilon 0", "--shape 2x3000 --fill ramp",
                             "--shape 99x2 --fill uniform:1000:1000.0002", "--shape 2x3000 --fill uniform:40000:40003",
                             "--shape 999x3 --fill full_range", "--shape 999x3 --fill full_range --epsilon 0",
                             "--shape 3x9 --fill masked"}) {
      for (const auto& [layer, quirks] : kernels) {
        const std::string words = fmt::format("{} {} --dtype {}", layer, data, dtype);
        for (const Quirk quirk : quirks)
          EXPECT_EQ(verdict_on_model(words, quirk).reason, "") << words << ", quirk " << static_cast<int>(quirk);
      }
    }
  }
}

TEST(Norms, LongRowsAreSharpAndPassInOrder) {
  const std::string words = "rms_norm --shape 1x1000003";
  const CaseResult result = verdict_on_model(words, Quirk::none);
  EXPECT_EQ(result.reason, "");
  EXPECT_LT(result.accuracy.value().sharpness.resolution, 2e-4);
  EXPECT_EQ(verdict_on_model("rms_norm --shape 3x16384 --dtype bf16", Quirk::unbiased_variance).status, Status::failed);
}

TEST(Norms, TheUsualFaultsFailOnTheDefaultFill) {
  using enum Quirk;
  for (const char* layer : {"rms_norm", "layer_norm"}) {
    for (const char* dtype : {"f32", "f16", "bf16"}) {
      for (const char* shape : {"1x1001", "8x17", "4x2051"}) {
        const std::string words = fmt::format("{} --shape {} --dtype {}", layer, shape, dtype);
        for (const Quirk fault :
             {epsilon_left_out, epsilon_outside_root, other_centering, padded_count, unbiased_variance, dropped_tail})
          EXPECT_EQ(verdict_on_model(words, fault).status, Status::failed)
              << words << ", quirk " << static_cast<int>(fault);
      }
    }
  }
}

TEST(Norms, AVarianceInOnePassFailsInEveryType) {
  for (const char* dtype : {"f32", "f16", "bf16"}) {
    for (const char* layer :
         {"layer_norm --shape 16x64", "layer_norm --shape 16x768", "group_norm --shape 2x32x8x8 --groups 8"}) {
      const std::string words = fmt::format("{} --dtype {}", layer, dtype);
      EXPECT_EQ(verdict_on_model(words, Quirk::one_pass_variance).status, Status::failed) << words;
    }
  }
  EXPECT_THAT(diagnosis_of_model(R"(layer_norm --shape 4 --inputs {"src":{"values":[40000,40001,40002,40003]}})",
                                 Quirk::one_pass_variance),
              HasSubstr("E[x^2] - E[x]^2"));
}

TEST(Norms, AVarianceInOnePassFailsInALoneRowAndInSmallGroups) {
  for (const char* dtype : {"f32", "f16", "bf16"}) {
    for (const char* layer : {"layer_norm --shape 1x32", "layer_norm --shape 1x768",
                              "layer_norm --shape 1x2048 --residual", "layer_norm --shape 1x8192",
                              "layer_norm --shape 1x768 --fill uniform:1:9", "group_norm --shape 1x4x4x4 --groups 2",
                              "group_norm --shape 1x8x8x8 --groups 4", "group_norm --shape 1x6x3x3 --groups 2"}) {
      const std::string words = fmt::format("{} --dtype {}", layer, dtype);
      EXPECT_TRUE(norm_model_fails(words, Quirk::one_pass_variance)) << words;
      EXPECT_TRUE(norm_model_fails(words, Quirk::epsilon_left_out)) << words;
      for (const Quirk correct : {Quirk::none, Quirk::welford, Quirk::merged_welford, Quirk::folded_weights})
        EXPECT_FALSE(norm_model_fails(words, correct)) << words;
    }
  }
}

TEST(Norms, ALoneRowAlsoRunsFarFromZeroAndDrawsNoWarning) {
  const Finished finished = Sandbox().run("run layer_norm --shape 1x768 --backend cpu --report -");
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(finished.out, ::testing::ContainsRegex(R"("revealing_fill": ?"far_positive")"));
  EXPECT_THAT(finished.out, ::testing::Not(HasSubstr("would pass")));
}

TEST(Norms, TheDiagnosisNamesThem) {
  using enum Quirk;
  const std::string rms = "rms_norm --shape 6x203 --residual --dtype f16";
  const std::string layer = "layer_norm --shape 6x203";
  const std::string group = "group_norm --shape 2x12x5x7 --groups 3 --dtype f16 --activation ";
  const std::vector<std::tuple<std::string, Quirk, std::string>> faults{
      {rms, epsilon_left_out, "with epsilon=0"},
      {rms, epsilon_outside_root, "epsilon added outside the root"},
      {rms, other_centering, "the mean subtracted"},
      {rms, scale_left_out, "without the scale"},
      {rms, one_plus_scale, "1 + scale"},
      {rms, padded_count, "the padded length 256, not 203"},
      {rms, dropped_tail, "the last 3 of 203 squares"},
      {rms, f16_accumulator, "declare f16_accumulator"},
      {rms, residual_lost, "without the residual"},
      {"rms_norm --shape 6x203", unbiased_variance, "divided by 202, not 203"},
      {layer, epsilon_outside_root, "epsilon added outside the root"},
      {layer, unbiased_variance, "the unbiased variance"},
      {layer, other_centering, "the mean not subtracted"},
      {layer, one_pass_variance, "E[x^2] - E[x]^2"},
      {layer, padding_in_variance, "53 zeros of padding"},
      {layer, padded_count, "the padded length 256"},
      {layer, dropped_tail, "the last 3 of 203"},
      {layer, lost_bias, "without the bias"},
      {layer + " --dtype bf16", rounded_steps, "declare rounded_intermediates"},
      {group + "swish", unbiased_variance, "the unbiased variance"},
      {group + "swish", epsilon_outside_root, "epsilon added outside the root"},
      {group + "swish", weights_by_group, "for each group"},
      {group + "swish", first_group_only, "the first group's scale"},
      {group + "gelu", tanh_form_of_gelu, "activation=gelu_tanh"}};
  for (const auto& [words, fault, phrase] : faults)
    EXPECT_THAT(diagnosis_of_model(words, fault), HasSubstr(phrase)) << words;
}

TEST(Norms, RoundingToLessThanTheOutputHoldsNeedsDeclaring) {
  const std::string words = "rms_norm --shape 6x203 --dtype bf16 --type dst=f32";
  EXPECT_THAT(
      diagnosis_of_model(words, Quirk::rounded_steps),
      HasSubstr("rounded to bf16 before it is scaled; if the kernel works that way, declare rounded_before_bias"));
  EXPECT_EQ(verdict_on_model(words + " --declares rounded_before_bias", Quirk::rounded_steps).reason, "");
}

TEST(Norms, ACaseSaysWhatItsDataHides) {
  const auto blind_spots = [](const std::string& words) {
    return verdict_on_model(words, Quirk::none).accuracy.value().sharpness.blind_spots();
  };
  EXPECT_EQ(blind_spots("rms_norm --shape 1x100003 --dtype bf16"), "");
  EXPECT_EQ(blind_spots("rms_norm --shape 4x4096 --fill uniform:1:9"), "a lost epsilon");
  EXPECT_THAT(verdict_on_model("layer_norm --shape 8x768", Quirk::none).warnings, ::testing::IsEmpty());
  EXPECT_THAT(verdict_on_model("layer_norm --shape 8x768 --input src=uniform:40000:40003", Quirk::none).warnings,
              ::testing::Contains(HasSubstr("far wider")));
}

}  // namespace
}  // namespace layercheck::testing
