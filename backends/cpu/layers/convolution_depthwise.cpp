#include "backends/cpu/kernels/depthwise.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/output_stage.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/cpu/window.hpp"

namespace layercheck::cpu {
namespace {

/// Groups of one channel or a few, with vectors across channels. A task is a block of pixels and a slab of channels.
class DepthwiseConvolution final : public CpuKernel {
 public:
  DepthwiseConvolution(const Target& target, const Problem& problem, const Constants& constants,
                       const Convolution& layer)
      : CpuKernel(target, "convolution/depthwise"),
        reach_(Reach::of(layer)),
        output_(isa_, problem, constants, layer.activation) {
    // An odd number of cache lines, so that the taps fall into different cache sets.
    const int64_t stride = (ceil_div(layer.out_channels, kLineFloats) | 1) * kLineFloats;
    const View weights = View::of(constants.at("weights")).permuted({2, 1, 3, 0});
    weights_ = allocate_host_buffer(weights.elements() / layer.out_channels * stride * kWordBytes, Guard::before,
                                    "packed weights");
    const View packed = weights.packed_at(weights_->handle(), DType::f32, stride);
    transfer(isa_, weights, packed, {1, problem.input(1).quant.zero_point});
    filter_ = {packed.floats(), layer.kernel[0], weights.extents[1], layer.kernel[1], stride, !is_float(problem.dtype)};
  }

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, slabs() * blocking_.count(), [&](int64_t task, int thread) {
      const int64_t first = task / blocking_.count() * slab_;
      const Range channels{first, std::min(slab_, dst_.columns() - first)};
      const Block block = blocking_.block(task % blocking_.count());
      const View src = src_.in(arguments.input(0)).slice(0, block.images).slice(3, channels);
      const View dst = block.of(dst_.in(arguments.output())).slice(3, channels);
      for (int64_t i = 0; i < block.images.count; ++i) {
        convolve(src.at(0, i), block, dst.at(0, i), first, scratch_of(arguments, thread));
      }
    });
  }

 private:
  int64_t slabs() const { return ceil_div(dst_.columns(), slab_); }

  void plan(const Problem& problem) override {
    constexpr int64_t kBlockFloats = 16 << 10;
    constexpr int64_t kPlanarSlab = 16;  // Few planes at a time make long runs in each.
    src_ = View::of(problem.input()).channels_last();
    dst_ = View::of(problem.output()).channels_last();
    in_place_ = OutputStage::can_sum_into(dst_) && src_.dtype == DType::f32 && src_.has_dense_rows();
    slab_ = in_place_ ? dst_.columns() : std::min<int64_t>(dst_.columns(), src_.has_dense_rows() ? 128 : kPlanarSlab);
    const auto stager_for = [&](const Volume& block) {
      return WindowStager(reach_, block, round_up(slab_, isa_.lanes), DType::f32,
                          {1, problem.input().quant.zero_point});
    };
    const int64_t most = std::max(kBlockFloats / slab_, std::min<int64_t>(4 * dst_.extents[2], 1024));
    blocking_ = Blocking(pixels_of(dst_), most, [&](const Volume& block) {
      return stager_for(block).bytes() <= kMaxStagingBytes || in_place_;
    });
    if (!in_place_) {
      stager_ = stager_for(blocking_.largest());
      scratch_.reserve(stager_.bytes());
      sums_at_ = scratch_.reserve_floats(blocking_.largest()[1] * blocking_.largest()[2] * slab_);
    }
    threads_ = useful_threads(max_threads_, 4 * product_cycles(isa_, problem.layer->flops()));
    blocking_.balance(threads_, slabs());
  }

  void convolve(const View& image, const Block& block, const View& dst, int64_t channel, std::byte* scratch) const {
    const Window window =
        in_place_ ? window_in_place(reach_, image, block) : stager_.stage(isa_, image, block, scratch);
    const View sums = in_place_ ? dst : dst.packed_at(scratch + sums_at_, DType::f32);
    DepthwiseFilter filter = filter_;
    filter.weights += channel;
    family_.convolve(window, filter, output_.block(sums, channel));
    output_.finish(sums, dst, channel);
  }

  const DepthwiseFamily family_ = isa_.find<DepthwiseFamily>();
  Reach reach_;
  OutputStage output_;
  std::unique_ptr<Buffer> weights_;
  DepthwiseFilter filter_{};
  View src_;
  View dst_;
  bool in_place_ = false;
  int64_t slab_ = 1;
  Blocking blocking_;
  WindowStager stager_;
  int64_t sums_at_ = 0;
};

}  // namespace

KernelPointer make_depthwise_convolution(const Target& target, const Problem& problem, const Constants& constants) {
  return std::make_unique<DepthwiseConvolution>(target, problem, constants, problem.as<Convolution>());
}

}  // namespace layercheck::cpu
