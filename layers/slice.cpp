#include "layers/slice.hpp"

#include <algorithm>

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

Slice::Span Slice::span(int64_t axis) const {
  const int64_t length = shape[axis];
  const int64_t place = place_in_list(axes, std::ssize(starts), shape, axis);
  if (place < 0 || length == 0) return {0, 1, length};
  const int64_t step = steps.empty() ? 1 : steps[place];
  const int64_t backward = step < 0 ? 1 : 0;
  const auto clamped = [&](int64_t index, int64_t lowest) {
    return std::clamp(index < 0 ? index + length : index, lowest, length - backward);
  };
  const int64_t first = clamped(starts[place], 0);
  const int64_t distance = clamped(ends[place], -backward) - first;
  if (distance == 0 || (distance < 0) != (step < 0)) return {0, 1, 0};
  const int64_t count = (step < 0 ? distance + 1 : distance - 1) / step + 1;
  // A step that is never taken may be large enough to overflow a stride.
  return {first, count == 1 ? 1 : step, count};
}

const LayerInfo& Slice::description() {
  static const LayerInfo info{"slice", "a strided part of a tensor", float_and_8bit_types(),
                              "--shape 4x9x20 --starts 1x-1 --ends 7x0 --axes 1x2 --steps 1x-2", make};
  return info;
}

std::vector<Field> Slice::fields() {
  constexpr double kAnyInteger = 0x1p63;  // Exporters write the ends of int64 for "all the way".
  return {shape_field(shape),
          required({"starts", &starts, "the first index along each axis; negative ones count from the end",
                    -kAnyInteger, kAnyInteger}),
          required({"ends", &ends, "the index before which each axis stops; clamped", -kAnyInteger, kAnyInteger}),
          listed_axes_field(axes, "the axes to cut (the first ones if not set)"),
          {"steps", &steps, "the step along each axis (1 if not set); may be negative", -kAnyInteger, kAnyInteger}};
}

void Slice::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  for (const auto& [name, list] : {std::pair{"ends", &ends}, std::pair{"steps", &steps}}) {
    if (!list->empty() && list->size() != starts.size())
      throw FieldError(name, "{} has {} numbers, but starts has {}", name, list->size(), starts.size());
  }
  if (std::ranges::count(steps, 0) > 0) throw FieldError("steps", "a step cannot be 0");
  check_listed_axes(axes, std::ssize(starts), shape);
}

std::vector<Operand> Slice::operands(DType dtype) const {
  Shape part;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) part.push_back(span(axis).count);
  return {copied_input(shape, dtype), output_operand(part, dtype, QuantRule::as_input)};
}

std::vector<FreeAxis> Slice::free_axes() {
  std::vector<FreeAxis> free = axes_outside(shape);
  std::erase_if(free,
                [&](const FreeAxis& each) { return place_in_list(axes, std::ssize(starts), shape, each.axis) >= 0; });
  return free;
}

void Slice::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  const int64_t rank = std::ssize(shape);
  const int64_t count = dice.one_in(2) ? 1 : dice.roll(1, rank);
  if (!dice.one_in(4)) axes = draw_listed_axes(dice, count, rank);
  const bool has_steps = !dice.one_in(3);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = shape[axes.empty() ? i : positive_axis(axes[i], shape)];
    const int64_t step = has_steps ? dice.pick<int64_t>({1, 1, 2, 2, 3, 7, -1, -1, -2, -5}) : 1;
    // Most bounds lie near the ends, so that something is left when the shape changes.
    const auto margin = [&] {
      return std::min((length - 1) / 2, dice.one_in(6) ? dice.roll(0, length) : dice.roll(0, 1));
    };
    const int64_t low = margin();
    const int64_t high = margin();
    if (step > 0) {
      starts.push_back(dice.one_in(6) ? dice.pick<int64_t>({low - length, -length - 3, INT64_MIN}) : low);
      ends.push_back(high > 0 ? -high : dice.pick<int64_t>({length, length + 5, INT32_MAX, INT64_MAX}));
    } else {
      starts.push_back(dice.one_in(6) ? dice.pick<int64_t>({length - 1 - high, length + 5, INT64_MAX}) : -1 - high);
      ends.push_back(low > 0 ? low - 1 : dice.pick<int64_t>({-length - 1, INT32_MIN, INT64_MIN}));
    }
    if (has_steps) steps.push_back(step);
  }
}

}  // namespace layercheck
