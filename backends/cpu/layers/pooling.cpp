#include "layers/pooling.hpp"

#include "backends/cpu/kernels/pooling.hpp"
#include "backends/cpu/layers/image_blocks.hpp"
#include "backends/cpu/layers/layers.hpp"

namespace layercheck::cpu {
namespace {

class PoolingKernel final : public ImageBlockKernel {
 public:
  explicit PoolingKernel(const Target& target) : ImageBlockKernel(target, "pooling") {}

 private:
  static constexpr int64_t kMostLineFloats = 8 << 10;
  /// Lines are filled and folded in turns of about this much, which is too short for the streams from memory to stall.
  static constexpr int64_t kTurnFloats = 1024;

  int64_t line_floats(int64_t outputs) const {
    return round_up((outputs - 1) * layer_.stride[1] + layer_.span(1), isa_.lanes) + 2 * int64_t{isa_.lanes};
  }

  void plan(const Problem& problem) override {
    constexpr int64_t kExactByteSums = (1 << 24) / UINT8_MAX;
    layer_ = problem.as<Pooling>();
    take_views(problem);
    const bool is_deep = !is_float(src_.dtype) && layer_.depth() > kExactByteSums;
    fold_ = layer_.op == PoolingOp::max ? PoolingFold::max : is_deep ? PoolingFold::deep_mean : PoolingFold::mean;
    // Along a row, these would leave lanes empty, or fill them one by one.
    if (src_.extents[2] < isa_.lanes || layer_.stride[1] > 2) transpose_small_planes();
    lanes_ = has_dense_rows() ? lanes_for_planes() : lanes_for_pixels();
    const double taps = static_cast<double>(dst_.elements()) * static_cast<double>(layer_.depth());
    threads_ = useful_threads(max_threads_, 2 * taps / isa_.lanes);
    plan_blocks();
  }

  PoolingLanes lanes_for_pixels() const {
    const bool overlaps = layer_.kernel[1] > layer_.stride[1] && layer_.kernel[0] > 1;
    const bool fits = layer_.span(1) * widest_dense_slab() <= kMostLineFloats;
    return overlaps && fits && fold_ != PoolingFold::deep_mean ? PoolingLanes::channels_by_lines
                                                               : PoolingLanes::channels;
  }

  /// Compares rough counts of the vector operations in one row of outputs.
  PoolingLanes lanes_for_planes() const {
    constexpr double kToFoldLanes = 8;
    const auto vectors = [&](int64_t count) { return static_cast<double>(ceil_div(count, isa_.lanes)); };
    const int64_t outputs = dst_.extents[2];
    const int64_t rows = std::min(layer_.kernel[0], src_.extents[1]);
    const int64_t columns = std::min(layer_.kernel[1], src_.extents[2]);
    const bool has_dense_taps = layer_.dilation[1] == 1;
    const bool rows_adjoin = columns == src_.strides[1] * layer_.dilation[0];
    const double per_window = !has_dense_taps ? static_cast<double>(rows * columns)
                              : rows_adjoin   ? vectors(rows * columns)
                                              : static_cast<double>(rows) * vectors(columns);
    const double by_lines =
        static_cast<double>(rows + 1) * vectors((outputs - 1) * layer_.stride[1] + layer_.span(1)) +
        vectors(outputs) * static_cast<double>(layer_.kernel[1] * (layer_.stride[1] <= 2 ? 1 : isa_.lanes));
    if (fold_ != PoolingFold::deep_mean && line_floats(1) <= kMostLineFloats &&
        by_lines < static_cast<double>(outputs) * (per_window + kToFoldLanes))
      return PoolingLanes::columns;
    return has_dense_taps ? PoolingLanes::taps : PoolingLanes::single;
  }

  void plan_blocks() {
    constexpr int64_t kNarrowestSlab = 64;
    // Results that are to be converted stay in the cache.
    const int64_t block_floats = dst_.dtype == DType::f32 ? 64 << 10 : 8 << 10;
    const int64_t pixels = dst_.extents[1] * dst_.extents[2];
    // Few pixels leave only the channels to share among threads.
    const int64_t each_thread = ceil_div(dst_.columns(), max_threads_);
    slab_ = has_dense_rows()         ? even_slab(block_floats / pixels)
            : pixels >= max_threads_ ? widest_dense_slab()
                                     : std::min(widest_dense_slab(), round_up(each_thread, kNarrowestSlab));
    const bool has_lines = lanes_ == PoolingLanes::columns;
    blocking_ = Blocking(pixels_of(dst_), block_floats / slab_, [&](const Volume& block) {
      return !has_lines || (block[1] <= kMostPoolingLines && line_floats(block[2]) <= kMostLineFloats);
    });
    const auto [images, rows, columns] = blocking_.largest();
    line_stride_ = has_lines ? line_floats(columns) : 0;
    if (lanes_ == PoolingLanes::channels_by_lines) line_stride_ = std::max(kTurnFloats, 4 * layer_.span(1) * slab_);
    line_count_ = has_lines ? std::min(ceil_div(kTurnFloats, line_stride_), rows) : 0;
    scratch_.reserve_floats((line_count_ + 1) * line_stride_);
    plan_results();
  }

  PoolingSide side_of(int side, const View& image, Range outputs, const View& results) const {
    const int64_t size = image.extents[side];
    return {{size, image.strides[side], outputs.first * layer_.stride[side] - layer_.pad[side], layer_.stride[side],
             layer_.dilation[side]},
            layer_.kernel[side],
            layer_.count_pad ? -layer_.pad[side] : 0,
            layer_.count_pad ? size + layer_.pad[2 + side] : size,
            outputs.count,
            results.strides[side]};
  }

  void compute(const View& image, const Block& block, const View& results, std::byte* scratch) const override {
    const auto pool = line_stride_ > 0 ? line_family_.pool : family_.pool;
    pool({image.data(), image.dtype, zero_point_, results.floats(), side_of(0, image, block.rows, results),
          side_of(1, image, block.columns, results), image.columns(), image.strides[2], results.strides[2],
          reinterpret_cast<float*>(scratch), line_stride_, line_count_},
         fold_, lanes_);
  }

  const PoolingFamily family_ = isa_.find<PoolingFamily>();
  const PoolingLineFamily line_family_ = isa_.find<PoolingLineFamily>();
  Pooling layer_;
  PoolingFold fold_ = PoolingFold::max;
  PoolingLanes lanes_ = PoolingLanes::channels;
  int64_t line_stride_ = 0;
  int64_t line_count_ = 0;
};

KernelPointer make_pooling(const Target& target, const Problem& problem, const Constants& /*constants*/) {
  const auto& layer = problem.as<Pooling>();
  const bool is_global = layer.kernel == Pair{layer.shape[2], layer.shape[3]} && layer.pad == Sides{} &&
                         layer.dilation == Pair{1, 1} && layer.output_size() == Pair{1, 1};
  return is_global ? make_global_pooling(target, problem) : std::make_unique<PoolingKernel>(target);
}

const bool kHasPooling = Kernels::add<Pooling>({make_pooling, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
