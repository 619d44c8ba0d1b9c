#include "layers/pad.hpp"

#include <algorithm>
#include <cmath>

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

Pair Pad::pads_of(int64_t axis) const {
  const int64_t count = std::ssize(pads) / 2;
  const int64_t place = place_in_list(axes, count, shape, axis);
  return place < 0 ? Pair{} : Pair{pads[place], pads[count + place]};
}

Pad::Kept Pad::kept(int64_t axis) const {
  const auto [before, after] = pads_of(axis);
  const int64_t count = shape[axis] + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
  return count <= 0 ? Kept{} : Kept{std::max<int64_t>(-before, 0), count, std::max<int64_t>(before, 0)};
}

std::array<std::byte, 4> Pad::stored_constant(const TensorDesc& dst) const {
  const double steps = std::nearbyint(double{constant_value} / dst.quant.scale());
  std::array<std::byte, 4> bytes{};
  store_raw(dst.dtype, bytes.data(), is_float(dst.dtype) ? constant_value : steps + dst.quant.zero_point);
  return bytes;
}

const LayerInfo& Pad::description() {
  static const LayerInfo info{"pad", "adds borders to a tensor, or crops it", float_and_8bit_types(),
                              "--shape 2x3x9x11 --pads 0x0x1x2x0x0x3x1 --mode reflect", make};
  return info;
}

std::vector<Field> Pad::fields() {
  return {shape_field(shape),
          required({"pads", &pads, "the border before each axis, then that after each; negative ones crop", -INT32_MAX,
                    INT32_MAX}),
          {"mode", enum_member(mode, "mode", {"constant", "reflect", "edge", "wrap"}), "what the borders hold"},
          often_taken_as(
              {0}, {"constant_value", &constant_value, "the real value of a constant border", -HUGE_VAL, HUGE_VAL}),
          listed_axes_field(axes, "the axes to pad (all if not set)")};
}

void Pad::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  const int64_t count = std::ssize(axes.empty() ? shape : axes);
  if (std::ssize(pads) != 2 * count) {
    throw FieldError("pads", "pads needs {} numbers, not {}: one before each of the {} axes, then one after each",
                     2 * count, pads.size(), count);
  }
  check_listed_axes(axes, count, shape);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const auto [before, after] = pads_of(axis);
    const int64_t length = before + shape[axis] + after;
    if (length < 0)
      throw FieldError("pads", "pads {} and {} crop more than the {} indices of axis {}", before, after, shape[axis],
                       axis);
    if (length > 0 && mode != PadMode::constant && kept(axis).count == 0)
      throw FieldError("pads", "pads {} and {} leave nothing of axis {} for the border to repeat", before, after, axis);
  }
}

std::vector<Operand> Pad::operands(DType dtype) const {
  Shape padded = shape;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) padded[axis] += pads_of(axis)[0] + pads_of(axis)[1];
  return {copied_input(shape, dtype), output_operand(padded, dtype, QuantRule::as_input)};
}

std::vector<FreeAxis> Pad::free_axes() {
  const int64_t count = std::ssize(pads) / 2;
  std::vector<FreeAxis> free;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (pads_of(axis) == Pair{}) {
      free.push_back({{&shape[axis]}, axis});
    } else if (mode == PadMode::constant && shape[axis] > 0) {
      const int64_t place = place_in_list(axes, count, shape, axis);
      free.push_back({{&shape[axis]}, axis, {}, {{&pads[place], &pads[count + place], 1, 1}}});
    }
  }
  return free;
}

void Pad::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  mode = dice.pick<PadMode>({PadMode::constant, PadMode::constant, PadMode::reflect, PadMode::edge, PadMode::wrap});
  if (mode == PadMode::constant) constant_value = dice.pick<float>({0, 0, 0.3F, -1, 1e4F, -INFINITY});
  const int64_t rank = std::ssize(shape);
  const int64_t count = dice.one_in(3) ? dice.roll(1, rank) : rank;
  if (count < rank) axes = draw_listed_axes(dice, count, rank);
  pads.resize(2 * count);
  for (int64_t i = 0, padded = 0; i < count; ++i) {
    // Up to three axes, and most often the last ones.
    const int64_t place = count - 1 - i;
    if (padded == 3 || (i > 0 && dice.one_in(2))) continue;
    const int64_t length = shape[axes.empty() ? place : positive_axis(axes[place], shape)];
    for (int64_t* border : {&pads[place], &pads[count + place]}) {
      *border = dice.one_in(6)                  ? -std::min((length - 1) / 2, dice.roll(1, 3))
                : padded == 0 && dice.one_in(6) ? dice.roll(4, 40)
                                                : dice.roll(0, 3);
    }
    ++padded;
  }
}

}  // namespace layercheck
