#include "tests/cpu/random_problems.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "layers/activation.hpp"
#include "layers/concatenate.hpp"
#include "layers/convolution.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"
#include "layers/permute.hpp"
#include "layers/roi_align.hpp"
#include "layers/softmax.hpp"
#include "layers/winograd.hpp"

namespace layercheck::cpu_test {
namespace {

class Dice {
 public:
  Dice(uint64_t seed, std::string_view name) : stream_(seed, name) {}

  int64_t roll(int64_t low, int64_t high) { return stream_.integer(next_++, low, high); }
  bool one_in(int64_t odds) { return roll(1, odds) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[roll(0, std::ssize(choices) - 1)];
  }
  /// Up to `usual`; the first time that the odds say so, up to `rare`.
  int64_t extent(int64_t usual, int64_t rare) {
    if (went_large_ || !one_in(6)) return one_in(8) ? 1 : roll(1, usual);
    went_large_ = true;
    return roll(usual, rare);
  }
  Shape shape(int64_t rank) {
    Shape result(rank);
    for (int64_t& each : result) each = rank <= 2 ? extent(70, 1300) : rank <= 4 ? extent(9, 150) : extent(4, 20);
    return result;
  }
  Shape any_shape() { return shape(one_in(2) ? 4 : roll(1, kMaxRank)); }
  Shape image(const Pair& least) {
    return {roll(1, 3), extent(20, 140), least[0] - 1 + extent(12, 50), least[1] - 1 + extent(12, 270)};
  }
  Sides sides(int64_t most) { return {roll(0, most), roll(0, most), roll(0, most), roll(0, most)}; }
  ActivationFunction activation() {
    return parse_activation(
        pick<std::string>({"identity", "relu", "clip:-1:2", "leaky_relu:0.1", "elu:1.5", "sigmoid", "tanh:2:0.5",
                           "softplus", "swish", "hard_swish", "gelu", "abs", "square", "linear:2:1"}));
  }
  ActivationFunction fused() { return one_in(2) ? activation() : parse_activation(one_in(3) ? "relu" : "identity"); }
  WinogradTiling winograd() {
    const int64_t taps = pick<int64_t>({3, 3, 5, 7});
    const auto kernel = pick<Pair>({{taps, taps}, {taps, taps}, {1, taps}, {taps, 1}});
    return {kernel, pick(winograd_tiles(kernel))};
  }

 private:
  RandomStream stream_;
  uint64_t next_ = 0;
  bool went_large_ = false;
};

void draw(Softmax& layer, Dice& dice) {
  layer.shape = dice.any_shape();
  layer.axis = dice.roll(0, std::ssize(layer.shape) - 1);
  layer.beta = dice.pick<float>({1, 0.3F, 7});
  layer.log = dice.one_in(3);
}

void draw(FullyConnected& layer, Dice& dice) {
  layer.shape = dice.one_in(2) ? dice.shape(2) : dice.any_shape();
  layer.out_features = dice.extent(70, 600);
  layer.bias = !dice.one_in(4);
  layer.activation = dice.fused();
}

void draw(Gemm& layer, Dice& dice) {
  for (int64_t* extent : {&layer.m, &layer.n, &layer.k}) *extent = dice.extent(40, 1100);
  layer.batch = dice.roll(1, 3);
  layer.alpha = dice.pick<float>({1, -0.7F});
  layer.beta = dice.pick<float>({0, 1, 0.3F});
  layer.transpose_a = dice.one_in(2);
  layer.transpose_b = dice.one_in(2);
}

void draw(Activation& layer, Dice& dice) {
  layer.shape = dice.any_shape();
  layer.activation = dice.one_in(15) ? parse_activation("sqrt") : dice.activation();
}

void draw(Concatenate& layer, Dice& dice) {
  layer.shape = dice.any_shape();
  layer.axis = dice.roll(0, std::ssize(layer.shape) - 1);
  layer.count = dice.roll(2, 4);
}

void draw(Permute& layer, Dice& dice) {
  layer.shape = dice.any_shape();
  layer.order.resize(layer.shape.size());
  std::iota(layer.order.begin(), layer.order.end(), 0);
  for (int64_t i = std::ssize(layer.order) - 1; i > 0; --i) std::swap(layer.order[i], layer.order[dice.roll(0, i)]);
}

void draw(RoiAlign& layer, Dice& dice) {
  layer.shape = dice.image({1, 1});
  layer.boxes = dice.roll(1, 12);
  layer.pooled = {dice.roll(1, 7), dice.roll(1, 7)};
  layer.spatial_scale = dice.pick<float>({1, 0.25F});
  layer.sampling_ratio = dice.roll(0, 3);
  layer.aligned = dice.one_in(2);
}

void draw_window(Convolution& layer, Dice& dice) {
  layer.kernel = dice.one_in(4) ? Pair{1, 1} : Pair{dice.roll(1, 4), dice.roll(1, 4)};
  if (dice.one_in(2)) layer.stride = {dice.roll(1, 3), dice.roll(1, 3)};
  if (dice.one_in(3)) layer.dilation = {dice.roll(1, 9), dice.roll(1, 9)};
  layer.shape =
      dice.image({(layer.kernel[0] - 1) * layer.dilation[0] + 1, (layer.kernel[1] - 1) * layer.dilation[1] + 1});
  if (dice.one_in(4)) {
    layer.groups = layer.shape[1];
    layer.out_channels = layer.groups * dice.pick<int64_t>({1, 1, 1, 2});
  } else if (dice.one_in(4)) {
    layer.groups = dice.roll(2, 3);
    layer.shape[1] = round_up(layer.shape[1], layer.groups);
    layer.out_channels = round_up(layer.out_channels, layer.groups);
  }
}

void draw(Convolution& layer, Dice& dice, DType dtype) {
  layer.out_channels = dice.extent(20, 300);
  if (is_float(dtype) && dice.one_in(3)) {
    const WinogradTiling tiling = dice.winograd();
    layer.kernel = tiling.kernel;
    if (!dice.one_in(3)) layer.tile = tiling.tile;
    layer.shape = dice.image(layer.kernel);
  } else {
    draw_window(layer, dice);
  }
  if (dice.one_in(2)) layer.pad = dice.sides(4);
  layer.bias = !dice.one_in(4);
  layer.activation = dice.fused();
}

void draw(WinogradInputTransform& layer, Dice& dice) {
  const WinogradTiling tiling = dice.winograd();
  layer.kernel = tiling.kernel;
  layer.tile = tiling.tile;
  layer.shape = dice.image(layer.kernel);
  layer.pad = dice.sides(3);
}

void draw(WinogradFilterTransform& layer, Dice& dice) {
  const WinogradTiling tiling = dice.winograd();
  layer.tile = tiling.tile;
  layer.shape = {dice.extent(20, 100), dice.extent(20, 100), tiling.kernel[0], tiling.kernel[1]};
}

void draw(WinogradOutputTransform& layer, Dice& dice) {
  const WinogradTiling tiling = dice.winograd();
  layer.kernel = tiling.kernel;
  layer.tile = tiling.tile;
  layer.shape = dice.image({1, 1});
  layer.bias = !dice.one_in(4);
  layer.activation = dice.fused();
}

template <class... Layers>
void draw_one_of(Layer& layer, Dice& dice) {
  ((layer.kind() == Layers::kKind ? draw(static_cast<Layers&>(layer), dice) : void()), ...);
}

/// On a grid of eighths, which every box type holds exactly; they cross the borders where the type has a sign.
Tensor random_boxes(const RoiAlign& layer, const TensorDesc& desc, Dice& dice) {
  const bool raw = desc.dtype == DType::qasymm16;
  std::vector<double> values;
  for (int64_t box = 0; box < layer.boxes; ++box) {
    values.push_back(static_cast<double>(dice.roll(0, layer.shape[0] - 1)));
    for (const int axis : {3, 2, 3, 2}) {
      const auto reach = static_cast<int64_t>(static_cast<float>(std::min<int64_t>(layer.shape[axis], 55) + 4) * 8 /
                                              layer.spatial_scale);
      values.push_back(static_cast<double>(dice.roll(raw ? 0 : -40, reach)) / (raw ? 1 : 8));
    }
  }
  return Tensor::from_raw(desc, values);
}

void vary_weighted_sum_quantization(Problem& problem, Dice& dice) {
  Quantization& src = problem.inputs[0].desc.quant;
  Quantization& weights = problem.inputs[1].desc.quant;
  const DTypeTraits& type = traits(problem.dtype);
  for (Quantization* quant : {&src, &weights}) {
    if (dice.one_in(3)) quant->zero_point = static_cast<int32_t>(dice.pick<double>({type.lowest, 0, type.highest}));
  }
  weights.scales.resize(problem.input(1).shape[0], weights.scale());
  for (float& scale : weights.scales) scale *= static_cast<float>(dice.roll(5, 15)) / 10;
  if (problem.inputs.size() < 3) return;
  problem.inputs[2].desc.quant.scales = weights.scales;
  for (float& scale : problem.inputs[2].desc.quant.scales) scale *= src.scale();
}

}  // namespace

Setting random_setting(LayerKind kind, uint64_t seed) {
  Dice dice(seed, layer_info(kind).name);
  Setting setting{layer_info(kind).make(), dice.one_in(3) ? DType::f32 : dice.pick(layer_info(kind).dtypes),
                  dice.one_in(2) ? Layout::nchw : Layout::nhwc, dice.one_in(3) ? dice.sides(3) : Sides{}};
  if (kind == LayerKind::convolution) draw(static_cast<Convolution&>(*setting.layer), dice, setting.dtype);
  draw_one_of<Softmax, FullyConnected, Gemm, Activation, Concatenate, Permute, RoiAlign, WinogradInputTransform,
              WinogradFilterTransform, WinogradOutputTransform>(*setting.layer, dice);
  setting.layer->resolve(setting.dtype, seed);
  return setting;
}

std::vector<Tensor> random_inputs(Problem& problem, uint64_t seed) {
  Dice dice(seed, "inputs");
  if (!is_float(problem.dtype) && problem.find_input("weights") >= 0) vary_weighted_sum_quantization(problem, dice);
  if (problem.output.quant_rule == QuantRule::as_input) problem.output.desc.quant = problem.input().quant;
  std::vector<Tensor> inputs;
  for (const Operand& operand : problem.inputs) {
    const TensorDesc desc = operand.desc.logical();
    const Fill fill = desc.dtype == DType::s32 ? Fill{FillKind::uniform, -20000, 20000} : operand.fill;
    inputs.push_back(fill.kind == FillKind::boxes
                         ? random_boxes(problem.as<RoiAlign>(), desc, dice)
                         : Tensor::from_raw(desc, generate_fill(fill, desc, operand.role, seed, operand.name)));
  }
  return inputs;
}

void calibrate_output(Problem& problem, const std::vector<double>& values) {
  if (!is_float(problem.dtype) && problem.output.quant_rule == QuantRule::calibrated) {
    const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
    problem.output.desc.quant = quantization_covering(problem.dtype, *lowest, 0.9 * *highest);
  }
}

uint64_t first_seed() {
  return static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)) * 1000;
}

std::string describe(const Setting& setting) {
  const Problem problem = setting.problem();
  std::string text = fmt::format("{} {} {} padding {}", setting.layer->name(), to_string(setting.dtype),
                                 layout_names()[static_cast<int>(setting.layout)], to_string(setting.padding));
  for (const Operand& operand : problem.inputs)
    text += fmt::format(" {} {}", operand.name, to_string(operand.desc.shape));
  return text + " dst " + to_string(problem.output.desc.shape);
}

}  // namespace layercheck::cpu_test
