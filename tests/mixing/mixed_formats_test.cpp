// Random problems whose operands each have a random format, through the whole judge.

#include <gtest/gtest.h>

#include <algorithm>

#include "app/judge/assessment.hpp"
#include "app/judge/check_case.hpp"
#include "backends/registry.hpp"
#include "layers/dice.hpp"
#include "layers/registry.hpp"

namespace layercheck {
namespace {

const Words kMixingLayers{"fully_connected",
                          "gemm",
                          "convolution",
                          "activation",
                          "softmax",
                          "permute",
                          "concatenate",
                          "roi_align",
                          "elementwise",
                          "reduce",
                          "resize",
                          "winograd_input_transform",
                          "winograd_filter_transform",
                          "winograd_output_transform"};

/// GoogleTest's --gtest_random_seed draws other problems.
int64_t first_seed() {
  return int64_t{GTEST_FLAG_GET(random_seed)} * 1000;
}

Case random_case(const std::string& layer_name, int64_t seed, Dice& dice, std::optional<DType> dtype = {}) {
  const LayerInfo& info = **std::ranges::find(all_layers(), layer_name, &LayerInfo::name);
  Case item;
  item.seed = seed;
  do {
    item.dtype = dtype ? *dtype : dice.pick(info.dtypes);
  } while (!is_float(item.dtype) && !is_asymmetric8(item.dtype));
  item.layout = dice.one_in(2) ? Layout::nchw : Layout::nhwc;
  if (dice.one_in(3)) item.tensor_padding = dice.sides(3);
  std::unique_ptr<Layer> layer = info.make();
  layer->draw(dice, item.dtype);
  item.network.steps.emplace_back(std::move(layer));
  item.resolve();
  return item;
}

void mix_formats(Case& item, Dice& dice) {
  const Problem usual = item.problem();
  while (!item.problem().mixes_formats) {
    for (const Operand& operand : usual.operands) {
      if (operand.steers) continue;
      if (is_float(operand.desc.dtype))
        item.formats[operand.name] = dice.pick<DType>({DType::f32, DType::f16, DType::bf16});
      if (is_asymmetric8(operand.desc.dtype))
        item.formats[operand.name] = dice.pick<DType>({DType::qasymm8, DType::qasymm8_signed});
    }
    item.resolve();
  }
}

void expect_mixtures_pass(const std::string& layer, const Words& backends, int64_t count) {
  BackendRegistry registry({.threads = 2, .settings = {{"opencl.tuning", "none"}}});
  // On a GPU nearly every problem compiles a program of its own.
  if (registry.open(backends.front()).info().kind != "cpu") count /= 10;
  for (int64_t seed = first_seed(); seed < first_seed() + count; ++seed) {
    Dice dice(seed, layer);
    Case item = random_case(layer, seed, dice);
    mix_formats(item, dice);
    CaseData data(item);
    for (const std::string& backend : backends) {
      const CaseResult result = check_on_backend(item, data, registry.open(backend), {});
      EXPECT_TRUE(result.status == Status::passed)
          << "layercheck run " << case_flags(item) << " --backend " << backend << "\n"
          << result.implementation << ": " << result.reason;
    }
  }
}

std::string layer_as_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

class MixedFormats : public testing::TestWithParam<std::string> {};

TEST_P(MixedFormats, PassOnEveryInstructionSet) {
  expect_mixtures_pass(GetParam(), BackendRegistry::expand("cpu:all"), GetParam() == "convolution" ? 150 : 60);
}

#ifdef HAS_OPENCL
TEST_P(MixedFormats, PassOnOpenCl) {
  expect_mixtures_pass(GetParam(), {"opencl"}, GetParam() == "convolution" ? 90 : 30);
}
#endif

INSTANTIATE_TEST_SUITE_P(Layers, MixedFormats, testing::ValuesIn(kMixingLayers), layer_as_name);

/// Whether the judge accepts the true values, once they have passed through `stored`.
bool passes_through(DType stored, const Case& item) {
  const Expectation expectation = expectation_of(item);
  std::vector<double> values = expectation.values();
  for (double& value : values) value = round_to(stored, value);
  const std::vector<Tensor> outputs{Tensor::from_raw(item.problem().output().logical(), values)};
  return assess(Oracle(expectation.instance()), outputs, {}).passed();
}

class WideOutput : public testing::TestWithParam<std::string> {};

TEST_P(WideOutput, IsJudgedAtItsOwnRounding) {
  for (const DType narrow : {DType::f16, DType::bf16}) {
    int64_t judged = 0;
    for (int64_t seed = first_seed(); judged < 20; ++seed) {
      Dice dice(seed, GetParam());
      Case item = random_case(GetParam(), seed, dice, narrow);
      item.formats["dst"] = DType::f32;
      item.resolve();
      // A few outputs, or those that an activation clamps, may happen to be exact in the narrow format.
      const auto is_inexact = [&](double value) { return round_to(narrow, value) != value; };
      if (std::ranges::count_if(expectation_of(item).values(), is_inexact) < 16) continue;
      ++judged;
      EXPECT_TRUE(passes_through(DType::f32, item)) << case_flags(item);
      EXPECT_FALSE(passes_through(narrow, item)) << case_flags(item);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Layers, WideOutput,
                         testing::Values("fully_connected", "gemm", "convolution", "activation", "softmax"),
                         layer_as_name);

}  // namespace
}  // namespace layercheck
