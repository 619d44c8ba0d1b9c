#include "layers/resize.hpp"

#include "backends/cpu/kernels/resize.hpp"
#include "backends/cpu/layers/image_blocks.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/resize_taps.hpp"

namespace layercheck::cpu {
namespace {

class ResizeKernel final : public ImageBlockKernel {
 public:
  ResizeKernel(const Target& target, const Problem& problem)
      : ImageBlockKernel(target, "resize"),
        taps_{ResizeTaps(problem.as<Resize>(), 0), ResizeTaps(problem.as<Resize>(), 1)} {}

 private:
  void plan(const Problem& problem) override {
    take_views(problem);
    blends_ = problem.as<Resize>().mode == ResizeMode::bilinear;
    if (blends_ || dst_.extents[2] < isa_.lanes) transpose_small_planes();
    threads_ = useful_threads(max_threads_, 3.0 * static_cast<double>(dst_.elements()) / isa_.lanes);

    // Results that are to be converted stay in the cache.
    const int64_t block_floats = dst_.dtype == DType::f32 ? 256 << 10 : 16 << 10;
    const int64_t pixels = dst_.extents[1] * dst_.extents[2];
    slab_ = has_dense_rows() ? even_slab(block_floats / pixels) : widest_dense_slab();
    blocking_ = Blocking(pixels_of(dst_), block_floats / slab_, [](const Volume& /*block*/) { return true; });
    const auto [images, rows, columns] = blocking_.largest();
    if (has_dense_rows()) scratch_.reserve_floats(2 * round_up(columns, isa_.lanes));
    plan_results();
  }

  void compute(const View& image, const Block& block, const View& results, std::byte* scratch) const override {
    const auto side_of = [&](int side, Range outputs) {
      const ResizeTaps& taps = taps_[side];
      return ResizeSide{&taps.low[outputs.first], &taps.high[outputs.first], &taps.weight[outputs.first], outputs.count,
                        image.strides[side],      results.strides[side]};
    };
    family_.resize({image.data(), image.dtype, zero_point_, results.floats(), side_of(0, block.rows),
                    side_of(1, block.columns), image.extents[1], image.columns(), image.strides[2], results.strides[2],
                    has_dense_rows() ? reinterpret_cast<float*>(scratch) : nullptr, blends_});
  }

  const ResizeFamily family_ = isa_.find<ResizeFamily>();
  std::array<ResizeTaps, 2> taps_;
  bool blends_ = false;
};

const bool kHasResize = Kernels::add<Resize>({construct<ResizeKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
