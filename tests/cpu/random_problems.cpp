#include "tests/cpu/random_problems.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "layers/building_blocks.hpp"
#include "layers/copying.hpp"
#include "layers/dice.hpp"
#include "layers/roi_align.hpp"

namespace layercheck::cpu_test {
namespace {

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

std::vector<double> stored_fill(const Problem& problem, const Operand& operand, const Fill& fill, uint64_t seed) {
  if (operand.steers) return problem.layer->generate(operand, seed);
  const TensorDesc& desc = operand.desc;
  const std::function<double(int64_t)> own = problem.layer->own_fill(operand, fill, seed);
  if (!own)
    return generate_fill(fill.kind == FillKind::own ? Fill{FillKind::full_range} : fill, desc, operand.fill_role, seed,
                         operand.name);
  std::vector<double> values(desc.elements());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = own(i) / desc.quant.scale() + desc.quant.zero_point;
  return values;
}

void vary_weighted_sum_quantization(Problem& problem, Dice& dice) {
  Quantization& src = problem.operands[0].desc.quant;
  Quantization& weights = problem.operands[1].desc.quant;
  const DTypeTraits& type = traits(problem.dtype);
  for (Quantization* quant : {&src, &weights}) {
    if (dice.one_in(3)) quant->zero_point = static_cast<int32_t>(dice.pick<double>({type.lowest, 0, type.highest}));
  }
  if (takes_channel_scales(*problem.layer, problem.operands[1]))
    weights.scales.resize(channel_count(problem, problem.operands[1]), weights.scale());
  for (float& scale : weights.scales) scale *= static_cast<float>(dice.roll(5, 15)) / 10;
  if (problem.input_count() < 3) return;
  problem.operands[2].desc.quant.scales = weights.scales;
  for (float& scale : problem.operands[2].desc.quant.scales) scale *= src.scale();
}

}  // namespace

Setting random_setting(const LayerInfo& info, uint64_t seed) {
  Dice dice(seed, info.name);
  Setting setting{info.make(), dice.one_in(3) ? DType::f32 : dice.pick(info.dtypes),
                  dice.one_in(2) ? Layout::nchw : Layout::nhwc, dice.one_in(3) ? dice.sides(3) : Sides{}};
  setting.layer->draw(dice, setting.dtype);
  setting.layer->resolve(setting.dtype, seed);
  return setting;
}

Setting sometimes_mixed(const Setting& setting, Backend& backend, uint64_t seed) {
  Dice dice(seed, "formats");
  if (!dice.one_in(3)) return setting;
  Setting mixed = setting;
  for (const Operand& operand : setting.layer->operands(setting.dtype)) {
    if (is_float(operand.desc.dtype) && !operand.steers) mixed.formats[operand.name] = dice.pick(float_types());
  }
  return backend.unsupported_reason(mixed.problem()).empty() ? mixed : setting;
}

std::vector<Tensor> random_inputs(Problem& problem, uint64_t seed) {
  Dice dice(seed, "inputs");
  if (!is_float(problem.dtype) && problem.find("weights") >= 0) vary_weighted_sum_quantization(problem, dice);
  if (problem.outputs()[0].quant_rule == QuantRule::as_input) problem.outputs()[0].desc.quant = problem.input().quant;
  std::vector<Tensor> inputs;
  for (const Operand& operand : problem.inputs()) {
    const TensorDesc desc = operand.desc.logical();
    const Fill fill = desc.dtype == DType::s32 ? Fill{FillKind::uniform, -20000, 20000} : operand.fill;
    inputs.push_back(fill.kind == FillKind::boxes ? random_boxes(problem.as<RoiAlign>(), desc, dice)
                                                  : Tensor::from_raw(desc, stored_fill(problem, operand, fill, seed)));
  }
  return inputs;
}

void calibrate_output(Problem& problem, const std::vector<double>& values) {
  if (!is_float(problem.dtype) && problem.outputs()[0].quant_rule == QuantRule::calibrated) {
    const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
    problem.outputs()[0].desc.quant = quantization_covering(problem.dtype, *lowest, 0.9 * *highest);
  }
}

uint64_t first_seed() {
  return static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)) * 1000;
}

std::string describe(const Setting& setting) {
  const Problem problem = setting.problem();
  std::string text = fmt::format("{} {} {} padding {}", setting.layer->name(), to_string(setting.dtype),
                                 layout_names()[static_cast<int>(setting.layout)], to_string(setting.padding));
  for (const Operand& operand : problem.inputs())
    text += fmt::format(" {} {}", operand.name, to_string(operand.desc.shape));
  for (const auto& [name, format] : setting.formats) text += fmt::format(" {}={}", name, to_string(format));
  return text + " dst " + to_string(problem.output().shape);
}

}  // namespace layercheck::cpu_test
