#include "layers/resize.hpp"

#include "backends/cpu/blocking.hpp"
#include "backends/cpu/kernels/resize.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/resize_taps.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of pixels and a slab of channels. The input is read where it lies, in any type and layout.
class ResizeKernel final : public CpuKernel {
 public:
  ResizeKernel(const Target& target, const Problem& problem)
      : CpuKernel(target, "resize"), taps_{ResizeTaps(problem.as<Resize>(), 0), ResizeTaps(problem.as<Resize>(), 1)} {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, slabs() * blocking_.count(), [&](int64_t task, int thread) {
      const int64_t first = task % slabs() * slab_;
      const Range channels{first, std::min(slab_, dst_.columns() - first)};
      const Block block = blocking_.block(task / slabs());
      const View src = src_.in(arguments.input(0)).slice(0, block.images).slice(3, channels);
      const View dst = block.of(dst_.in(arguments.output())).slice(3, channels);
      for (int64_t i = 0; i < block.images.count; ++i)
        resize(src.at(0, i), block, dst.at(0, i), scratch_of(arguments, thread));
    });
  }

 private:
  int64_t slabs() const { return ceil_div(dst_.columns(), slab_); }

  void plan(const Problem& problem) override {
    constexpr int64_t kBlockFloats = 16 << 10;
    constexpr int64_t kWidestSlab = 512;
    src_ = View::of(problem.input()).channels_last();
    dst_ = View::of(problem.output()).channels_last();
    zero_point_ = problem.input().quant.zero_point;
    writing_ = {problem.input().quant.scale() / problem.output().quant.scale(), 0, problem.output().quant.zero_point};
    blends_ = problem.as<Resize>().mode == ResizeMode::bilinear;
    has_dense_rows_ = src_.strides[2] == 1 && dst_.strides[2] == 1;
    threads_ = useful_threads(max_threads_, 6.0 * static_cast<double>(dst_.elements()) / isa_.lanes);

    const int64_t pixels = dst_.extents[1] * dst_.extents[2];
    slab_ = has_dense_rows_ ? std::clamp<int64_t>(kBlockFloats / pixels, 1, ceil_div(dst_.columns(), max_threads_))
                            : std::min(dst_.columns(), kWidestSlab);
    blocking_ = Blocking(pixels_of(dst_), kBlockFloats / slab_, [](const Volume& /*block*/) { return true; });
    const auto [images, rows, columns] = blocking_.largest();
    if (has_dense_rows_) scratch_.reserve_floats(2 * columns);
    if (dst_.dtype != DType::f32) results_at_ = scratch_.reserve_floats(rows * columns * slab_);
    blocking_.balance(threads_, slabs());
  }

  /// Floats that lie in the order of `dst`.
  View results_for(const View& dst, std::byte* scratch) const {
    if (dst.dtype == DType::f32) return dst;
    if (!has_dense_rows_) return dst.packed_at(scratch + results_at_, DType::f32);
    return dst.permuted({2, 0, 1}).packed_at(scratch + results_at_, DType::f32).permuted({1, 2, 0});
  }

  void resize(const View& image, const Block& block, const View& dst, std::byte* scratch) const {
    const View results = results_for(dst, scratch);
    const auto side_of = [&](int side, Range outputs) {
      const ResizeTaps& taps = taps_[side];
      return ResizeSide{&taps.low[outputs.first], &taps.high[outputs.first], &taps.weight[outputs.first], outputs.count,
                        image.strides[side],      results.strides[side]};
    };
    family_.resize({image.data(), image.dtype, zero_point_, results.floats(), side_of(0, block.rows),
                    side_of(1, block.columns), image.columns(), image.strides[2], results.strides[2],
                    has_dense_rows_ ? reinterpret_cast<float*>(scratch) : nullptr, blends_});
    if (dst.dtype != DType::f32) transfer(isa_, results, dst, writing_);
  }

  const ResizeFamily family_ = isa_.find<ResizeFamily>();
  std::array<ResizeTaps, 2> taps_;
  View src_;
  View dst_;
  int32_t zero_point_ = 0;
  Rescale writing_;
  bool blends_ = false;
  bool has_dense_rows_ = false;  ///< Of pixels. If not, the channels are dense.
  int64_t slab_ = 1;
  Blocking blocking_;
  int64_t results_at_ = 0;
};

const bool kHasResize = Kernels::add<Resize>({construct<ResizeKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
