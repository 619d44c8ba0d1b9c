// A dilated convolution whose taps often fall on the padding. The outputs that use the same taps form a zone, and each
// zone is a convolution without padding, so no zero is written or multiplied.

#include "backends/cpu/layers/convolution_paths.hpp"
#include "backends/cpu/transfer.hpp"
#include "layers/convolution.hpp"

namespace layercheck::cpu {
namespace {

struct ZoneSide {
  Range outputs;
  Range taps;
};
using Zone = std::array<ZoneSide, 2>;

/// Empty if there are too many, as each has its own copy of its weights, or if some outputs have no tap.
std::vector<ZoneSide> zone_sides(const Convolution& layer, std::size_t side) {
  constexpr std::size_t kMost = 3;
  const auto taps_within = [&](int64_t distance) {
    return std::min(layer.kernel[side], ceil_div(std::max<int64_t>(distance, 0), layer.dilation[side]));
  };
  std::vector<ZoneSide> sides;
  for (int64_t output = 0, outputs = layer.output_size()[side]; output < outputs; ++output) {
    const int64_t start = output * layer.stride[side] - layer.pad[side];
    const int64_t first = taps_within(-start);
    const Range taps{first, taps_within(layer.shape[2 + side] - start) - first};
    if (sides.empty() || sides.back().taps.first != taps.first || sides.back().taps.count != taps.count)
      sides.push_back({{output, 0}, taps});
    if (taps.count == 0 || sides.size() > kMost) return {};
    ++sides.back().outputs.count;
  }
  return sides;
}

std::vector<Zone> zones_of(const Convolution& layer) {
  const std::vector<ZoneSide> across = zone_sides(layer, 1);
  std::vector<Zone> zones;
  for (const ZoneSide& y : zone_sides(layer, 0)) {
    for (const ZoneSide& x : across) zones.push_back({y, x});
  }
  return zones;
}

/// Leaves the elements where they are.
void narrow_side(TensorDesc& image, std::size_t side, Range kept) {
  const Shape strides = image.strides();
  image.own_offset = image.offset() + kept.first * strides[2 + side];
  image.own_strides = strides;
  image.padding = {};
  image.shape[2 + side] = kept.count;
}

Problem zone_problem(const Problem& whole, const Zone& zone) {
  const auto& given = whole.as<Convolution>();
  const auto layer = std::make_shared<Convolution>(given);
  layer->pad = {};
  Problem problem = whole;
  problem.layer = layer;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto& [outputs, taps] = zone[i];
    layer->kernel[i] = problem.operands[1].desc.shape[2 + i] = taps.count;
    layer->shape[2 + i] = (outputs.count - 1) * given.stride[i] + layer->span(i);
    const int64_t first = outputs.first * given.stride[i] - given.pad[i] + taps.first * given.dilation[i];
    narrow_side(problem.operands[0].desc, i, {first, layer->shape[2 + i]});
    narrow_side(problem.outputs()[0].desc, i, outputs);
  }
  return problem;
}

/// The zones take turns at the workspace.
class ZonedConvolution final : public CpuKernel {
 public:
  ZonedConvolution(const Target& target, const Problem& whole, const Constants& constants)
      : CpuKernel(target, "convolution/gemm_zones"), zones_(zones_of(whole.as<Convolution>())) {
    for (const Zone& zone : zones_) {
      const Problem problem = zone_problem(whole, zone);
      std::vector<Tensor> inputs{Tensor(problem.input())};
      inputs.push_back(Tensor::zeros(problem.input(1).logical()));
      transfer(isa_, View::of(constants.at("weights")).slice(2, zone[0].taps).slice(3, zone[1].taps),
               View::of(inputs.back()));
      if (const Tensor* bias = constants.find("bias")) inputs.push_back(*bias);
      kernels_.push_back(make_gemm_convolution(target, problem, {problem, inputs}));
    }
  }

  void run(const Arguments& arguments) const override {
    for (const KernelPointer& kernel : kernels_) kernel->run(arguments);
  }

 private:
  void plan(const Problem& problem) override {
    int64_t bytes = 0;
    for (std::size_t i = 0; i < zones_.size(); ++i) {
      kernels_[i]->reconfigure(zone_problem(problem, zones_[i]));
      bytes = std::max(bytes, kernels_[i]->workspace_bytes());
    }
    scratch_.reserve(bytes);
  }

  std::vector<Zone> zones_;
  std::vector<KernelPointer> kernels_;
};

}  // namespace

bool suits_zoned_convolution(const Problem& problem) {
  constexpr double kFewestRows = 16;  // A smaller zone waits on its weights.
  constexpr double kMostShare = 0.92;
  const auto& layer = problem.as<Convolution>();
  if (layer.dilation == Pair{1, 1}) return false;
  const auto work = [&](int64_t pixels, int64_t taps) {
    return std::max(static_cast<double>(layer.shape[0] * pixels), kFewestRows) * static_cast<double>(taps);
  };
  double zoned = 0;
  for (const Zone& zone : zones_of(layer))
    zoned += work(zone[0].outputs.count * zone[1].outputs.count, zone[0].taps.count * zone[1].taps.count);
  return zoned > 0 && zoned <= kMostShare * work(element_count(layer.output_size()), element_count(layer.kernel));
}

KernelPointer make_zoned_convolution(const Target& target, const Problem& problem, const Constants& constants) {
  return std::make_unique<ZonedConvolution>(target, problem, constants);
}

}  // namespace layercheck::cpu
