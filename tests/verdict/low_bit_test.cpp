#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "app/judge/sharpness.hpp"
#include "app/selftest/models/model.hpp"
#include "tests/support/tool.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {
namespace {

using selftest::Quirk;
using ::testing::HasSubstr;

/// The values of one block that is all zeros but for the given bytes.
std::vector<double> block_with(DType dtype, const std::map<int, int>& bytes) {
  Tensor block = Tensor::zeros({{traits(dtype).block_values}, dtype});
  for (const auto& [at, value] : bytes) block.bytes()[at] = static_cast<std::byte>(value);
  return block.real_values();
}

CaseResult low_bit_result(const std::string& flags, Quirk quirk, Quirk arithmetic = Quirk::none) {
  const Case item = case_from("fully_connected --out-features 37 " + flags);
  const Expectation truth = expectation_of(item);
  return result_of(item, truth, selftest::run_model(truth.problem(), truth.inputs(), quirk, arithmetic));
}

TEST(LowBit, BlocksDecodeAsWorkedOutByHand) {
  // 0x3800 is 0.5 in f16, and 0xc000 is -2.
  EXPECT_EQ(block_with(DType::q8_0, {{1, 0x38}, {5, 0xfd}})[3], -1.5);
  const std::vector<double> q4 = block_with(DType::q4_0, {{1, 0xc0}, {3, 0xf1}});
  EXPECT_EQ(std::pair(q4[1], q4[17]), std::pair(14.0, -14.0));
  const std::vector<double> fp4 = block_with(DType::mxfp4, {{0, 129}, {1, 0xd1}});
  EXPECT_EQ(std::pair(fp4[0], fp4[16]), std::pair(2.0, -12.0));
  // Group 5 has the factors 16 + 3 and 32 + 2.
  EXPECT_EQ(block_with(DType::q4_k, {{1, 0x38}, {3, 0x38}, {5, 0x40}, {9, 0x80}, {13, 0x23}, {80, 0x70}})[160],
            0.5 * 19 * 7 - 0.5 * 34);
  EXPECT_EQ(block_with(DType::q6_k, {{96, 0x50}, {160, 0x80}, {206, 0xfd}, {209, 0x38}})[224],
            0.5 * -3 * (5 + 32 - 32));
}

TEST(LowBit, StoredBytesGiveTheSameCaseAgain) {
  for (const std::string format : {"q4_k", "int4:32:zp", "f8e5m2"}) {
    const Sandbox sandbox;
    const std::string run = "run fully_connected --shape 2x256 --out-features 3 --type weights=" + format;
    ASSERT_EQ(sandbox.run(run + " --backend cpu --backend-option cpu.int8_activations=off --dump out").exit_code, 0);
    const std::string again =
        run + " --seed 5 --actual out/0001/actual.npy --input src=out/0001/src.npy --input bias=out/0001/bias.npy";
    EXPECT_EQ(sandbox.run(again).exit_code, 1);
    EXPECT_EQ(sandbox.run(again + " --input weights=out/0001/weights.bin").exit_code, 0) << format;
    EXPECT_EQ(sandbox.run(again + " --input weights=out/0001/weights.npy").exit_code, 0) << format;
  }
}

TEST(LowBit, ADumpHoldsTheReferenceThatJudgedTheKernel) {
  const Sandbox sandbox;
  const std::string run = "run fully_connected --shape 2x256 --out-features 3 --type weights=q4_k";
  ASSERT_EQ(sandbox.run(run + " --backend cpu --dump out").exit_code, 0);
  for (const std::string file : {"actual", "reference"}) {
    const std::string again = fmt::format("{} --actual out/0001/{}.npy", run, file);
    EXPECT_EQ(sandbox.run(again).exit_code, 1) << file;
    EXPECT_EQ(sandbox.run(again + " --declares int8_activations:256").exit_code, 0) << file;
  }
}

TEST(LowBit, ARowMustBeWholeBlocks) {
  EXPECT_THAT(Sandbox().run("run fully_connected --shape 1x100 --out-features 1 --type weights=int4:32,q4_0").err,
              HasSubstr("--type weights: a row of weights has 100 values, and q4_0 needs a multiple of 32"));
}

TEST(LowBit, TheDiagnosisNamesTheUsualConfusions) {
  for (const auto& [format, quirk, phrase] : std::vector<std::tuple<std::string, Quirk, std::string>>{
           {"q4_0", Quirk::swapped_nibbles, "nibbles of each byte of weights swapped"},
           {"q4_k", Quirk::swapped_nibbles, "nibbles of each byte of weights swapped"},
           {"int4:32:zp", Quirk::swapped_nibbles, "nibbles of each byte of weights swapped"},
           {"mxfp4", Quirk::neighbouring_nibbles, "taken as two neighbours"},
           {"int4:64:zp", Quirk::block_zero_points_ignored, "every zero point of weights taken as 8"},
           {"int4:64", Quirk::partial_block_stride, "partial block, in the codes of weights"},
           {"q8_0", Quirk::int8_activations, "declare int8_activations:32:f16"},
           {"f8e4m3,src=f8e4m3 --fill normal:0:1", Quirk::fp8_matrix_unit, "declare fp8_accumulator"},
           {"q6_k", Quirk::narrow_weights, "declare rounded_weights"},
           {"f8e4m3 --quant weights=per_channel", Quirk::first_channel_scale, "first scale of weights"}}) {
    const std::string shape = format.starts_with("int4") ? "--shape 5x301" : "--shape 5x512";
    EXPECT_THAT(join(low_bit_result(shape + " --type weights=" + format, quirk).diagnosis, "\n"), HasSubstr(phrase));
  }
}

TEST(LowBit, TheDefaultFp8FillShowsAShortAccumulator) {
  for (const char* formats : {"src=f8e4m3,weights=f8e4m3", "src=f8e5m2,weights=f8e5m2"}) {
    for (const char* shape : {"4x32", "4x128", "8x1024 --dtype bf16"}) {
      const std::string flags = fmt::format("--shape {} --type {}", shape, formats);
      EXPECT_EQ(low_bit_result(flags, Quirk::fp8_matrix_unit).status, Status::failed) << flags;
      EXPECT_EQ(low_bit_result(flags + " --declares fp8_accumulator", Quirk::fp8_matrix_unit).status, Status::passed);
    }
  }
}

TEST(LowBit, ATieOfTheActivationsMayGoEitherWayAndNothingElse) {
  const Case item = case_from("fully_connected --shape 1x4 --out-features 1 --no-bias --type weights=f8e4m3");
  const Problem& problem = item.problem();
  const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), std::vector<double>{127, 2.5, 7.4, 0}),
                                   Tensor::from_raw(problem.input(1), std::vector<double>{0, 1, 16, 1})};
  Criterion criterion;
  criterion.declared.add("int8_activations:4");
  const Expectation truth = Expectation::of({problem, inputs, false, criterion.declared.int8_activations});
  const auto passes = [&](double value) {
    return compare(truth, Tensor::from_raw(truth.desc(), std::vector{value}), criterion).passed;
  };
  EXPECT_TRUE(passes(2 + 16 * 7));
  EXPECT_TRUE(passes(3 + 16 * 7));
  EXPECT_FALSE(passes(1 + 16 * 7));
  EXPECT_FALSE(passes(2.5 + 16 * 7.4));
}

TEST(LowBit, AToleranceCountsFromEitherSideOfATie) {
  const Case item = case_from("fully_connected --shape 1x4 --out-features 1 --no-bias --type weights=f8e4m3");
  const Problem& problem = item.problem();
  Criterion criterion{.tolerance = Tolerance{.abs = 0.25}};
  criterion.declared.add("int8_activations:4");
  const auto passes = [&](double second, double value) {
    const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), std::vector<double>{127, second, 7.4, 0}),
                                     Tensor::from_raw(problem.input(1), std::vector<double>{0, 1, 16, 1})};
    const Expectation truth = Expectation::of({problem, inputs, false, criterion.declared.int8_activations});
    return compare(truth, Tensor::from_raw(truth.desc(), std::vector{value}), criterion).passed;
  };
  for (const double value : {113.8, 115.2}) EXPECT_TRUE(passes(2.5, value)) << value;
  for (const double value : {113.7, 115.3, double{NAN}}) EXPECT_FALSE(passes(2.5, value)) << value;
  EXPECT_FALSE(passes(2.4, 114.3));
  EXPECT_TRUE(passes(INFINITY, INFINITY));
  EXPECT_TRUE(passes(INFINITY, NAN));
  EXPECT_FALSE(passes(INFINITY, 114));
  EXPECT_FALSE(passes(NAN, 114));
}

TEST(LowBit, TiesMakeACaseWeakOnlyWhereTheyAddUp) {
  const auto loosely_judged = [](const std::vector<double>& block, const Words& declared = {}) {
    const Case item = case_from("fully_connected --shape 1x256 --out-features 1 --no-bias --type weights=f8e4m3");
    std::vector<double> src;
    std::vector<double> weights(256, 1);
    for (int i = 0; i < 256; ++i) {
      src.push_back(block[i % block.size()]);
      if (i >= 130) weights[i] = -1;
    }
    const Problem& problem = item.problem();
    const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), src),
                                     Tensor::from_raw(problem.input(1), weights)};
    Criterion criterion;
    criterion.declared.add("int8_activations:32");
    for (const std::string& word : declared) criterion.declared.add(word);
    return measure_sharpness(Expectation::of({problem, inputs, false, criterion.declared.int8_activations}), criterion)
        .loosely_judged;
  };
  std::vector<double> one_tie(256, 127);
  one_tie[5] = 100.5;
  EXPECT_EQ(loosely_judged(one_tie), 0);
  EXPECT_EQ(loosely_judged({127, 100.5}), 1);
  // Without a tie, the declaration excuses no other width. This one is about 0.5%.
  std::vector<double> no_tie(256, 0);
  std::fill_n(no_tie.begin(), 100, 127);
  EXPECT_EQ(loosely_judged(no_tie), 0);
  EXPECT_EQ(loosely_judged(no_tie, {"rounded_partial_sums", "f16_accumulator"}), 1);
}

TEST(LowBit, TheSumOfTheOffsetsDoesNotWidenWhatIsRoundedWithoutIt) {
  for (const std::string flags : {"qasymm8 --declares rounded_weights", "int4:32:zp --declares rounded_weights",
                                  "qasymm8 --declares rounded_partial_sums"}) {
    const std::string positive = "--shape 2x4096 --dtype f16 --input src=uniform:0:1 --type weights=" + flags;
    EXPECT_EQ(low_bit_result(positive, Quirk::lost_bias).status, Status::failed) << flags;
    EXPECT_EQ(low_bit_result(positive, Quirk::offsets_summed_apart).status, Status::passed) << flags;
  }
}

TEST(LowBit, AnInfiniteInputMayGiveNanOnlyWhereWeightsHaveOffsets) {
  const std::string infinite = "--shape 30x512 --input src=sprinkled:inf --type weights=";
  for (const std::string format : {"q4_0", "q4_k", "q6_k", "int4:32:zp", "qasymm8"})
    EXPECT_EQ(low_bit_result(infinite + format, Quirk::offsets_summed_apart).status, Status::passed) << format;
  // There the quirk subtracts zero times infinity.
  for (const std::string format : {"q8_0", "mxfp4"})
    EXPECT_EQ(low_bit_result(infinite + format, Quirk::offsets_summed_apart).status, Status::failed) << format;
  EXPECT_EQ(low_bit_result(infinite + "q4_k", Quirk::lost_bias).status, Status::failed);
}

TEST(LowBit, WeightsThatSixteenBitsHoldExcuseNothing) {
  for (const std::string format : {"f8e4m3", "mxfp4"}) {
    const std::string flags = "--shape 2x4096 --dtype bf16 --declares rounded_weights --type dst=f32,weights=" + format;
    EXPECT_EQ(low_bit_result(flags, Quirk::narrow_weights).status, Status::passed) << format;
    EXPECT_EQ(low_bit_result(flags, Quirk::int8_activations).status, Status::failed) << format;
  }
}

TEST(LowBit, RoundingSrcToTheWeightsTypeMustBeDeclared) {
  const std::string flags = "fully_connected --shape 3x200 --out-features 9 --type weights=f16";
  const Expectation truth = expectation_of(case_from(flags));
  const auto output_with_src_as = [&](DType dtype) {
    std::vector<Tensor> inputs(truth.inputs().begin(), truth.inputs().end());
    for (int64_t i = 0; i < inputs[0].desc().elements(); ++i) inputs[0].set_raw(i, round_to(dtype, inputs[0].raw(i)));
    return selftest::run_model(truth.problem(), inputs, Quirk::none);
  };
  EXPECT_THAT(join(result_of(case_from(flags), truth, output_with_src_as(DType::f16)).diagnosis, "\n"),
              HasSubstr("with src rounded to f16; if the kernel works that way, declare rounded_intermediates"));
  EXPECT_FALSE(
      compare(truth, output_with_src_as(DType::bf16), {Declarations().add(Rounding::rounded_intermediates)}).passed);
}

TEST(LowBit, ASumMayOverflowBeforeAnAlphaOfZeroScalesIt) {
  const Finished finished = Sandbox().run(
      "run gemm --m 2 --n 4 --k 3 --batch 5 --alpha 0,1e-38 --beta 1 --seed 8437 --input a=extremes --backend cpu");
  EXPECT_EQ(finished.exit_code, 0) << finished.out;
}

TEST(LowBit, ASampleCutsLeadingDimensionsAndSparesASharedFactor) {
  for (const char* flags : {"fully_connected --shape 6x50x1024 --out-features 2048 --keep-dims --type weights=q4_k",
                            "gemm --m 300 --n 300 --k 1024 --batch 7 --shared a,b --transpose-a --dtype qasymm8"}) {
    const Finished finished = Sandbox().run(fmt::format("run {} --judge sample --backend cpu", flags));
    EXPECT_EQ(finished.exit_code, 0) << finished.out;
  }
}

}  // namespace
}  // namespace layercheck::testing
