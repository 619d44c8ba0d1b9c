// Any convolution as a product whose rows are output pixels. A row is never gathered: the tiles read it as runs of
// channels at fixed offsets from the pixel's corner in the window.

#include <optional>
#include <type_traits>
#include <utility>

#include "backends/cpu/border_patches.hpp"
#include "backends/cpu/integer_sum.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/weighted_sum.hpp"
#include "backends/cpu/window.hpp"

namespace layercheck::cpu {
namespace {

/// Without dilation, the taps of a kernel row are one run.
int64_t runs_per_kernel_row(const Convolution& layer) {
  return layer.dilation[1] == 1 ? 1 : layer.kernel[1];
}

WeightedSum::Weights taps_then_channels(const Convolution& layer, const Tensor& weights) {
  return {View::of(weights).channels_last(), layer.groups, layer.kernel[0] * runs_per_kernel_row(layer)};
}

/// Makes each image one long row, where rows make no difference, so that small images still fill vectors.
void join_rows(View& src, View& dst) {
  if (src.common_stride(1, 3) < 0 || dst.common_stride(1, 3) < 0) return;
  for (View* view : {&src, &dst}) {
    view->strides[2] = view->common_stride(1, 3);
    view->extents[2] *= std::exchange(view->extents[1], 1);
  }
}

template <class Sum>
class GemmConvolution final : public CpuKernel {
 public:
  GemmConvolution(const Target& target, const Problem& problem, const Constants& constants, const Convolution& layer)
      : CpuKernel(target, "convolution/gemm"),
        reach_(Reach::of(layer)),
        groups_(layer.groups),
        channels_(layer.shape[1] / groups_),
        outputs_(layer.out_channels / groups_),
        sum_(isa_, problem, constants, taps_then_channels(layer, constants.at("weights")), layer.activation) {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, blocking_.count() * groups_ * column_shares_, [&](int64_t task, int thread) {
      const Block block = blocking_.block(task / column_shares_ / groups_);
      const int64_t group = task / column_shares_ % groups_;
      const View src = src_.in(arguments.input(0)).slice(3, {group * channels_, channels_});
      const View dst = block.of(dst_.in(arguments.output())).slice(3, {group * outputs_, outputs_});
      std::byte* scratch = scratch_of(arguments, thread);
      RowPointers rows;
      if (patches_) patches_->add_pixels(rows, src, block, scratch);
      for (int64_t i = 0; i < block.images.count && !patches_; ++i) {
        const View image = src.at(0, block.images.first + i);
        add_pixels(rows, block,
                   in_place_ ? window_in_place(reach_, image, block)
                             : stager_.stage(isa_, image, block, scratch + i * stager_.bytes()));
      }
      const Range columns = share_of(outputs_, column_shares_, task % column_shares_, panel_width(isa_));
      sum_.run(rows.span(), run_offsets_.data(), group, columns, dst, scratch);
    });
  }

 private:
  void plan(const Problem& problem) override {
    const auto& layer = problem.as<Convolution>();
    src_ = View::of(problem.input()).channels_last();
    dst_ = View::of(problem.output()).channels_last();
    const bool unpadded = layer.pad == Sides{};
    if (unpadded && layer.kernel == Pair{1, 1} && layer.stride == Pair{1, 1}) join_rows(src_, dst_);
    const bool runs_are_dense = runs_per_kernel_row(layer) == layer.kernel[1] || src_.strides[2] == channels_;
    const OperandFormat& format = sum_.input_format();
    const bool is_in_format = src_.dtype == format.dtype && format.padded(channels_) == channels_;
    in_place_ = is_in_format && src_.has_dense_rows() && runs_are_dense;
    patches_ = in_place_ && !unpadded ? patches_for(layer) : std::nullopt;
    in_place_ = in_place_ && (unpadded || patches_);
    plan_blocks();
    plan_runs(layer);
    threads_ = useful_threads(max_threads_, product_cycles(isa_, layer.flops()));
    const int64_t pixels = dst_.elements() / dst_.columns();
    column_shares_ =
        split_product(isa_, threads_, groups_, {pixels, outputs_}, ceil_div(pixels, blocking_.count())).column_shares;
    blocking_.balance(threads_, groups_ * column_shares_);
  }

  std::optional<BorderPatches> patches_for(const Convolution& layer) const {
    constexpr int64_t kMostUses = 200;  // Of an input. Beyond that a copy costs little, and serves as a prefetch.
    // Integer tiles take all rows from one buffer, to know how far they may read.
    if (std::is_same_v<Sum, IntegerSum>) return {};
    const int64_t uses = element_count(layer.kernel) * outputs_ / element_count(layer.stride);
    if (uses > kMostUses || src_.strides[2] != channels_ || groups_ > 1 || layer.dilation != Pair{1, 1}) return {};
    const BorderPatches patches(reach_, src_.at(0, 0), layer.output_size());
    if (!patches.save_time() || patches.bytes({1, 1, kBlockRows}) > kMaxStagingBytes) return {};
    return patches;
  }

  void plan_blocks() {
    constexpr int64_t kBlockFloats = 96 << 10;  // Of input and output, to stay in L2.
    const OperandFormat& format = sum_.input_format();
    const auto stager_for = [&](const Volume& block) {
      return WindowStager(reach_, block, format.padded(channels_), format.dtype, format.rescale);
    };
    const int64_t most = std::clamp(kBlockFloats / (channels_ + outputs_), kBlockRows, kMaxBlockRows);
    blocking_ = Blocking(pixels_of(dst_), most, [&](const Volume& block) {
      if (patches_) return patches_->bytes(block) <= kMaxStagingBytes;
      return in_place_ || stager_for(block).bytes() <= kMaxStagingBytes / block[0];
    });
    if (patches_) scratch_.reserve(patches_->bytes(blocking_.largest()));
    if (!in_place_) {
      stager_ = stager_for(blocking_.largest());
      scratch_.reserve(blocking_.largest()[0] * stager_.bytes());
    }
    sum_.plan(scratch_, blocking_.largest_size(), dst_);
  }

  void plan_runs(const Convolution& layer) {
    const Window window = in_place_ ? Window{nullptr,
                                             {.stride = src_.strides[1], .tap_step = layer.dilation[0]},
                                             {.stride = src_.strides[2], .tap_step = layer.dilation[1]}}
                                    : stager_.window(nullptr);
    run_offsets_.clear();
    for (int64_t y = 0; y < layer.kernel[0]; ++y) {
      for (int64_t x = 0; x < runs_per_kernel_row(layer); ++x) {
        const int64_t offset = y * window.y.tap_step * window.y.stride + x * window.x.tap_step * window.x.stride;
        run_offsets_.push_back(offset * size_of(sum_.input_format().dtype));
      }
    }
  }

  void add_pixels(RowPointers& rows, const Block& block, const Window& window) const {
    const int64_t bytes = size_of(sum_.input_format().dtype);
    for (int64_t y = 0; y < block.rows.count; ++y) {
      const int64_t corner =
          (window.y.origin + y * window.y.step) * window.y.stride + window.x.origin * window.x.stride;
      rows.add(static_cast<const std::byte*>(window.data) + corner * bytes, block.columns.count,
               window.x.step * window.x.stride * bytes);
    }
  }

  Reach reach_;
  int64_t groups_;
  int64_t channels_;  ///< Per group, as are the outputs.
  int64_t outputs_;
  Sum sum_;
  View src_;
  View dst_;
  bool in_place_ = false;
  std::optional<BorderPatches> patches_;  ///< If a padded image is read in place.
  WindowStager stager_;
  Blocking blocking_;
  std::vector<int64_t> run_offsets_;
  int64_t column_shares_ = 1;
};

}  // namespace

KernelPointer make_gemm_convolution(const Target& target, const Problem& problem, const Constants& constants) {
  const auto& layer = problem.as<Convolution>();
  if (!is_float(problem.dtype)) return std::make_unique<GemmConvolution<IntegerSum>>(target, problem, constants, layer);
  return std::make_unique<GemmConvolution<WeightedSum>>(target, problem, constants, layer);
}

}  // namespace layercheck::cpu
