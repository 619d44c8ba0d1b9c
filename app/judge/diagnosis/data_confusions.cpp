#include <bit>

#include "app/judge/diagnosis/confusions.hpp"
#include "layers/misreadings.hpp"
#include "reference/altered_inputs.hpp"

namespace layercheck {
namespace {

void add_layouts(const Problem& problem, Layout layout, std::vector<Confusion>& confusions) {
  const Layout other = layout == Layout::nchw ? Layout::nhwc : Layout::nchw;
  const auto order_of = [](Layout each) { return TensorDesc{{1, 1, 1, 1}, DType::f32, each}.memory_order(); };
  const auto add = [&](const char* operands, bool inputs, bool output) {
    confusions.push_back({fmt::format("with {} as {}", operands, other == Layout::nhwc ? "NHWC" : "NCHW"),
                          [inputs, output, real = order_of(layout), assumed = order_of(other)](Reading& reading) {
                            for (std::size_t i = 0; inputs && i < reading.inputs.size(); ++i) {
                              if (reading.problem.operands[i].is_image())
                                reinterpret_order(reading.inputs[i], real, assumed);
                            }
                            for (std::size_t i = 0; output && i < reading.outputs.size(); ++i) {
                              if (reading.problem.outputs()[i].is_image())
                                reinterpret_order(reading.outputs[i], real, assumed);
                            }
                          }});
  };
  if (problem.outputs()[0].is_image()) add("dst written", false, true);
  if (problem.operands[0].is_image()) add("the input read", true, false);
  if (problem.outputs()[0].is_image() && problem.operands[0].is_image()) add("the input and dst", true, true);
}

void add_misreadings(const Problem& problem, std::vector<Confusion>& confusions) {
  for (const Misreading& misreading : problem.layer->misreadings())
    confusions.push_back(
        {misreading.phrase, [misreading](Reading& reading) { misreading.apply(reading.inputs[misreading.input]); }});
}

/// Neighbouring arguments of one shape.
void add_swapped_inputs(const Problem& problem, std::vector<Confusion>& confusions) {
  constexpr std::size_t kMostTried = 6;
  for (std::size_t i = 0; i + 1 < std::min(problem.input_count(), kMostTried); ++i) {
    const Operand& one = problem.operands[i];
    const Operand& other = problem.operands[i + 1];
    if (one.desc.shape != other.desc.shape || one.role != other.role || one.steers || other.steers ||
        one.desc.dtype != other.desc.dtype)
      continue;
    confusions.push_back({fmt::format("with {} and {} swapped", one.name, other.name), [i](Reading& reading) {
                            std::swap(reading.inputs[i], reading.inputs[i + 1]);
                            std::swap(reading.problem.operands[i].desc, reading.problem.operands[i + 1].desc);
                          }});
  }
}

void add_dropped_tails(const Problem& problem, std::string_view noun, std::vector<Confusion>& confusions) {
  if (problem.operands[0].fill_role.factor == 0) return;
  const AxisSplit sums = split_at(problem.input(1).shape, problem.operands[1].fill_role.summed_axis);

  Shape counts{1};
  for (int64_t block = 4; block <= 64; block *= 2) {
    if (sums.length % block > counts.back()) counts.push_back(sums.length % block);
  }
  for (const int64_t count : counts) {
    if (count >= sums.length) continue;
    confusions.push_back({fmt::format("without the tail of each sum: the last {} of {} {}s", count, sums.length, noun),
                          [sums, count](Reading& reading) {
                            Tensor& factor = reading.inputs[1];
                            for (int64_t i = factor.desc().elements(); i-- > 0;) {
                              if (i / sums.inner % sums.length >= sums.length - count)
                                factor.set_raw(i, factor.desc().quant.zero_point);
                            }
                          }});
  }
}

/// `rounding` is added to the bits before the low 13 are cleared.
double to_tf32(double value, uint32_t rounding) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(static_cast<float>(value)) + rounding) >> 13 << 13);
}

void add_narrow_inputs(const Problem& problem, std::vector<Confusion>& confusions) {
  if (!is_float(problem.dtype) || problem.dtype == DType::bf16 || problem.operands[0].fill_role.factor == 0) return;
  if (reference::has_narrower_second_input(problem)) return;  // That has a declaration.
  const auto add = [&](const std::string& how, double (*narrow)(double)) {
    confusions.push_back({"with the inputs " + how, [narrow](Reading& reading) {
                            for (Tensor& factor : std::span(reading.inputs).first(2)) {
                              for (int64_t i = factor.desc().elements(); i-- > 0;)
                                factor.set_raw(i, narrow(factor.raw(i)));
                            }
                          }});
  };
  add("rounded to bf16", [](double value) { return round_to(DType::bf16, value); });
  if (problem.dtype == DType::f16) return;
  add("rounded to TF32", [](double value) { return to_tf32(value, 1 << 12); });
  add("truncated to TF32", [](double value) { return to_tf32(value, 0); });
  add("rounded to f16", [](double value) { return round_to(DType::f16, value); });
}

void add_quantizations(const Problem& problem, std::vector<Confusion>& confusions) {
  for (std::size_t index = 0; index < problem.input_count(); ++index) {
    const Operand& operand = problem.operands[index];
    const Quantization& quant = operand.desc.quant;
    const auto add = [&](const std::string& phrase, const Quantization& assumed) {
      if (assumed == quant) return;
      confusions.push_back({phrase, [index, assumed](Reading& reading) {
                              reading.problem.operands[index].desc.quant = assumed;
                              reading.inputs[index].set_quantization(assumed);
                            }});
    };
    if (operand.quant_rule != QuantRule::preset) continue;
    add(fmt::format("with the zero point of {} taken as 0", operand.name), {quant.scales, 0});
    add(fmt::format("with the first scale of {} for every channel", operand.name), {{quant.scale()}, quant.zero_point});
    if (is_fp8(operand.desc.dtype)) add(fmt::format("without the scale of {}", operand.name), {});
    if (problem.outputs()[0].quant_rule == QuantRule::as_input)
      add(fmt::format("with {} copied, not requantized", operand.name), problem.output().quant);
  }
  if (problem.output().quant.scales.size() > 1) {
    confusions.push_back({"with the first scale of dst for every channel",
                          [](Reading& reading) { reading.problem.outputs()[0].desc.quant.scales.resize(1); }});
  }
  if (problem.output().quant.zero_point == 0) return;
  confusions.push_back({"with the zero point of dst taken as 0",
                        [](Reading& reading) { reading.problem.outputs()[0].desc.quant.zero_point = 0; }});
}

}  // namespace

std::vector<Confusion> data_confusions(const Problem& problem, Layout layout, std::string_view summed_noun) {
  std::vector<Confusion> confusions;
  add_dropped_tails(problem, summed_noun, confusions);
  add_misreadings(problem, confusions);
  add_swapped_inputs(problem, confusions);
  add_layouts(problem, layout, confusions);
  add_quantizations(problem, confusions);
  add_narrow_inputs(problem, confusions);

  return confusions;
}

}  // namespace layercheck
