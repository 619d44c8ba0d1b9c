// A 1x1 convolution of f32 planes, as the product of the weights and the image. Vectors run along the pixels, so
// nothing is transposed.

#include "backends/cpu/layers/convolution_paths.hpp"
#include "backends/cpu/output_stage.hpp"
#include "backends/cpu/packed_weights.hpp"
#include "backends/cpu/transfer.hpp"
#include "layers/convolution.hpp"

namespace layercheck::cpu {
namespace {

/// [images, channels, pixels]. The last stride is negative if the rows of a plane do not continue each other.
View planes_of(const TensorDesc& desc) {
  View view = View::of(desc);
  view.strides[2] = view.common_stride(2, 4);
  view.extents[2] *= view.extents[3];
  view.rank = 3;
  return view;
}

/// A task packs a run of one image's pixels into panels, and multiplies them by all the weights.
class PlanarConvolution final : public CpuKernel {
 public:
  PlanarConvolution(const Target& target, const Problem& problem, const Constants& constants, const Convolution& layer)
      : CpuKernel(target, "convolution/gemm_planar"),
        channels_(layer.shape[1]),
        outputs_(layer.out_channels),
        output_(isa_, problem, constants, layer.activation),
        weights_(outputs_ * channels_) {
    transfer(isa_, View::of(constants.at("weights")),
             View::dense(weights_.data(), DType::f32, {outputs_, channels_, 1, 1}));
    for (int64_t output = 0; output < outputs_; ++output)
      biases_.insert(biases_.end(), panel_width(isa_), *output_.bias(output));
  }

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, dst_.extents[0] * runs_, [&](int64_t task, int thread) {
      const Range pixels = share_of(dst_.columns(), runs_, task % runs_, panel_width(isa_));
      if (pixels.count == 0) return;
      std::byte* panels = scratch_of(arguments, thread);
      pack(src_.in(arguments.input(0)).at(0, task / runs_).slice(1, pixels), panels);
      const View dst = dst_.in(arguments.output()).at(0, task / runs_).slice(1, pixels);
      const int64_t blocks = ceil_div(outputs_, kBlockRows);
      for (int64_t i = 0; i < blocks; ++i)
        multiply_block(share_of(outputs_, blocks, i, isa_.float_tiles.rows), panels, dst);
    });
  }

 private:
  void plan(const Problem& problem) override {
    constexpr int64_t kPackedFloats = 32 << 10;  // They stay in L2 beside a block of weights.
    const int64_t width = panel_width(isa_);
    src_ = planes_of(problem.input());
    dst_ = planes_of(problem.output());
    const int64_t panels = ceil_div(dst_.columns(), width);
    const int64_t most_panels = std::min(panels, std::max<int64_t>(kPackedFloats / (channels_ * width), 4));
    scratch_.reserve(most_panels * width * channels_ * kWordBytes + kPanelAhead);
    threads_ = useful_threads(max_threads_, product_cycles(isa_, problem.layer->flops()));
    runs_ = ceil_div(panels, most_panels);
    if (dst_.extents[0] % threads_ != 0) runs_ = round_up(runs_, threads_);
  }

  /// `src` is [channels, pixels]. Each panel holds the whole depth.
  void pack(const View& src, std::byte* place) const {
    const int64_t width = panel_width(isa_);
    const int64_t whole = src.columns() / width;
    const int64_t panel_floats = channels_ * width;
    auto* panels = reinterpret_cast<float*>(place);
    for (int64_t i = 0; i < whole; ++i) {
      isa_.copies.copy_rows(
          {src.floats() + i * width, src.strides[0], panels + i * panel_floats, width, channels_, width}, kWordBytes);
    }
    if (const Range rest{whole * width, src.columns() % width}; rest.count > 0)
      pack_panel(isa_, src.slice(1, rest), place + whole * panel_floats * kWordBytes, DType::f32);
  }

  void multiply_block(Range outputs, const std::byte* panels, const View& all_planes) const {
    if (outputs.count == 0) return;
    const View dst = all_planes.slice(0, outputs);
    RowPointers rows;
    rows.add(reinterpret_cast<const std::byte*>(&weights_[outputs.first * channels_]), outputs.count,
             channels_ * kWordBytes);
    const Product product{.rows = rows.span(),
                          .segment_offsets = nullptr,
                          .depth = {1, channels_},
                          .columns = {0, dst.columns()},
                          .dst = dst.data(),
                          .dst_stride = dst.strides[0],
                          .addend = &biases_[outputs.first * panel_width(isa_)],
                          .addend_stride = panel_width(isa_),
                          .panels_share_addend = true,
                          .bounds = output_.bounds()};
    const auto panel_of = [&](const Chunk& chunk, Range pixels) {
      const int64_t stride = round_up(pixels.count, isa_.lanes) * kWordBytes;
      return Panel{panels + pixels.first * channels_ * kWordBytes + chunk.depth.first * stride, stride, DType::f32,
                   nullptr};
    };
    multiply(isa_, product, panel_of, [](Range) {});
    output_.finish(dst, dst, 0);
  }

  int64_t channels_;
  int64_t outputs_;
  OutputStage output_;
  std::vector<float> weights_;
  std::vector<float> biases_;  ///< Each as wide as a panel.
  View src_;
  View dst_;
  int64_t runs_ = 1;
};

}  // namespace

bool suits_planar_convolution(const Isa& isa, const Problem& problem) {
  constexpr int64_t kFewestPanels = 8;  // The last one may be nearly empty.
  const auto& layer = problem.as<Convolution>();
  const auto is_f32 = [](const Operand& operand) { return operand.desc.dtype == DType::f32; };
  const View src = planes_of(problem.input());
  // Vectors as wide as a cache line transpose cheaply.
  return isa.lanes < kLineFloats && std::ranges::all_of(problem.operands, is_f32) && layer.kernel == Pair{1, 1} &&
         layer.stride == Pair{1, 1} && layer.pad == Sides{} && layer.groups == 1 && src.strides[2] == 1 &&
         planes_of(problem.output()).strides[2] == 1 && src.columns() >= kFewestPanels * panel_width(isa) &&
         layer.out_channels >= isa.float_tiles.rows && layer.shape[1] <= kMaxStagingBytes / (16 * panel_width(isa));
}

KernelPointer make_planar_convolution(const Target& target, const Problem& problem, const Constants& constants) {
  return std::make_unique<PlanarConvolution>(target, problem, constants, problem.as<Convolution>());
}

}  // namespace layercheck::cpu
