#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "layers/norms.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using ::testing::HasSubstr;

enum class NormVariant : uint8_t {
  plain,
  stored_sum,
  stored_values_only,
  rounds_before_scale,
  scales_first,
  // The faults.
  no_epsilon,
  epsilon_outside,
  centered,
  no_scale,
  one_plus_scale,
  padded_length,
  length_less_one,
  no_tail,
  f16_squares,
  no_residual,
  narrow_factor,
};

/// One row in f32, summed in order.
std::vector<float> normalized_row(NormVariant variant, std::vector<float> row, const Expectation& expectation) {
  using enum NormVariant;
  const auto narrowed = [&](float x) { return static_cast<float>(round_to(expectation.problem().dtype, x)); };
  const auto length = static_cast<float>(row.size());
  const float mean = std::accumulate(row.begin(), row.end(), 0.0F) / length;
  float squares = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (variant == stored_sum || variant == rounds_before_scale) row[i] = narrowed(row[i]);
    if (variant == centered) row[i] -= mean;
    if (variant == no_tail && i >= row.size() / 16 * 16) continue;
    const float square = row[i] * row[i];
    squares = variant == f16_squares ? static_cast<float>(round_to(DType::f16, squares + round_to(DType::f16, square)))
                                     : squares + square;
  }
  const float count = variant == padded_length ? std::ceil(length / 64) * 64 : length - (variant == length_less_one);
  const float epsilon = variant == no_epsilon ? 0 : expectation.problem().as<RmsNorm>().epsilon;
  float factor =
      1 / (variant == epsilon_outside ? std::sqrt(squares / count) + epsilon : std::sqrt(squares / count + epsilon));
  if (variant == narrow_factor) factor = narrowed(factor);
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    const float x = variant == stored_values_only ? narrowed(row[i]) : row[i];
    const float scale =
        variant == no_scale ? 1 : static_cast<float>(expectation.inputs().back().raw(i)) + (variant == one_plus_scale);
    row[i] = variant == scales_first          ? x * scale * factor
             : variant == rounds_before_scale ? narrowed(x * factor) * scale
                                              : x * factor * scale;
  }
  return row;
}

CaseResult norm_verdict(const std::string& flags, NormVariant variant) {
  const Case item = case_from("rms_norm " + flags);
  const Expectation expectation = expectation_of(item);
  const auto& layer = item.problem().as<RmsNorm>();
  const int64_t length = layer.rows().length;
  std::vector<double> output;
  for (int64_t first = 0; first < element_count(layer.shape); first += length) {
    std::vector<float> row;
    for (int64_t i = first; i < first + length; ++i) {
      row.push_back(static_cast<float>(expectation.inputs()[0].raw(i)));
      if (layer.residual && variant != NormVariant::no_residual)
        row.back() += static_cast<float>(expectation.inputs()[1].raw(i));
    }
    for (const float value : normalized_row(variant, row, expectation)) output.push_back(value);
  }
  return result_of(item, expectation, rounded_tensor(expectation.desc(), output));
}

TEST(RmsNorm, GivesAnswersWorkedOutByHand) {
  const auto values_of = [](const std::string& flags) {
    return expectation_of(case_from("rms_norm " + flags)).values();
  };
  EXPECT_THAT(values_of(R"(--shape 1x2x2 --axis 1 --epsilon 9 --residual --inputs )"
                        R"({"src":{"values":[0,0,0,5]},"residual":{"values":[0,0,0,3]},)"
                        R"("scale":{"values":[1,1,1,-5]}})"),
              ::testing::ElementsAre(0, 0, 0, ::testing::DoubleEq(-8)));
  EXPECT_TRUE(std::isnan(values_of("--shape 2 --epsilon 0 --fill constant:0")[0]));
  EXPECT_THAT(values_of(R"(--shape 3 --inputs {"src":"masked"})"), ::testing::ElementsAre(::testing::IsNan(), 0, 0));
}

TEST(RmsNorm, CorrectKernelsPassOnHardData) {
  using enum NormVariant;
  for (const char* dtype : {"f32", "f16", "bf16"}) {
    for (const char* data : {"--shape 9x1", "--shape 9x3", "--shape 3x4099", "--shape 1x70000 --fill constant:0.1",
                             "--shape 3x99 --fill constant:0 --epsilon 0", "--shape 3x99 --fill uniform:-1e19:1e19",
                             "--shape 3x99 --fill uniform:-1e-21:1e-21 --epsilon 0",
                             "--shape 3x99 --fill uniform:40000:40003", "--shape 999x3 --fill full_range",
                             "--shape 999x3 --fill full_range --epsilon 0", "--shape 3x9 --fill masked"}) {
      for (const NormVariant variant : {plain, stored_sum, stored_values_only, rounds_before_scale, scales_first}) {
        const std::string flags = fmt::format("{} --residual --dtype {}", data, dtype);
        EXPECT_EQ(norm_verdict(flags, variant).reason, "") << flags << ", variant " << static_cast<int>(variant);
      }
    }
  }
}

TEST(RmsNorm, TheUsualFaultsFailOnTheDefaultFill) {
  for (const std::string dtype : {"f32", "f16", "bf16"}) {
    for (const char* shape : {"1x1000", "8x17", "4x4099"}) {
      const auto last = static_cast<int>(dtype == "f32" ? NormVariant::no_residual : NormVariant::narrow_factor);
      for (auto fault = static_cast<int>(NormVariant::no_epsilon); fault <= last; ++fault) {
        const std::string flags = fmt::format("--shape {} --residual --dtype {}", shape, dtype);
        EXPECT_EQ(norm_verdict(flags, static_cast<NormVariant>(fault)).status, Status::failed)
            << flags << ", variant " << fault;
      }
    }
  }
}

TEST(RmsNorm, TheDiagnosisNamesThem) {
  using enum NormVariant;
  const std::vector<std::pair<NormVariant, std::string>> faults{
      {no_epsilon, "with epsilon=0"},          {epsilon_outside, "epsilon added outside the root"},
      {centered, "the mean subtracted"},       {no_scale, "without the scale"},
      {one_plus_scale, "1 + scale"},           {padded_length, "the padded length 256, not 203"},
      {no_tail, "the last 11 of 203 squares"}, {f16_squares, "declare f16_accumulator"},
      {no_residual, "without the residual"}};
  for (const auto& [fault, phrase] : faults) {
    EXPECT_THAT(norm_verdict("--shape 6x203 --residual --dtype f16", fault).diagnosis,
                ::testing::Contains(HasSubstr(phrase)));
  }
  EXPECT_THAT(norm_verdict("--shape 6x203", length_less_one).diagnosis.back(), HasSubstr("divided by 202, not 203"));
}

TEST(RmsNorm, RoundingToLessThanTheOutputHoldsNeedsDeclaring) {
  const std::string flags = "--shape 6x203 --dtype bf16 --type dst=f32";
  EXPECT_THAT(
      norm_verdict(flags, NormVariant::rounds_before_scale).diagnosis.back(),
      HasSubstr("rounded to bf16 before it is scaled; if the kernel works that way, declare rounded_before_bias"));
  EXPECT_EQ(norm_verdict(flags + " --declares rounded_before_bias", NormVariant::rounds_before_scale).reason, "");
}

TEST(RmsNorm, ACaseSaysWhatItsDataHides) {
  const auto blind_spots = [](const std::string& flags) {
    return norm_verdict(flags, NormVariant::plain).accuracy.value().sharpness.blind_spots();
  };
  EXPECT_EQ(blind_spots("--shape 1x1000003 --dtype bf16"), "");
  EXPECT_EQ(blind_spots("--shape 4x4096 --fill uniform:1:9"), "a lost epsilon");
}

}  // namespace
}  // namespace layercheck::testing
