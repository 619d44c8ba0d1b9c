#include <gmock/gmock.h>

#include <cmath>

#include "app/judge/expectation.hpp"
#include "layers/winograd.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck {
namespace {

std::vector<double> reference_of(const std::string& words, const std::vector<double>& first_input,
                                 const Tensor* bias = nullptr) {
  const Problem problem = testing::case_from(words).problem();
  std::vector<Tensor> inputs{Tensor::from_raw(problem.input(), first_input)};
  if (bias != nullptr) inputs.push_back(*bias);
  return Expectation::of({problem, inputs}).values();
}

void expect_transforms_make_the_convolution(const Pair& kernel, const Pair& tile) {
  constexpr int64_t kIn = 3;
  constexpr int64_t kOut = 2;
  const std::string window = fmt::format(" --kernel {} --tile {}", to_string(kernel), to_string(tile));
  const Case item = testing::case_from("convolution --shape 1x3x9x11 --out-channels 2 --pad 1x0x2x1" + window);
  const Expectation direct = expectation_of(item);
  const Shape& dst = direct.problem().output().shape;
  const WinogradTiling tiling{kernel, tile, {dst[2], dst[3]}};

  const auto data = reference_of("winograd_input_transform --shape 1x3x9x11 --pad 1x0x2x1" + window,
                                 direct.inputs()[0].real_values());
  const auto filters = reference_of(
      fmt::format("winograd_filter_transform --shape 2x3x{} --tile {}", to_string(kernel), to_string(tile)),
      direct.inputs()[1].real_values());
  std::vector<double> products(tiling.points() * tiling.tiles() * kOut);
  for (int64_t i = 0; i < std::ssize(products); ++i) {
    const int64_t point = i / kOut / tiling.tiles();
    for (int64_t in = 0; in < kIn; ++in)
      products[i] += data[i / kOut * kIn + in] * filters[(point * kIn + in) * kOut + i % kOut];
  }
  // The products are rounded to f32 on their way into the last transform.
  EXPECT_THAT(
      reference_of("winograd_output_transform --shape " + to_string(dst) + window, products, &direct.inputs()[2]),
      ::testing::Pointwise(::testing::DoubleNear(2e-4), direct.values()))
      << window;
}

TEST(Reference, TheWinogradTransformsComposeToTheDirectConvolution) {
  int pairs = 0;
  for (const int64_t taps : {3, 5, 7}) {
    for (const Pair& kernel : {Pair{taps, taps}, Pair{1, taps}, Pair{taps, 1}}) {
      for (const Pair& tile : winograd_tiles(kernel)) {
        expect_transforms_make_the_convolution(kernel, tile);
        ++pairs;
      }
    }
  }
  EXPECT_EQ(pairs, 12);
}

TEST(Reference, EightBitOutputsSpreadOverTheirRange) {
  for (const char* words :
       {"fully_connected --shape 16x300 --out-features 40",
        "convolution --shape 1x8x9x9 --out-channels 8 --kernel 3 --activation relu",
        "activation --shape 999 --activation sigmoid", "roi_align --shape 1x4x9x9 --boxes 9 --pooled 3"}) {
    const Case item = testing::case_from(std::string(words) + " --dtype qasymm8");
    const Tensor output = expectation_of(item).rounded_output();
    const auto [lowest, highest] = std::minmax_element(output.bytes().begin(), output.bytes().end());
    EXPECT_LT(static_cast<int>(*lowest), 30) << words;
    EXPECT_GT(static_cast<int>(*highest), 225) << words;
    EXPECT_LT(static_cast<int>(*highest), 255) << words;
  }
}

}  // namespace
}  // namespace layercheck
