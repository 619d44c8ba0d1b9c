// Bilinear sampling is separable, so a bin is a weighted sum of a few rows and columns, whatever its number of samples.

#include "layers/roi_align.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/pool_bins.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/output_stage.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// Lists the taps along one side of a box. Doubles keep the samples in order and the weights exact enough to add up.
class TapLister {
 public:
  /// Samples only move one way, so neighbouring bins share at most two positions.
  static int64_t most_taps(int64_t size, int64_t bins) { return size + 2 * bins + 2; }

  TapLister(const BinTaps& side, int64_t size, int64_t stride) : side_(side), size_(size), stride_(stride) {}

  void list(double start, double length, int64_t bins, int64_t sampling_ratio) {
    const double bin = length / static_cast<double>(bins);
    const double samples = sampling_ratio > 0 ? static_cast<double>(sampling_ratio) : std::ceil(bin);
    side_.starts[0] = 0;
    for (int64_t i = 0; i < bins; ++i) {
      bin_start_ = count_;
      if (samples > 0) list_bin(start + static_cast<double>(i) * bin, bin, samples);
      side_.starts[i + 1] = count_;
    }
  }

 private:
  void list_bin(double start, double bin, double samples) {
    const auto size = static_cast<double>(size_);
    double first = 0;
    double count = samples;
    if (samples > 1024) {  // Only an adaptive grid gets here; its step is about 1. Skip what cannot touch the image.
      first = std::max(0.0, std::floor((-2 - start) * samples / bin));
      count = std::clamp(samples - first, 0.0, 2 * size + 8);
    }
    for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
      const double place = start + (first + static_cast<double>(i) + 0.5) * bin / samples;
      if (place < -1 || place > size) continue;
      const double inside = std::clamp(place, 0.0, size - 1);
      const auto low = static_cast<int64_t>(inside);
      const double fraction = inside - static_cast<double>(low);
      add(low, (1 - fraction) / samples);
      add(std::min(low + 1, size_ - 1), fraction / samples);
    }
  }

  void add(int64_t position, double weight) {
    const int64_t offset = position * stride_;
    int64_t place = count_ - 1;
    const int64_t earliest = std::max(bin_start_, count_ - kRecent);
    while (place >= earliest && side_.taps[place].offset != offset) --place;
    if (place < earliest) {
      place = count_++;
      recent_[place % kRecent] = 0;
    }
    recent_[place % kRecent] += weight;
    side_.taps[place] = {offset, static_cast<float>(recent_[place % kRecent])};
  }

  static constexpr int64_t kRecent = 4;

  BinTaps side_;
  int64_t size_;
  int64_t stride_;
  int64_t count_ = 0;
  int64_t bin_start_ = 0;
  std::array<double, kRecent> recent_{};  ///< The weights of the last taps.
};

/// Vectors run across channels. An image that is not channels-last f32 is staged, a slab of channels at a time.
class RoiAlignKernel final : public CpuKernel {
 public:
  explicit RoiAlignKernel(const Target& target) : CpuKernel(target, "roi_align") {}

  void run(const Arguments& arguments) const override {
    const int64_t parts = image_groups() * slabs();
    parallel_for(threads_, parts * box_shares_, [&](int64_t task, int thread) {
      const Range images = share_of(src_.extents[0], image_groups(), task % parts / slabs());
      const Range channels = share_of(src_.columns(), slabs(), task % slabs(), slab_);
      const Range boxes = share_of(dst_.extents[0], box_shares_, task / parts);
      std::byte* scratch = scratch_of(arguments, thread);
      pool_boxes(arguments, boxes_by_image(arguments, images, boxes, scratch), channels, scratch);
    });
  }

 private:
  /// Each task looks through all boxes for its own, so there are few tasks however many images there are.
  int64_t image_groups() const { return std::min<int64_t>(src_.extents[0], 16 * threads_); }
  int64_t slabs() const { return ceil_div(src_.columns(), slab_); }

  void plan(const Problem& problem) override {
    constexpr int64_t kSlabFloats = 1 << 22;
    layer_ = problem.as<RoiAlign>();
    src_ = View::of(problem.input()).channels_last();
    rois_ = View::of(problem.input(1));
    dst_ = View::of(problem.output()).channels_last();
    box_scale_ = double{problem.input(1).quant.scale()} * layer_.spatial_scale;
    reading_ = dequantizing(problem.input().quant);
    writing_ = quantizing(problem.output().quant);
    in_place_ = OutputStage::can_sum_into(dst_) && src_.dtype == DType::f32 && src_.has_dense_rows();
    const int64_t pixels = src_.extents[1] * src_.extents[2];
    slab_ = in_place_ ? src_.columns() : std::min<int64_t>(src_.columns(), pixels * 64 <= kSlabFloats ? 64 : 16);
    if (!in_place_) {
      scratch_.reserve_floats(pixels * slab_);
      sums_at_ = scratch_.reserve_floats(layer_.pooled[0] * layer_.pooled[1] * slab_);
    }
    for (int side = 0; side < 2; ++side) {
      const int64_t taps = TapLister::most_taps(src_.extents[1 + side], layer_.pooled[side]);
      taps_at_[side] = scratch_.reserve(taps * int64_t{sizeof(BinTaps::Tap)});
      starts_at_[side] = scratch_.reserve((layer_.pooled[side] + 1) * int64_t{sizeof(int64_t)});
    }
    boxes_at_ = scratch_.reserve(layer_.boxes * int64_t{sizeof(Pair)});
    threads_ = useful_threads(max_threads_, 16.0 * static_cast<double>(dst_.elements()) / isa_.lanes);
    box_shares_ = in_place_ || image_groups() * slabs() % threads_ != 0 ? threads_ : 1;
  }

  /// The image and the index of each of those boxes that lies in one of those images, in order.
  std::span<const Pair> boxes_by_image(const Arguments& arguments, Range images, Range boxes,
                                       std::byte* scratch) const {
    auto* const first = reinterpret_cast<Pair*>(scratch + boxes_at_);
    Pair* last = first;
    for (int64_t index = boxes.first; index < boxes.end(); ++index) {
      const auto image = static_cast<int64_t>(load_raw(rois_.dtype, rois_.in(arguments.input(1)).at(0, index).data()));
      if (image >= images.first && image < images.end()) *last++ = {image, index};
    }
    std::sort(first, last);
    return {first, last};
  }

  void pool_boxes(const Arguments& arguments, std::span<const Pair> boxes, Range channels, std::byte* scratch) const {
    int64_t staged = -1;
    for (const auto& [image_index, index] : boxes) {
      const View image = src_.in(arguments.input(0)).at(0, image_index).slice(2, channels);
      const View floats = in_place_ ? image : image.packed_at(scratch, DType::f32);
      if (!in_place_ && staged != image_index) transfer(isa_, image, floats, reading_);
      staged = image_index;
      const View box = rois_.in(arguments.input(1)).at(0, index);
      const View dst = dst_.in(arguments.output()).at(0, index).slice(2, channels);
      const View sums = in_place_ ? dst : dst.packed_at(scratch + sums_at_, DType::f32);
      family_.pool_bins(
          floats.floats(), list_taps(box, 0, floats, scratch), list_taps(box, 1, floats, scratch),
          {sums.floats(), sums.extents[0], sums.extents[1], channels.count, sums.strides[0], sums.strides[1]});
      if (!in_place_) transfer(isa_, sums, dst, writing_);
    }
  }

  BinTaps list_taps(const View& box, int side, const View& image, std::byte* scratch) const {
    const auto coordinate = [&](int field) {
      return load_raw(box.dtype, box.at(0, field).data()) * box_scale_ - (layer_.aligned ? 0.5 : 0);
    };
    const double start = coordinate(2 - side);
    const double length = coordinate(4 - side) - start;
    const BinTaps taps{reinterpret_cast<BinTaps::Tap*>(scratch + taps_at_[side]),
                       reinterpret_cast<int64_t*>(scratch + starts_at_[side])};
    TapLister(taps, image.extents[side], image.strides[side])
        .list(start, layer_.aligned ? length : std::max(length, 1.0), layer_.pooled[side], layer_.sampling_ratio);
    return taps;
  }

  const PoolBinsFamily family_ = isa_.find<PoolBinsFamily>();
  RoiAlign layer_;
  View src_;
  View rois_;
  View dst_;
  double box_scale_ = 1;
  Rescale reading_;
  Rescale writing_;
  bool in_place_ = false;
  int64_t slab_ = 1;
  int64_t box_shares_ = 1;
  int64_t sums_at_ = 0;
  int64_t boxes_at_ = 0;
  Pair taps_at_{};
  Pair starts_at_{};
};

const bool kHasRoiAlign = Kernels::add<RoiAlign>({construct<RoiAlignKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
