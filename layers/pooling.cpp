#include "layers/pooling.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

/// An output along that side whose window holds no pixel, or -1.
int64_t find_empty_window(const Pooling& layer, std::size_t side) {
  const int64_t last = layer.output_size()[side] - 1;
  // A window that starts in the image holds that pixel.
  for (int64_t output = 0; output < last && output * layer.stride[side] < layer.pad[side]; ++output) {
    if (layer.taps(side, output).inside == 0) return output;
  }
  return layer.taps(side, last).inside == 0 ? last : -1;
}

/// About one pixel in a window is positive. Over a third of the maxima are then negative, and lose to padding that is
/// taken as zero.
Operand mostly_negative_input(const Shape& shape, DType dtype, int64_t depth) {
  constexpr double kWidestReach = 4096;     // Well within f16.
  constexpr int64_t kDeepestUniform = 512;  // Deeper windows would all hold the highest 8-bit number.
  const double reach = std::min(static_cast<double>(depth), kWidestReach);
  Operand src = input_operand("src", shape, dtype, {FillKind::uniform, -reach, reach / static_cast<double>(depth)});
  if (is_float(dtype)) return src;
  src.desc.quant.zero_point =
      static_cast<int32_t>(traits(dtype).highest) - static_cast<int32_t>(std::clamp<int64_t>(256 / (depth + 1), 1, 99));
  if (depth > kDeepestUniform) src.fill = {FillKind::normal, -4, 1};
  return src;
}

}  // namespace

Pair Pooling::output_size() const {
  Pair size{};
  for (std::size_t side = 0; side < 2; ++side) {
    const int64_t image_end = pad[side] + shape[2 + side];
    const int64_t room = image_end + pad[2 + side] - span(side) + (ceil_mode ? stride[side] - 1 : 0);
    size[side] = room < 0 ? 0 : room / stride[side] + 1;
    if (ceil_mode && (size[side] - 1) * stride[side] >= image_end) --size[side];
  }
  return size;
}

Pooling::Taps Pooling::taps(std::size_t side, int64_t output) const {
  const int64_t start = output * stride[side] - pad[side];
  const auto taps_before = [&](int64_t position) {
    if (position <= start) return int64_t{0};
    return position >= start + span(side) ? kernel[side] : ceil_div(position - start, dilation[side]);
  };
  const int64_t skipped = taps_before(0);
  const int64_t inside = taps_before(shape[2 + side]) - skipped;
  return {start + skipped * dilation[side], inside, count_pad ? taps_before(shape[2 + side] + pad[2 + side]) : inside};
}

int64_t Pooling::depth() const {
  return std::min(kernel[0], ceil_div(shape[2], dilation[0])) * std::min(kernel[1], ceil_div(shape[3], dilation[1]));
}

const LayerInfo& Pooling::description() {
  static const LayerInfo info{"pooling", "the maximum or mean of 2-D windows", float_and_8bit_types(),
                              "--shape 1x16x14x14 --op max --kernel 3 --stride 2 --pad 1", make};
  return info;
}

std::vector<Field> Pooling::fields() {
  Field pads = pad_field(pad);
  pads.help = "room around the image: top, left, bottom, right";
  return {shape_field(shape, "input: N, C, H, W"),
          required({"op", enum_member(op, "op", {"max", "average"}), "what becomes of a window's pixels"}),
          required({"kernel", &kernel, "window height and width", 1, kLargestWindow}),
          {"stride", &stride, "step between windows", 1, kLargestWindow},
          pads,
          {"dilation", &dilation, "step between a window's taps", 1, kLargestWindow},
          {"ceil_mode", &ceil_mode, "keep a last window that overhangs the padded image"},
          {"count_pad", &count_pad, "an average counts the pads as zeros"}};
}

void Pooling::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_image_shape(shape);
  const auto [height, width] = output_size();
  if (height == 0 || width == 0) {
    throw FieldError("kernel", "kernel {} with dilation {} does not fit the {}x{} image with pad {}", to_string(kernel),
                     to_string(dilation), shape[2], shape[3], to_string(pad));
  }
  for (std::size_t side = 0; side < 2; ++side) {
    const int64_t empty = find_empty_window(*this, side);
    if (empty < 0) continue;
    throw FieldError("pad",
                     "with pad {}, kernel {} and dilation {}, the windows of output {} {} hold no pixel of the {}x{} "
                     "image",
                     to_string(pad), to_string(kernel), to_string(dilation), side == 0 ? "row" : "column", empty,
                     shape[2], shape[3]);
  }
}

std::vector<Operand> Pooling::operands(DType dtype) const {
  const auto [height, width] = output_size();
  const Shape pooled{shape[0], shape[1], height, width};
  if (op == PoolingOp::average) return {input_operand("src", shape, dtype), output_operand(pooled, dtype)};
  return {mostly_negative_input(shape, dtype, depth()), output_operand(pooled, dtype, QuantRule::as_input)};
}

double Pooling::reference_work() const {
  constexpr double kPerPixel = 100;
  const int64_t window = std::min(kernel[0], shape[2]) * std::min(kernel[1], shape[3]);
  return kPerPixel * static_cast<double>(window) * static_cast<double>(operands(DType::f32).back().desc.elements());
}

std::vector<FreeAxis> Pooling::free_axes() {
  std::vector<FreeAxis> axes = axes_outside(shape, 2, 4);
  for (const int64_t side : {0, 1})
    axes.push_back({{&shape[2 + side]}, 2 + side, {}, {{&pad[side], &pad[2 + side], stride[side], span(side)}}});
  return axes;
}

void Pooling::draw(Dice& dice, DType /*dtype*/) {
  op = dice.pick<PoolingOp>({PoolingOp::max, PoolingOp::average});
  if (dice.one_in(5)) {
    shape = dice.image({1, 1});
    kernel = {shape[2], shape[3]};
    return;
  }
  kernel = {dice.roll(1, 4), dice.one_in(5) ? dice.roll(5, 40) : dice.roll(1, 4)};
  if (!dice.one_in(3)) stride = {dice.roll(1, 3), dice.one_in(4) ? kernel[1] : dice.roll(1, 3)};
  if (dice.one_in(4)) dilation = {dice.roll(1, 4), dice.roll(1, 4)};
  // With pads shorter than a window and an image as long as one, no window is empty.
  shape = dice.image({span(0), span(1)});
  if (!dice.one_in(3)) {
    for (std::size_t i = 0; i < pad.size(); ++i) pad[i] = dice.roll(0, span(i % 2) - 1);
  }
  ceil_mode = dice.one_in(2);
  count_pad = dice.one_in(2);
}

}  // namespace layercheck
