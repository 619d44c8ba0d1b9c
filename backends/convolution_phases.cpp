#include "backends/convolution_phases.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "layers/transposed_convolution.hpp"

namespace layercheck {
namespace {

/// One side of a phase: `count` outputs from `first` on, `step` apart.
struct PhaseSide {
  int64_t first;
  int64_t count;
  int64_t step;
  Shape taps;
  int64_t dilation;
  int64_t pad_before;
};

std::vector<PhaseSide> phase_sides(const TransposedConvolution& layer, std::size_t side) {
  const int64_t stride = layer.stride[side];
  const int64_t common = std::gcd(stride, layer.dilation[side]);
  const int64_t tap_step = stride / common;
  std::vector<PhaseSide> sides;
  for (int64_t tap = 0; tap < std::min(tap_step, layer.kernel[side]); ++tap) {
    const int64_t shift = tap * layer.dilation[side] - layer.pad[side];
    const int64_t first = (shift % stride + stride) % stride;
    if (first >= layer.output_size()[side]) continue;
    // The last tap reads the first pixel.
    Shape taps(ceil_div(layer.kernel[side] - tap, tap_step));
    const int64_t later = std::ssize(taps) - 1;
    for (int64_t i = 0; i <= later; ++i) taps[later - i] = tap + i * tap_step;
    const int64_t dilation = later == 0 ? 1 : layer.dilation[side] / common;
    sides.push_back({first, ceil_div(layer.output_size()[side] - first, stride), stride, std::move(taps), dilation,
                     later * dilation - (first - shift) / stride});
  }
  return sides;
}

/// Leaves the elements where they are when the shape changes.
void fix_strides(TensorDesc& desc) {
  desc.own_offset = desc.offset();
  desc.own_strides = desc.strides();
  desc.padding = {};
}

ConvolutionPhase make_phase(const Problem& whole, const std::array<PhaseSide, 2>& sides) {
  const auto layer = std::make_shared<Convolution>();
  static_cast<ConvolutionFields&>(*layer) = whole.as<TransposedConvolution>();
  layer->algorithm = Algorithm::gemm;
  ConvolutionPhase phase{whole, sides[0].taps, sides[1].taps};
  phase.problem.layer = layer;
  TensorDesc& src = phase.problem.operands[0].desc;
  TensorDesc& dst = phase.problem.outputs()[0].desc;
  fix_strides(dst);
  if (phase.tap_rows.empty()) {
    fix_strides(src);
    src.shape[1] = layer->shape[1] = layer->groups = 1;
  }
  for (std::size_t i = 0; i < 2; ++i) {
    const PhaseSide& side = sides[i];
    layer->kernel[i] = std::max<int64_t>(std::ssize(side.taps), 1);
    layer->stride[i] = 1;
    layer->dilation[i] = side.dilation;
    layer->pad[i] = side.pad_before;
    layer->pad[2 + i] = side.count - 1 + layer->span(i) - layer->shape[2 + i] - side.pad_before;
    dst.shape[2 + i] = side.count;
    dst.own_offset += side.first * dst.own_strides[2 + i];
    if (side.count > 1) dst.own_strides[2 + i] *= side.step;
  }
  const std::vector<Operand> usual = layer->operands(whole.dtype);
  phase.problem.operands[1].desc.shape = usual[1].desc.shape;
  for (std::size_t i = 0; i < usual.size(); ++i) phase.problem.operands[i].fill_role = usual[i].fill_role;
  return phase;
}

}  // namespace

std::vector<Tensor> ConvolutionPhase::inputs(const Constants& whole) const {
  const Tensor& given = whole.at("weights");
  Tensor weights = Tensor::zeros(problem.input(1).logical());
  std::ranges::fill(weights.bytes(), static_cast<std::byte>(weights.desc().quant.zero_point));
  const int64_t bytes = size_of(given.desc().dtype);
  const int64_t outputs = given.shape()[1];
  const int64_t channels = weights.shape()[1];
  std::byte* to = weights.bytes().data();
  for (int64_t filter = 0; filter < weights.shape()[0] * channels; ++filter) {
    const int64_t out = filter / channels;
    const int64_t own = (out / outputs * channels + filter % channels) * outputs + out % outputs;
    for (const int64_t y : tap_rows) {
      for (const int64_t x : tap_columns) {
        std::memcpy(to, &given.bytes()[((own * given.shape()[2] + y) * given.shape()[3] + x) * bytes], bytes);
        to += bytes;
      }
    }
  }
  std::vector<Tensor> result{Tensor(problem.input())};
  result.push_back(std::move(weights));
  if (const Tensor* bias = whole.find("bias")) result.push_back(*bias);
  return result;
}

std::vector<ConvolutionPhase> convolution_phases(const Problem& transposed) {
  const auto& layer = transposed.as<TransposedConvolution>();
  const auto [height, width] = layer.output_size();
  const std::vector<PhaseSide> down = phase_sides(layer, 0);
  const std::vector<PhaseSide> across = phase_sides(layer, 1);
  std::vector<ConvolutionPhase> phases;
  // Where no tap reaches some outputs, all first get the bias: from windows that lie wholly above the image.
  if (std::ssize(down) < std::min(layer.stride[0], height) || std::ssize(across) < std::min(layer.stride[1], width))
    phases.push_back(
        make_phase(transposed, {PhaseSide{0, height, 1, {}, 1, height}, PhaseSide{0, width, 1, {}, 1, 0}}));
  for (const PhaseSide& y : down) {
    for (const PhaseSide& x : across) phases.push_back(make_phase(transposed, {y, x}));
  }
  return phases;
}

}  // namespace layercheck
