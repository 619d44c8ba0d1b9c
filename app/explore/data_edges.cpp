#include <algorithm>
#include <cmath>

#include "app/config/operand_settings.hpp"
#include "app/explore/edges.hpp"

namespace layercheck::explore {
namespace {

bool is_quantization_free(const Operand& value) {
  return is_asymmetric8(value.desc.dtype) && value.quant_rule != QuantRule::fixed;
}

int32_t edge_zero_point(DType dtype, Dice& dice) {
  const auto lowest = static_cast<int32_t>(traits(dtype).lowest);
  return lowest + static_cast<int32_t>(dice.one_in(3) ? dice.roll(0, 255)
                                                      : dice.pick<int64_t>({0, 0, 1, 127, 128, 128, 129, 255}));
}

float edge_scale(Dice& dice) {
  if (dice.one_in(3)) return std::ldexp(1.0F, static_cast<int>(dice.roll(-10, 2)));
  return dice.pick<float>({1e-6F, 1e-5F, 1e-4F, 1e-3F, 1.0F / 255, 0.02F, 0.1F, 0.3F, 1, 3, 100, 1e3F});
}

QuantChoice edge_quantization(const Case& item, const Operand& value, Dice& dice) {
  QuantChoice choice;
  if (dice.one_in(2)) choice.scales = {edge_scale(dice)};
  choice.per_channel = may_have_channel_scales(item, value) && dice.one_in(2);
  choice.is_symmetric = dice.one_in(value.is_weights() ? 2 : 10);
  if (!choice.is_symmetric) choice.zero_point = edge_zero_point(value.desc.dtype, dice);
  return choice;
}

Fill float_edge(DType dtype, Dice& dice) {
  using enum FillKind;
  const auto held = [&](double value) { return std::clamp(value, traits(dtype).lowest, traits(dtype).highest); };
  const double sign = dice.one_in(2) ? -1 : 1;
  const double far = held(dice.pick<double>({5, 10, 20, 30, 50, 90, 200, 1e3, 1e4, 4e4, 1e6, 1e10, 1e20}));
  switch (dice.roll(0, 7)) {
    case 0:
      return {uniform, -far, far};
    case 1:
      return {uniform, sign * far - 1, sign * far + 1};
    case 2: {
      const double size = dice.pick<double>({1, 1, 0.01, 1e-4, 1e-7, 1e-20, 1e-40});
      return {uniform, dice.one_in(2) ? -size : 0, size};
    }
    case 3:
      return {constant, sign * dice.pick<double>({0, 0, 1, 0.1, 3, far, far, HUGE_VAL})};
    case 4:
      return {sprinkled,
              dice.one_in(5) ? NAN : sign * dice.pick<double>({0, far, HUGE_VAL, HUGE_VAL, traits(dtype).highest})};
    case 5:
      return sign < 0 ? Fill{uniform, -far, 0} : Fill{specials};
    default:
      return {dice.pick<FillKind>({specials, extremes, lowest, highest, all_values, full_range, ramp, masked, exact,
                                   wide_exact, wide_exact_swapped, far_negative})};
  }
}

Fill integer_edge(Dice& dice) {
  using enum FillKind;
  if (dice.one_in(4))
    return dice.pick<Fill>({{uniform, -3, 3}, {uniform, 0, 1}, {uniform, -2, -1}, {constant, 0}, {sprinkled, 100}});
  return {dice.pick<FillKind>({extremes, extremes, extremes, lowest, highest, all_values, specials})};
}

/// Up to 2^29 steps, which needs both factors' scales.
void vary_integer_bias(Sketch& sketch, const Operand& bias) {
  double step = 1;
  for (const Operand& factor : sketch.item().problem().inputs().first(2)) {
    const auto choice = sketch.item().quant.find(factor.name);
    if (choice == sketch.item().quant.end() || choice->second.scales.empty()) return;
    step *= choice->second.scales.front();
  }
  const auto reach =
      static_cast<float>(std::ldexp(step, static_cast<int>(sketch.dice().pick<int64_t>({0, 8, 16, 20, 25, 29}))));
  sketch.set_fill(bias.name, {FillKind::uniform, -reach, reach});
}

}  // namespace

void vary_quantization(Sketch& sketch) {
  Dice& dice = sketch.dice();
  const std::vector<Operand> values = sketch.item().graph.values;
  for (const Operand& value : values) {
    if (!is_fp8(value.desc.dtype) || dice.one_in(3)) continue;
    sketch.attempt([&](CaseDraft& draft) {
      draft.item().quant[value.name] = {.scales = {dice.pick<float>({0.01F, 0.125F, 0.3F, 3, edge_scale(dice)})},
                                        .zero_point = 0,
                                        .per_channel = may_have_channel_scales(sketch.item(), value) && dice.one_in(2)};
    });
  }
  if (std::ranges::none_of(values, is_quantization_free)) return;
  const auto set_all = [&](const std::function<std::optional<QuantChoice>(const Operand&)>& choice_for) {
    sketch.attempt([&](CaseDraft& draft) {
      for (const Operand& value : values) {
        if (!is_quantization_free(value)) continue;
        draft.item().quant.erase(value.name);
        if (const std::optional<QuantChoice> choice = choice_for(value)) draft.item().quant[value.name] = *choice;
      }
    });
  };

  const int64_t style = dice.roll(0, 7);
  const float scale = edge_scale(dice);
  const int32_t zero_point = edge_zero_point(DType::qasymm8, dice);
  if (style == 0)
    return set_all([&](const Operand& value) {
      return QuantChoice{{scale}, zero_point + static_cast<int32_t>(traits(value.desc.dtype).lowest)};
    });
  if (style == 1) return set_all([](const Operand& value) { return QuantChoice{{}, middle_of(value.desc.dtype)}; });
  // Powers of two give exact ties, and multipliers above 1.
  if (style == 2)
    return set_all([&](const Operand& value) {
      return QuantChoice{{dice.pick<float>({0.25F, 0.5F, 1, 2})}, middle_of(value.desc.dtype)};
    });
  set_all([](const Operand& /*value*/) { return std::nullopt; });
  for (const Operand& value : std::span(values).last(std::min<std::size_t>(values.size(), 8))) {
    if (is_quantization_free(value) && style > 3 && !dice.one_in(3))
      sketch.attempt(
          [&](CaseDraft& draft) { draft.item().quant[value.name] = edge_quantization(sketch.item(), value, dice); });
  }
}

void vary_data(Sketch& sketch) {
  Dice& dice = sketch.dice();
  if (dice.one_in(2)) return;
  const std::vector<Operand> values = sketch.item().graph.values;
  const bool are_alike = dice.one_in(4);
  const bool only_first = !are_alike && dice.one_in(2);
  std::optional<Fill> fill;
  for (const Operand& value : std::span(values).first(std::min<std::size_t>(values.size(), 8))) {
    if (value.role == Role::output || value.steers) continue;
    if (value.quant_rule == QuantRule::bias && !is_float(value.desc.dtype)) {
      vary_integer_bias(sketch, value);
    } else if (only_first ? !fill : are_alike || dice.one_in(2)) {
      const DType dtype = is_block_scaled(value.desc.dtype) ? DType::f16 : value.desc.dtype;
      if (!fill || !are_alike) fill = is_float(dtype) ? float_edge(dtype, dice) : integer_edge(dice);
      if (*fill != value.fill) sketch.set_fill(value.name, *fill);
    }
  }
}

}  // namespace layercheck::explore
