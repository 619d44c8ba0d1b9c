#include "layers/transposed_convolution.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"
#include "layers/misreadings.hpp"

namespace layercheck {
namespace {

/// What a kernel sees that takes each group's weights to be a convolution's: outputs first.
void swap_channel_axes(Tensor& weights, int64_t groups) {
  const int64_t inputs = weights.shape()[0] / groups;
  const int64_t outputs = weights.shape()[1];
  const int64_t taps = weights.shape()[2] * weights.shape()[3];
  const Tensor given = weights;
  for (int64_t i = given.desc().elements(); i-- > 0;) {
    const int64_t channel = i / taps / outputs;
    const int64_t output = channel / inputs * outputs + i / taps % outputs;
    weights.set_raw(i, given.raw((output * inputs + channel % inputs) * taps + i % taps));
  }
}

}  // namespace

Pair TransposedConvolution::output_size() const {
  Pair size{};
  for (std::size_t side = 0; side < 2; ++side)
    size[side] = (shape[2 + side] - 1) * stride[side] + span(side) + output_pad[side] - pad[side] - pad[2 + side];
  return size;
}

const LayerInfo& TransposedConvolution::description() {
  static const LayerInfo info{"transposed_convolution", "2-D deconvolution: each pixel adds a window to the output",
                              float_and_8bit_types(),
                              "--shape 1x16x7x7 --out-channels 8 --kernel 3 --stride 2 --pad 1 --output-pad 1", make};
  return info;
}

std::vector<Field> TransposedConvolution::fields() {
  std::vector<Field> result = shared_fields();
  std::ranges::find(result, "pad", &Field::name)->help = "cut off the output: top, left, bottom, right";
  result.push_back(
      {"output_pad", &output_pad, "more output rows at the bottom, and columns on the right", 0, kLargestWindow});
  return result;
}

void TransposedConvolution::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_channels();
  for (std::size_t side = 0; side < 2; ++side) {
    if (output_pad[side] >= std::max(stride[side], dilation[side])) {
      throw FieldError("output_pad", "output_pad {} must be less than stride {} or dilation {}", to_string(output_pad),
                       to_string(stride), to_string(dilation));
    }
    if (output_size()[side] <= 0)
      throw FieldError("pad", "pad {} cuts off every {} of the output", to_string(pad), side == 0 ? "row" : "column");
  }
}

std::vector<Operand> TransposedConvolution::operands(DType dtype) const {
  const auto [height, width] = output_size();
  std::vector<Operand> result = weighted_sum_operands(shape, {out_channels, shape[1] / groups, kernel[0], kernel[1]},
                                                      bias, {shape[0], out_channels, height, width}, dtype);
  Operand& weights = result[1];
  weights.desc.shape = {shape[1], out_channels / groups, kernel[0], kernel[1]};
  weights.fill_role.summed_axis = 0;
  weights.fill_role.term_stride = element_count(std::span(weights.desc.shape).subspan(1));
  return result;
}

std::vector<FreeAxis> TransposedConvolution::free_axes() {
  std::vector<FreeAxis> axes{{{&shape[0]}, 0}};
  if (groups == 1) {
    axes.push_back({{&out_channels}, 1, {{"src", FreeAxis::kWhole}, {"weights", 1}, {"bias", 0}}});
  } else {
    axes.push_back({{&groups, &shape[1], &out_channels}, 1, {{"weights", 0}, {"bias", 0}}});
  }
  return axes;
}

void TransposedConvolution::draw(Dice& dice, DType /*dtype*/) {
  out_channels = dice.extent(20, 150);
  shape = {dice.roll(1, 3), dice.extent(20, 140), dice.extent(7, 30), dice.extent(7, 90)};
  draw_groups(dice);
  kernel = {dice.roll(1, 4), dice.roll(1, 5)};
  if (!dice.one_in(4)) stride = dice.one_in(4) ? kernel : Pair{dice.roll(1, 3), dice.roll(1, 4)};
  if (dice.one_in(3)) dilation = {dice.roll(1, 4), dice.roll(1, 4)};
  for (std::size_t side = 0; side < 2; ++side) {
    if (dice.one_in(2)) output_pad[side] = dice.roll(0, std::max(stride[side], dilation[side]) - 1);
    if (dice.one_in(3)) continue;
    // Some pads are longer than a window, and so cut off whole pixels of the input.
    const int64_t most = std::min(span(side) + 1, (output_size()[side] - 1) / 2);
    pad[side] = dice.roll(0, most);
    pad[2 + side] = dice.roll(0, most);
  }
  bias = !dice.one_in(4);
  activation = dice.fused_activation();
}

double TransposedConvolution::flops() const {
  const int64_t group_outputs = out_channels / groups;
  return 2.0 * static_cast<double>(element_count(shape)) * static_cast<double>(group_outputs * kernel[0] * kernel[1]);
}

double TransposedConvolution::reference_work() const {
  // It goes by outputs, and a dilated kernel makes many of them from few pixels.
  double work = flops();
  for (std::size_t side = 0; side < 2; ++side)
    work *= static_cast<double>(output_size()[side]) / static_cast<double>(shape[2 + side] * stride[side]);
  return work;
}

std::vector<Misreading> TransposedConvolution::misreadings() const {
  return {{"with the filters flipped", 1, flip_filters},
          {"with the two channel axes of the weights swapped, as in a convolution", 1,
           [groups = groups](Tensor& weights) { swap_channel_axes(weights, groups); }},
          {"with the weights taken as a convolution's and flipped", 1,
           [groups = groups](Tensor& weights) {
             swap_channel_axes(weights, groups);
             flip_filters(weights);
           }},
          read_in_order(1, "with the weights read as OHWI", {1, 2, 3, 0}),
          read_in_order(1, "with the weights read as HWOI", {2, 3, 1, 0})};
}

}  // namespace layercheck
