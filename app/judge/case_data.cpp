#include "app/judge/case_data.hpp"

#include <algorithm>
#include <cmath>

#include "app/config/input_files.hpp"
#include "datasets/random.hpp"
#include "layers/roi_boxes.hpp"

namespace layercheck {
namespace {

Quantization covering_values(DType dtype, std::span<const double> values) {
  double lowest = 0;
  double highest = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return quantization_covering(dtype, lowest, highest);
}

void apply_choice(const DataDraw& draw, const std::string& name, TensorDesc& desc) {
  const auto found = draw.item.quant.find(name);
  if (found == draw.item.quant.end()) return;
  const QuantChoice& choice = found->second;
  if (!choice.scales.empty()) desc.quant.scales = choice.scales;
  desc.quant.zero_point = choice.zero_point.value_or(desc.quant.zero_point);
  if (!choice.per_channel) return;
  const RandomStream random(draw.item.seed, name + ".scale");
  const double typical = desc.quant.scale();
  desc.quant.scales.clear();
  for (int64_t channel = 0; channel < desc.shape[0]; ++channel) {
    desc.quant.scales.push_back(static_cast<float>(typical * random.uniform(channel, 0.5, 1.5)));
  }
}

/// `real_values` are those of a fill that is about to be quantized; empty for raw data.
void settle_input(const DataDraw& draw, Problem& problem, Operand& operand, std::span<const double> real_values) {
  if (is_float(operand.desc.dtype) || operand.quant_rule == QuantRule::fixed) return;
  Quantization& quant = operand.desc.quant;
  if (operand.quant_rule == QuantRule::bias) {
    quant.scales = problem.input(1).quant.scales;
    for (float& scale : quant.scales) scale *= problem.input(0).quant.scale();
    return;
  }
  if (!real_values.empty()) quant = covering_values(operand.desc.dtype, real_values);
  apply_choice(draw, draw.prefix + operand.name, operand.desc);
}

void quantize_in_place(std::span<double> values, const Quantization& quant) {
  const std::size_t per_scale = values.size() / quant.scales.size();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::nearbyint(values[i] / quant.scales[i / per_scale]) + quant.zero_point;
}

}  // namespace

Tensor DataDraw::input(Problem& problem, std::size_t index) const {
  Operand& operand = problem.inputs[index];
  const InputSource source = item.source_of(operand, prefix);
  const uint64_t seed = item.seed + static_cast<uint64_t>(round) * 0x9e3779b97f4a7c15;
  const bool is_boxes = operand.fill.kind == FillKind::boxes;
  const auto* fill = std::get_if<Fill>(&source);
  const bool is_real = fill != nullptr && !is_boxes && !gives_raw_values(*fill, operand.desc.dtype);

  std::vector<double> values;
  if (fill != nullptr) {
    values = is_boxes ? generate_boxes(problem.as<RoiAlign>(), operand.desc, seed)
                      : generate_fill(*fill, operand.desc, operand.role, seed, prefix + operand.name);
  } else {
    const auto* file = std::get_if<InputFile>(&source);
    values = file != nullptr
                 ? load_operand_values(item.problem,
                                       item.problem.inputs[item.problem.find_input(prefix + operand.name)], file->path)
                 : std::get<std::vector<double>>(source);
  }
  const bool repeats_itself = fill == nullptr || fill->kind == FillKind::ramp || fill->kind == FillKind::all_values;
  if (repeats_itself && (round > 0 || std::ssize(values) != operand.desc.elements())) {
    // Whole boxes move together. A chain's other batch sizes take as much as they need, going round.
    const std::vector<double> given = std::exchange(values, std::vector<double>(operand.desc.elements()));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = given[(i + round * (is_boxes ? 5 : 1)) % given.size()];
  }
  if (round == 0) settle_input(*this, problem, operand, is_real ? std::span(values) : std::span<double>());
  if (is_real) quantize_in_place(values, operand.desc.quant);
  return Tensor::from_raw(operand.desc, values);
}

void DataDraw::settle_output(Problem& problem, std::span<const double> values) const {
  Operand& output = problem.output;
  if (round > 0 || is_float(output.desc.dtype)) return;
  if (output.quant_rule == QuantRule::calibrated) output.desc.quant = covering_values(output.desc.dtype, values);
  if (output.quant_rule == QuantRule::as_input) output.desc.quant = problem.input(0).quant;
  apply_choice(*this, prefix + output.name, output.desc);
}

bool DataDraw::gives_random_signs(const Problem& problem, std::size_t foreign_inputs) const {
  // One side is enough, whatever the other holds.
  return std::any_of(problem.inputs.begin() + static_cast<int64_t>(foreign_inputs), problem.inputs.end(),
                     [&](const Operand& operand) {
                       const InputSource source = item.source_of(operand, prefix);
                       const auto* fill = std::get_if<Fill>(&source);
                       return operand.role.factor != 0 && fill != nullptr && has_random_signs(*fill);
                     });
}

Problem with_quantization_of(Problem problem, const Problem& settled) {
  for (std::size_t i = 0; i < problem.inputs.size(); ++i) problem.inputs[i].desc.quant = settled.input(i).quant;
  problem.output.desc.quant = settled.output.desc.quant;
  return problem;
}

std::map<std::string, Quantization> chosen_quantization(const Problem& problem) {
  std::map<std::string, Quantization> result;
  const auto note = [&](const Operand& operand) {
    const bool is_free = operand.quant_rule != QuantRule::fixed && operand.quant_rule != QuantRule::bias;
    if (is_free && !is_float(operand.desc.dtype)) result[operand.name] = operand.desc.quant;
  };
  std::for_each(problem.inputs.begin(), problem.inputs.end(), note);
  note(problem.output);
  return result;
}

}  // namespace layercheck
