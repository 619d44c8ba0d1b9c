#include <gmock/gmock.h>

#include <cmath>

#include "app/judge/check_case.hpp"
#include "app/selftest/models/model.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;
using ::testing::HasSubstr;
using ::testing::Not;

CaseResult verdict_on(const std::string& flags, const std::function<Tensor(const Expectation&)>& kernel) {
  const Case item = case_from(flags);
  const Expectation expectation = expectation_of(item);
  return result_of(item, expectation, kernel(expectation));
}

std::string diagnosis_of(const std::string& flags, Quirk quirk) {
  const auto kernel = [&](const Expectation& each) {
    return selftest::run_model(each.problem(), each.inputs(), quirk);
  };
  return join(verdict_on(flags, kernel).diagnosis, "\n");
}

/// A right output of 2x6x16x19, with `spoil(coordinates, value)` for each element.
CaseResult verdict_on_spoiled(const std::function<double(const Shape&, double)>& spoil) {
  return verdict_on("activation --activation tanh --shape 2x6x16x19", [&](const Expectation& expectation) {
    Tensor output = expectation.rounded_output();
    for (int64_t i = 0; i < output.desc().elements(); ++i)
      output.set_raw(i, spoil(unravel(i, output.shape()), output.raw(i)));
    return output;
  });
}

std::string place_of(const std::function<bool(const Shape&)>& is_wrong) {
  return verdict_on_spoiled([&](const Shape& at, double value) { return is_wrong(at) ? 5 : value; }).diagnosis.at(0);
}

std::string look_of(const std::function<double(double)>& spoil) {
  return verdict_on_spoiled([&](const Shape& /*at*/, double value) { return spoil(value); }).diagnosis.at(1);
}

TEST(Diagnosis, SaysWhereTheErrorsLie) {
  EXPECT_EQ(place_of([](const Shape& at) { return at[3] >= 16; }),
            "the errors lie only in the last 3 columns (the tail of 19 after blocks of 4)");
  EXPECT_THAT(place_of([](const Shape& at) { return at[2] % 4 == 3; }), HasSubstr("every 4th row, from row 3"));
  EXPECT_THAT(place_of([](const Shape& at) { return at[1] == 2; }), HasSubstr("only in channel 2"));
  EXPECT_THAT(place_of([](const Shape& at) { return at[2] == 0 || at[3] == 18; }), HasSubstr("the border"));
  EXPECT_THAT(place_of([](const Shape& at) { return at[0] == 1 && at[2] == 0; }),
              HasSubstr("the last image, within the first row"));
  EXPECT_THAT(place_of([](const Shape& at) { return (at[1] + at[2] + at[3]) % 7 == 0; }), HasSubstr("scattered"));
  EXPECT_EQ(place_of([](const Shape& /*at*/) { return true; }), "the errors lie everywhere");
}

TEST(Diagnosis, SaysWhatTheErrorsLookLike) {
  EXPECT_THAT(look_of([](double /*value*/) { return NAN; }), HasSubstr("are NaN"));
  EXPECT_THAT(look_of([](double /*value*/) { return 0; }), HasSubstr("are zero"));
  EXPECT_THAT(look_of([](double value) { return value / 2; }), HasSubstr("0.5 times the right ones"));
  EXPECT_THAT(look_of([](double value) { return value + 0.25; }), HasSubstr("off by +0.25"));
  EXPECT_THAT(diagnosis_of("fully_connected --shape 9x35 --out-features 9 --dtype f16", Quirk::truncating_store),
              HasSubstr("one step off, biased toward zero"));
  EXPECT_THAT(diagnosis_of("permute --shape 2x3x4x5 --order 0x2x3x1", Quirk::inverse_order),
              HasSubstr("in other places"));
}

TEST(Diagnosis, NamesTheConfusionThatExplainsTheOutput) {
  const std::string dense = "fully_connected --shape 5x131 --out-features 19";
  const std::string image = "convolution --shape 1x5x9x11 --out-channels 4 --kernel 3 --pad 1";
  const std::vector<std::tuple<std::string, Quirk, std::string>> faults{
      {"roi_align --shape 1x2x30x30 --boxes 6 --pooled 2 --sampling-ratio 2 --aligned", Quirk::half_pixel_shift,
       "with aligned=false"},
      {image, Quirk::nhwc_output, "with dst written as NHWC"},
      {image, Quirk::flipped_filter, "with the filters flipped"},
      {"fully_connected --shape 2x3x4x5 --out-features 7", Quirk::nhwc_flattening,
       "with the input flattened in NHWC order"},
      {dense, Quirk::lost_bias, "without the bias"},
      {dense, Quirk::dropped_tail, "without the tail of each sum: the last 3 of 131 terms"},
      {dense, Quirk::tf32_inputs, "with the inputs rounded to TF32"},
      {dense + " --dtype f16", Quirk::f16_accumulator, "with an f16 accumulator"},
      {dense + " --dtype qasymm8", Quirk::src_zero_point_ignored, "with the zero point of src taken as 0"},
      {dense + " --dtype qasymm8 --quant weights=per_channel", Quirk::first_channel_scale,
       "with the first scale of weights"},
      {"gemm --m 5 --n 7 --k 9 --transpose-b", Quirk::transpose_ignored, "with transpose_b=false"},
      {"softmax --shape 2x5x7 --axis 1", Quirk::wrong_axis, "with axis=2"},
      {"softmax --shape 4x131", Quirk::dropped_tail, "without the tail of each sum: the last 3 of 131 terms"},
      {"concatenate --shapes 4x9+4x7 --axis 1 --dtype qasymm8", Quirk::not_requantized, "with src1 copied"},
  };
  for (const auto& [flags, quirk, phrase] : faults)
    EXPECT_THAT(diagnosis_of(flags, quirk), HasSubstr("the output passes " + phrase)) << flags;
}

TEST(Diagnosis, TriesConfusionsOnALargeCaseToo) {
  const CaseResult result =
      verdict_on("convolution --shape 2x256x14x14 --out-channels 256 --kernel 3 --pad 1 --dtype f16",
                 [](const Expectation& truth) {
                   std::vector<Tensor> inputs = truth.inputs();
                   inputs[2] = Tensor::zeros(inputs[2].desc());
                   Tensor output = Expectation::of({truth.problem(), inputs, true}).rounded_output();
                   for (int64_t i = 0; i < output.desc().elements(); ++i)
                     output.set_raw(i, output.raw(i) + truth.inputs()[2].raw(i / 196 % 256));
                   return output;
                 });
  EXPECT_THAT(result.diagnosis.back(), HasSubstr("declare rounded_before_bias"));
}

TEST(Diagnosis, AdvisesTheDeclarationThatTheErrorsLookLike) {
  const std::string deep = "fully_connected --shape 8x16384 --out-features 32";
  const std::vector<std::tuple<std::string, Quirk, std::string>> roundings{
      {"fully_connected --shape 8x131072 --out-features 16", Quirk::matrix_unit, "truncating_accumulator"},
      {deep + " --dtype f16", Quirk::f16_accumulator, "f16_accumulator"},
      {deep + " --dtype bf16", Quirk::stored_parts, "rounded_partial_sums"},
      {"gemm --m 3 --n 5 --k 4096 --dtype f16 --fill uniform:0:1", Quirk::f16_accumulator, "f16_accumulator"},
      {"fully_connected --shape 8x99 --out-features 32 --dtype bf16", Quirk::rounded_before_bias,
       "rounded_before_bias"},
      {"fully_connected --shape 99x3 --out-features 99 --dtype qasymm8", Quirk::two_step_requantization,
       "requantizes_twice"},
      {"convolution --shape 1x3x30x30 --out-channels 8 --kernel 3 --tile 4", Quirk::none, "winograd:4x4"},
      {"softmax --shape 8x1000 --dtype f16", Quirk::f16_exp, "softmax_f16_exp"},
      {"softmax --shape 8x1000 --fill far_positive", Quirk::scaled_first, "softmax_scales_first"},
      {"softmax --shape 2x40000 --dtype f16", Quirk::flushed_subnormals, "flushes_subnormals"},
  };
  for (const auto& [flags, quirk, word] : roundings)
    EXPECT_THAT(diagnosis_of(flags, quirk), HasSubstr("declare " + word)) << flags;
}

TEST(Diagnosis, AdvisesNoDeclarationThatOnlyHidesAFault) {
  const std::string deep = "fully_connected --shape 8x4099 --out-features 32";
  const std::vector<std::pair<std::string, Quirk>> faults{
      {"gemm --m 17 --n 35 --k 67 --dtype f16 --alpha 0.1", Quirk::f16_scalars},
      {deep + " --dtype f16", Quirk::doubled_bias},
      {deep + " --dtype f16", Quirk::truncating_store},
      {deep + " --dtype f16", Quirk::overlapping_tail},
      {deep, Quirk::f16_products},
      {deep + " --dtype f16", Quirk::f16_products},
      {"fully_connected --shape 99x3 --out-features 99 --dtype qasymm8", Quirk::q15_multiplier},
      {"softmax --shape 8x1000", Quirk::cubic_exp},
      {"softmax --shape 8x1000", Quirk::slightly_high},
      {"softmax --shape 8x1000 --dtype f16", Quirk::truncating_store},
      {"softmax --shape 8x30 --dtype qasymm8", Quirk::truncating_store},
  };
  for (const auto& [flags, quirk] : faults)
    EXPECT_THAT(diagnosis_of(flags, quirk), ::testing::AllOf(HasSubstr("the errors"), Not(HasSubstr("declare"))))
        << flags;
  EXPECT_THAT(diagnosis_of(faults[0].first, faults[0].second), HasSubstr("with alpha rounded to f16"));

  for (const char* dtype : {"f32", "f16", "bf16"}) {
    const CaseResult scattered = verdict_on(deep + " --dtype " + dtype, [&](const Expectation& truth) {
      std::vector<double> values = truth.values();
      for (int64_t i = 0; i < std::ssize(values); ++i)
        values[i] -= truth.answer().terms_of(truth.question(), i).products[i];
      return rounded_tensor(truth.problem().output(), values);
    });
    EXPECT_THAT(join(scattered.diagnosis, "\n"), ::testing::AllOf(HasSubstr("the errors"), Not(HasSubstr("declare"))));
  }
  for (const double factor : {1.00005, 0.99995, 0.998}) {
    const CaseResult scaled = verdict_on(deep, [&](const Expectation& truth) {
      std::vector<double> values = truth.values();
      for (double& value : values) value *= factor;
      return rounded_tensor(truth.problem().output(), values);
    });
    EXPECT_THAT(join(scaled.diagnosis, "\n"), ::testing::AllOf(HasSubstr("the errors"), Not(HasSubstr("declare"))));
  }
}

TEST(Diagnosis, DoesNotBlameRoundingForAFaultInOnePlace) {
  const CaseResult result = verdict_on("gemm --m 9 --n 19 --k 4099", [](const Expectation& expectation) {
    Tensor output = expectation.rounded_output();
    for (int64_t i = 18; i < output.desc().elements(); i += 19) output.set_raw(i, output.raw(i) + 0.5);
    return output;
  });
  EXPECT_THAT(join(result.diagnosis, "\n"), ::testing::AllOf(HasSubstr("the last column"), Not(HasSubstr("passes"))));
}

TEST(Diagnosis, HeatMapHoldsTheShareOfWrongElements) {
  const CaseResult result = verdict_on_spoiled(
      [](const Shape& at, double value) { return at[0] == 0 && at[2] == 3 && at[3] == 5 ? 5 : value; });
  const HeatMap map = result.accuracy.value().heat_map.value();
  std::vector<double> expected(std::size_t{16} * 19);
  expected[3 * 19 + 5] = 0.5;
  EXPECT_EQ(map.columns, 19);
  EXPECT_EQ(map.cells, expected);
}

}  // namespace
}  // namespace layercheck::testing
