#include <algorithm>

#include "app/explore/edges.hpp"
#include "core/block_formats.hpp"

namespace layercheck::explore {
namespace {

/// Gaps between rows, axes in another order, every other element, or an input that repeats along an axis.
Shape view_strides(const Operand& operand, Dice& dice) {
  const TensorDesc& desc = operand.desc;
  Shape order = desc.memory_order();
  if (dice.one_in(4)) {
    for (int64_t i = desc.rank() - 1; i > 0; --i) std::swap(order[i], order[dice.roll(0, i)]);
  }
  const bool repeats = operand.role == Role::input && !operand.steers && dice.one_in(2);
  const int64_t repeated = !repeats ? -1 : dice.one_in(2) ? 0 : dice.roll(0, desc.rank() - 1);
  Shape strides(desc.rank());
  int64_t stride = dice.one_in(6) ? 2 : 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (*axis == repeated) continue;
    strides[*axis] = stride;
    stride *= std::max<int64_t>(desc.shape[*axis], 1);
    if (!repeats && dice.one_in(2)) stride += dice.roll(1, 9);
  }
  return strides;
}

DType other_format(DType dtype, Dice& dice) {
  if (is_float(dtype)) return dice.pick<DType>({DType::f32, DType::f32, DType::f16, DType::bf16});
  return dtype == DType::qasymm8 ? DType::qasymm8_signed : DType::qasymm8;
}

/// Calls `change(case, operand)` for one of the operands, or for about half of them.
template <class Change>
void change_operands(Sketch& sketch, Change change) {
  Dice& dice = sketch.dice();
  sketch.attempt([&](CaseDraft& draft) {
    const std::vector<Operand>& values = sketch.item().graph.values;
    const Operand* one = dice.one_in(2) ? &values[dice.roll(0, std::ssize(values) - 1)] : nullptr;
    for (const Operand& value : values) {
      const bool follows_input = value.overwrites.has_value();
      if (!follows_input && (one != nullptr ? &value == one : dice.one_in(2))) change(draft.item(), value);
    }
  });
}

}  // namespace

void vary_low_bit_formats(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const std::vector<Operand> values = sketch.item().graph.values;
  // The last that can be narrow mostly is, such as the weights. Others join it in its format or in their own.
  std::optional<DType> chosen;
  for (auto value = values.rbegin(); value != values.rend(); ++value) {
    const std::span<const DType> offered = value->other_formats;
    if (offered.empty()) continue;
    const bool can_follow = chosen && std::ranges::count(offered, *chosen) > 0;
    if (chosen ? !dice.one_in(can_follow ? 2 : 10) : dice.one_in(6)) continue;
    sketch.attempt([&](CaseDraft& draft) {
      DType format = offered[dice.roll(0, std::ssize(offered) - 1)];
      // The ten kinds of int4 would crowd out the others.
      if (is_int4(format)) format = offered[dice.roll(0, std::ssize(offered) - 1)];
      chosen = draft.item().formats[value->name] = can_follow && !dice.one_in(4) ? *chosen : format;
      draft.item().quant.erase(value->name);
    });
  }
}

void mix_formats(Sketch& sketch) {
  change_operands(sketch, [&](Case& item, const Operand& value) {
    if (!value.steers && (is_float(value.desc.dtype) || is_asymmetric8(value.desc.dtype)))
      item.formats[value.name] = other_format(value.desc.dtype, sketch.dice());
  });
}

void put_in_place_sometimes(Sketch& sketch, int one_in) {
  if (sketch.item().problem().layer->can_run_in_place() && sketch.dice().one_in(one_in))
    sketch.attempt([](CaseDraft& draft) { draft.item().in_place = true; });
}

void vary_storage(Sketch& sketch) {
  Dice& dice = sketch.dice();
  if (dice.one_in(3)) vary_low_bit_formats(sketch);
  sketch.attempt([&](CaseDraft& draft) { draft.item().layout = dice.one_in(2) ? Layout::nchw : Layout::nhwc; });
  if (dice.one_in(8)) sketch.attempt([&](CaseDraft& draft) { draft.item().tensor_padding = dice.sides(3); });
  if (dice.one_in(12)) mix_formats(sketch);
  put_in_place_sometimes(sketch, 6);
  if (dice.one_in(6)) {
    change_operands(sketch, [&](Case& item, const Operand& value) {
      item.offsets[value.name] = dice.pick<int64_t>({1, 1, 2, 3, 4, 7, 8, 17});
    });
  }
  if (dice.one_in(6)) {
    change_operands(sketch, [&](Case& item, const Operand& value) {
      if (value.role != Role::constant) item.strides[value.name] = view_strides(value, dice);
    });
  }
}

}  // namespace layercheck::explore
