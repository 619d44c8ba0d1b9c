#include <gmock/gmock.h>

#include <cmath>

#include "tests/verdict/model_verdict.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;
using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Rope, GivesAnswersWorkedOutByHand) {
  const std::string head =
      R"(rope --shape 1x1x1x5 --rotary-size 4 --position 2 --theta 16 --inputs {"src":{"values":[1,0,0,1,7]}})";
  EXPECT_THAT(reference_values(head), ElementsAre(DoubleEq(std::cos(2)), DoubleEq(-std::sin(0.5)),
                                                  DoubleEq(std::sin(2)), DoubleEq(std::cos(0.5)), 7));
  EXPECT_THAT(
      reference_values(head + " --interleaved"),
      ElementsAre(DoubleEq(std::cos(2)), DoubleEq(std::sin(2)), DoubleEq(-std::sin(0.5)), DoubleEq(std::cos(0.5)), 7));
  EXPECT_THAT(reference_values(R"(rope --shape 1x1x2x2 --table-rows 3 --inputs {"src":{"values":[1,2,3,4]},)"
                               R"("positions":{"values":[2,0]},"cos":{"values":[1,9,0]},"sin":{"values":[0,9,1]}})"),
              ElementsAre(-2, 1, 3, 4));
}

TEST(Rope, RefusesWhatHasNoPairsOrNoRow) {
  for (const char* flags :
       {"--shape 2x3x8", "--shape 1x1x1x7", "--shape 1x1x1x8 --rotary-size 3", "--shape 1x1x1x8 --rotary-size 10",
        R"(--shape 1x1x1x2 --table-rows 3 --inputs {"positions":{"values":[3]}})"})
    EXPECT_THROW(reference_values(std::string("rope ") + flags), InputError) << flags;
}

TEST(Rope, WarnsWhereNothingTurns) {
  EXPECT_THAT(verdict_on_model("rope --shape 1x4x1x64", Quirk::none).warnings,
              ElementsAre(HasSubstr("a plain copy of src would pass")));
  EXPECT_THAT(verdict_on_model("rope --shape 1x4x1x64 --position 1", Quirk::none).warnings, ElementsAre());
}

TEST(Rope, F32AnglesPassAtFarPositionsWhileOneOffFails) {
  using enum Quirk;
  for (const int position : {0, 4095, 131072, 1000000, 40000001}) {
    for (const char* head : {"80 --theta 10000", "128 --theta 1000000", "6 --theta 1.5"}) {
      const std::string words = fmt::format("rope --position {} --shape 1x1x33x{}", position, head);
      for (const Quirk quirk : {none, frequencies_by_exp, frequencies_by_products})
        EXPECT_EQ(verdict_on_model(words, quirk).reason, "") << words << ", quirk " << static_cast<int>(quirk);
      if (position > 1000000) continue;
      EXPECT_EQ(verdict_on_model(words, position_off_by_one).status, Status::failed) << words;
    }
  }
}

TEST(Rope, TheDiagnosisNamesTheUsualFaults) {
  using enum Quirk;
  const std::string rope = "rope --shape 2x3x7x32 --position 3001";
  const std::vector<std::tuple<std::string, Quirk, std::string>> faults{
      {rope, other_pairing, "interleaved=true"},
      {rope + " --interleaved", other_pairing, "interleaved=false"},
      {rope, position_ignored, "position=0"},
      {rope, position_off_by_one, "one too high"},
      {"rope --shape 1x2x3x128 --position 131072 --dtype bf16", position_off_by_one, "one too high"},
      {"rope --shape 1x2x3x128", position_off_by_one, "one too high"},
      {rope, sine_flipped, "the sine's sign"},
      {rope + " --tables", sine_flipped, "the sine's sign"},
      {rope + " --table-rows 50", position_ignored, "each row's number"},
      {"rope --shape 2x3x7x32 --position 30 --rotary-size 16", whole_head_frequencies, "of the whole head"},
      {rope, bf16_frequencies, "frequencies rounded to bf16"},
      {rope, f16_positions, "positions rounded to f16"},
      {rope + " --dtype bf16", rounded_steps, "declare rounded_intermediates"}};
  for (const auto& [words, fault, phrase] : faults)
    EXPECT_THAT(diagnosis_of_model(words, fault), HasSubstr(phrase)) << words;
}

TEST(Glu, GivesAnswersWorkedOutByHand) {
  const std::string data = R"( --shape 3 --inputs {"gate":{"values":[-1,0,2]},"up":{"values":[5,5,-3]}})";
  EXPECT_THAT(reference_values("glu --activation relu" + data), ElementsAre(0, 0, -6));
  EXPECT_THAT(reference_values("glu" + data),
              ElementsAre(DoubleEq(-5 / (1 + std::exp(1))), 0, DoubleEq(-6 / (1 + std::exp(-2)))));
}

TEST(Glu, TheDiagnosisNamesTheUsualFaults) {
  using enum Quirk;
  EXPECT_THAT(diagnosis_of_model("glu --shape 5x131", swapped_gate), HasSubstr("with gate and up swapped"));
  EXPECT_THAT(diagnosis_of_model("glu --shape 5x131 --dtype bf16 --type dst=f32", rounded_steps),
              HasSubstr("declare rounded_intermediates"));
  for (const std::string layer : {"glu --shape 5x131 --dtype bf16", "activation --shape 5x131",
                                  "fully_connected --shape 5x31 --out-features 19"}) {
    EXPECT_THAT(diagnosis_of_model(layer + " --activation gelu", tanh_form_of_gelu), HasSubstr("activation=gelu_tanh"));
    EXPECT_THAT(diagnosis_of_model(layer + " --activation gelu_tanh", erf_form_of_gelu),
                ::testing::EndsWith("activation=gelu"));
  }
}

}  // namespace
}  // namespace layercheck::testing
