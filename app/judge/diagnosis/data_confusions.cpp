#include <bit>

#include "app/judge/diagnosis/confusions.hpp"
#include "layers/gemm.hpp"

namespace layercheck {
namespace {

/// Where each element lies in memory if the axes lie there in `order`.
Shape positions_in_order(const Shape& shape, const Shape& order) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) strides[*axis] = stride;
  Shape positions{0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Shape longer;
    for (const int64_t start : positions) {
      for (int64_t index = 0; index < shape[axis]; ++index) longer.push_back(start + index * strides[axis]);
    }
    positions = std::move(longer);
  }
  return positions;
}

/// What a kernel sees that takes memory in the order `real` to be in the order `assumed`.
void reinterpret_order(Tensor& tensor, const Shape& real, const Shape& assumed) {
  const Shape written = positions_in_order(tensor.shape(), real);
  const Shape read = positions_in_order(tensor.shape(), assumed);
  std::vector<double> memory(written.size());
  for (int64_t i = 0; i < std::ssize(memory); ++i) memory[written[i]] = tensor.raw(i);
  for (int64_t i = 0; i < std::ssize(memory); ++i) tensor.set_raw(i, memory[read[i]]);
}

bool is_image(const Operand& operand) {
  return operand.storage == Storage::image && operand.desc.rank() == 4;
}

void add_layouts(const Problem& problem, Layout layout, std::vector<Confusion>& confusions) {
  const Layout other = layout == Layout::nchw ? Layout::nhwc : Layout::nchw;
  const auto order_of = [](Layout each) { return TensorDesc{{1, 1, 1, 1}, DType::f32, each}.memory_order(); };
  const auto add = [&](const char* operands, bool inputs, bool output) {
    confusions.push_back({fmt::format("with {} as {}", operands, other == Layout::nhwc ? "NHWC" : "NCHW"),
                          [inputs, output, real = order_of(layout), assumed = order_of(other)](Reading& reading) {
                            for (std::size_t i = 0; inputs && i < reading.inputs.size(); ++i) {
                              if (is_image(reading.problem.inputs[i]))
                                reinterpret_order(reading.inputs[i], real, assumed);
                            }
                            if (output) reinterpret_order(reading.output, real, assumed);
                          }});
  };
  if (problem.layer->kind() == LayerKind::fully_connected && is_image(problem.inputs[0])) {
    confusions.push_back({"with the input flattened in NHWC order", [order_of](Reading& reading) {
                            reinterpret_order(reading.inputs[0], order_of(Layout::nhwc), order_of(Layout::nchw));
                          }});
  }
  if (is_image(problem.output)) add("dst written", false, true);
  if (is_image(problem.inputs[0])) add("the input read", true, false);
  if (is_image(problem.output) && is_image(problem.inputs[0])) add("the input and dst", true, true);
}

void flip_filters(Tensor& weights) {
  const int64_t taps = weights.shape()[2] * weights.shape()[3];
  const Tensor given = weights;
  for (int64_t i = 0; i < given.desc().elements(); ++i)
    weights.set_raw(i, given.raw(i - i % taps + (taps - 1 - i % taps)));
}

void add_weight_orders(const Problem& problem, std::vector<Confusion>& confusions) {
  const int index = problem.find_input("weights");
  if (index < 0) return;
  const auto add = [&](const char* name, const Shape& assumed) {
    confusions.push_back({fmt::format("with the weights read as {}", name), [index, assumed](Reading& reading) {
                            Tensor& weights = reading.inputs[index];
                            reinterpret_order(weights, TensorDesc{weights.shape()}.memory_order(), assumed);
                          }});
  };
  if (problem.input(index).rank() == 2) return add("[in, out]", {1, 0});
  confusions.push_back({"with the filters flipped, as in a true convolution",
                        [index](Reading& reading) { flip_filters(reading.inputs[index]); }});
  add("OHWI", {0, 2, 3, 1});
  add("HWIO", {2, 3, 1, 0});
  add("IOHW", {1, 0, 2, 3});
}

/// The second factor of the layer's sums, seen from the axis that they run over.
AxisSplit summed_axis(const Problem& problem) {
  const Shape& shape = problem.input(1).shape;
  if (problem.layer->kind() != LayerKind::gemm) return split_at(shape, 1);
  return split_at(shape, std::ssize(shape) - (problem.as<Gemm>().transpose_b ? 1 : 2));
}

void add_dropped_tails(const Problem& problem, std::vector<Confusion>& confusions) {
  if (problem.inputs[0].role.factor == 0) return;
  const AxisSplit sums = summed_axis(problem);
  const char* noun = problem.layer->kind() == LayerKind::convolution ? "input channel" : "term";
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
  if (!is_float(problem.dtype) || problem.dtype == DType::bf16 || problem.inputs[0].role.factor == 0) return;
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
  for (std::size_t index = 0; index < problem.inputs.size(); ++index) {
    const Operand& operand = problem.inputs[index];
    const Quantization& quant = operand.desc.quant;
    const auto add = [&](const std::string& phrase, const Quantization& assumed) {
      if (assumed == quant) return;
      confusions.push_back({phrase, [index, assumed](Reading& reading) {
                              reading.problem.inputs[index].desc.quant = assumed;
                              reading.inputs[index].set_quantization(assumed);
                            }});
    };
    if (operand.quant_rule != QuantRule::preset) continue;
    add(fmt::format("with the zero point of {} taken as 0", operand.name), {quant.scales, 0});
    add(fmt::format("with the first scale of {} for every channel", operand.name), {{quant.scale()}, quant.zero_point});
    if (problem.output.quant_rule == QuantRule::as_input)
      add(fmt::format("with {} copied, not requantized", operand.name), problem.output.desc.quant);
  }
  if (problem.output.desc.quant.zero_point == 0) return;
  confusions.push_back({"with the zero point of dst taken as 0",
                        [](Reading& reading) { reading.problem.output.desc.quant.zero_point = 0; }});
}

}  // namespace

std::vector<Confusion> data_confusions(const Problem& problem, Layout layout) {
  std::vector<Confusion> confusions;
  add_dropped_tails(problem, confusions);
  add_layouts(problem, layout, confusions);
  add_quantizations(problem, confusions);
  add_narrow_inputs(problem, confusions);
  add_weight_orders(problem, confusions);
  return confusions;
}

}  // namespace layercheck
