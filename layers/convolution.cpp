#include "layers/convolution.hpp"

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"
#include "layers/misreadings.hpp"
#include "layers/winograd.hpp"

namespace layercheck {

std::vector<Field> ConvolutionFields::shared_fields() {
  return {shape_field(shape, "input: N, C, H, W"),
          required({"out_channels", &out_channels, "output channels"}),
          required({"kernel", &kernel, "kernel height and width", 1, kLargestWindow}),
          {"stride", &stride, "step between windows", 1, kLargestWindow},
          pad_field(pad),
          {"dilation", &dilation, "step between a window's taps", 1, kLargestWindow},
          {"groups", &groups, "independent channel groups; C makes it depthwise"},
          bias_field(bias),
          activation_field(activation)};
}

void ConvolutionFields::check_channels() const {
  check_image_shape(shape);
  if (shape[1] % groups != 0 || out_channels % groups != 0) {
    throw FieldError("groups", "groups {} must divide both the {} input and the {} output channels", groups, shape[1],
                     out_channels);
  }
}

void ConvolutionFields::draw_groups(Dice& dice) {
  if (dice.one_in(4)) {
    groups = shape[1];
    out_channels = groups * dice.pick<int64_t>({1, 1, 1, 2});
  } else if (dice.one_in(4)) {
    groups = dice.roll(2, 3);
    shape[1] = round_up(shape[1], groups);
    out_channels = round_up(out_channels, groups);
  }
}

Pair Convolution::output_size() const {
  Pair size{};
  for (std::size_t side = 0; side < 2; ++side) {
    const int64_t room = shape[2 + side] + pad[side] + pad[2 + side] - span(side);
    size[side] = room < 0 ? 0 : room / stride[side] + 1;
  }
  return size;
}

std::string Convolution::winograd_obstacle(DType dtype) const {
  if (!is_float(dtype)) return "Winograd needs a float type";
  if (stride != Pair{1, 1} || dilation != Pair{1, 1} || groups != 1)
    return "Winograd needs stride 1, dilation 1 and groups 1";
  return winograd_tile_obstacle(kernel, tile);
}

const LayerInfo& Convolution::description() {
  static const LayerInfo info{"convolution", "2-D cross-correlation", float_and_8bit_types(),
                              "--shape 1x16x14x14 --out-channels 32 --kernel 3 --pad 1", make};
  return info;
}

std::vector<Field> Convolution::fields() {
  std::vector<Field> result = shared_fields();
  result.push_back(
      with_role(FieldRole::algorithm, {"algorithm", enum_member(algorithm, "algorithm", {"auto", "gemm", "winograd"}),
                                       "gemm stands for anything but Winograd"}));
  result.push_back(with_role(FieldRole::algorithm,
                             {"tile", &tile, "Winograd output tile; naming one forces Winograd", 1, kLargestWindow}));
  return result;
}

void Convolution::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_channels();
  const auto [height, width] = output_size();
  if (height == 0 || width == 0) {
    throw FieldError("kernel", "kernel {} with dilation {} does not fit the {}x{} image with pad {}", to_string(kernel),
                     to_string(dilation), shape[2], shape[3], to_string(pad));
  }
}

std::vector<Operand> Convolution::operands(DType dtype) const {
  const auto [height, width] = output_size();
  return weighted_sum_operands(shape, {out_channels, shape[1] / groups, kernel[0], kernel[1]}, bias,
                               {shape[0], out_channels, height, width}, dtype);
}

std::vector<FreeAxis> Convolution::free_axes() {
  std::vector<FreeAxis> axes{{{&shape[0]}, 0}};
  if (groups == 1) {
    axes.push_back({{&out_channels}, 1, {{"src", FreeAxis::kWhole}, {"weights", 0}, {"bias", 0}}});
  } else {
    axes.push_back({{&groups, &shape[1], &out_channels}, 1, {{"weights", 0}, {"bias", 0}}});
  }
  for (const int side : {0, 1})
    axes.push_back({{&shape[2 + side]}, 2 + side, {}, {{&pad[side], &pad[2 + side], stride[side], span(side), side}}});
  return axes;
}

void Convolution::draw(Dice& dice, DType dtype) {
  out_channels = dice.extent(20, 300);
  if (is_float(dtype) && dice.one_in(3)) {
    const WinogradTiling drawn = draw_tiling(dice);
    kernel = drawn.kernel;
    if (!dice.one_in(3)) tile = drawn.tile;
    shape = dice.image(kernel);
  } else {
    kernel = dice.one_in(4) ? Pair{1, 1} : Pair{dice.roll(1, 4), dice.roll(1, 4)};
    if (dice.one_in(2)) stride = {dice.roll(1, 3), dice.roll(1, 3)};
    if (dice.one_in(3)) dilation = {dice.roll(1, 9), dice.roll(1, 9)};
    shape = dice.image({span(0), span(1)});
    draw_groups(dice);
  }
  if (dice.one_in(2)) pad = dice.sides(4);
  bias = !dice.one_in(4);
  activation = dice.fused_activation();
}

double Convolution::flops() const {
  const auto [height, width] = output_size();
  const int64_t terms = shape[1] / groups * kernel[0] * kernel[1];
  return 2.0 * static_cast<double>(shape[0] * out_channels * height * width) * static_cast<double>(terms);
}

std::string Convolution::impossible_reason(DType dtype) const {
  if (!forces_winograd()) return {};
  return algorithm == Algorithm::gemm ? "a tile is for Winograd, not for algorithm gemm" : winograd_obstacle(dtype);
}

double Convolution::flops_given(const Declarations& declared) const {
  if (!declared.uses_winograd()) return flops();
  const WinogradTiling tiling{kernel, declared.winograd_tile, {}};
  return flops() * static_cast<double>(tiling.points()) /
         static_cast<double>(element_count(kernel) * element_count(tiling.tile));
}

std::vector<Pair> Convolution::possible_tiles(DType dtype) const {
  return winograd_obstacle(dtype).empty() ? winograd_tiles(kernel) : std::vector<Pair>{};
}

Declarations Convolution::implied_declarations() const {
  if (!forces_winograd()) return {};
  return {.winograd_tile = tile != Pair{} ? tile : winograd_tiles(kernel).back()};
}

std::vector<Misreading> Convolution::misreadings() const {
  return filter_misreadings(1);
}

}  // namespace layercheck
