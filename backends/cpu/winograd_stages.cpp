#include "backends/cpu/winograd_stages.hpp"

#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

const WinogradKernels& find_transforms(const Isa& isa, const WinogradTiling& tiling) {
  for (const WinogradKernels& each : isa.find<WinogradFamily>().tilings) {
    if (Pair{each.tile[0], each.tile[1]} == tiling.tile && Pair{each.kernel[0], each.kernel[1]} == tiling.kernel)
      return each;
  }
  throw std::logic_error("no Winograd transforms for this tile and kernel");
}

/// The output pixels of a block of tiles, overhang included.
Block covered_pixels(const Block& tiles, const Pair& tile) {
  return {tiles.images,
          {tiles.rows.first * tile[0], tiles.rows.count * tile[0]},
          {tiles.columns.first * tile[1], tiles.columns.count * tile[1]}};
}

TileGrid grid_of(const View& tiles, int64_t image) {
  const View one = tiles.at(1, image);
  return {one.floats(), one.extents[1], one.extents[2], one.extents[3], one.strides[0], one.strides[2]};
}

}  // namespace

int64_t tiles_per_block(const WinogradTiling& tiling, int64_t channels) {
  // As many as stay in L2, but enough to hide the reading of the transformed weights.
  constexpr int64_t kBytesInL2 = 600 << 10;
  constexpr int64_t kFewest = 56;
  const int64_t tile_bytes = tiling.points() * (channels + kWinogradSlab) * kWordBytes;
  return std::min(std::max(kBytesInL2 / tile_bytes, channels > 128 ? kFewest : 30), rows_that_fit(tile_bytes / 2));
}

Blocking block_tiles(const WinogradTiling& tiling, int64_t batch, int64_t channels) {
  return {{batch, tiling.grid()[0], tiling.grid()[1]}, tiles_per_block(tiling, channels), [](const Volume&) {
            return true;
          }};
}

TileStore::TileStore(const Isa& isa, ScratchPlan& scratch, int64_t points, int64_t tiles, int64_t channels)
    : points_(points), tile_stride_(round_up(channels, isa.lanes)) {
  // An odd number of cache lines, so that a tile's points fall into different cache sets.
  point_stride_ = (ceil_div(tiles * tile_stride_, kLineFloats) | 1) * kLineFloats;
  at_ = scratch.reserve_floats(points * point_stride_);
}

View TileStore::view(std::byte* scratch, const Block& block, int64_t channels) const {
  const View extents{.rank = 5,
                     .extents = {points_, block.images.count, block.rows.count, block.columns.count, channels}};
  View view = extents.packed_at(scratch + at_, DType::f32, tile_stride_);
  view.strides[0] = point_stride_;
  return view;
}

WinogradInput::WinogradInput(const Isa& isa, const WinogradTiling& tiling, const Sides& pad)
    : isa_(isa),
      kernels_(find_transforms(isa, tiling)),
      tile_(tiling.tile),
      reach_{.kernel = tiling.kernel, .pad = {pad[0], pad[1]}} {}

void WinogradInput::plan(ScratchPlan& scratch, const TensorDesc& src, const Volume& largest) {
  src_ = View::of(src).channels_last();
  if (src.dtype == DType::f32 && src_.has_dense_rows()) return;
  slab_ = std::min<int64_t>(src_.columns(), src_.has_dense_rows() ? 64 : 16);
  stager_ = WindowStager(reach_, {1, largest[1] * tile_[0], largest[2] * tile_[1]}, slab_, DType::f32);
  window_at_ = scratch.reserve(stager_.bytes());
}

void WinogradInput::run(const Buffer* src, const Block& block, const View& tiles, std::byte* scratch) const {
  const Block pixels = covered_pixels(block, tile_);
  for (int64_t i = 0; i < block.images.count; ++i) {
    const View image = src_.in(src).at(0, block.images.first + i);
    if (slab_ == 0) {
      kernels_.input(window_in_place(reach_, image, pixels), grid_of(tiles, i));
      continue;
    }
    for (int64_t first = 0; first < image.columns(); first += slab_) {
      const Range channels{first, std::min(slab_, image.columns() - first)};
      kernels_.input(stager_.stage(isa_, image.slice(2, channels), pixels, scratch + window_at_),
                     grid_of(tiles.slice(4, channels), i));
    }
  }
}

WinogradFilter::WinogradFilter(const Isa& isa, const WinogradTiling& tiling, int64_t filters)
    : isa_(isa),
      kernels_(find_transforms(isa, tiling)),
      taps_(tiling.kernel[0] * tiling.kernel[1]),
      points_(tiling.points()),
      stride_(round_up(filters, isa.lanes) + isa.lanes) {}

View WinogradFilter::run(const View& weights, float* scratch) const {
  const View by_tap = weights.permuted({2, 3, 1, 0});
  const int64_t inputs = by_tap.extents[2];
  const int64_t outputs = by_tap.extents[3];
  View staged = by_tap.packed_at(scratch, DType::f32);
  staged.strides[0] = by_tap.extents[1] * stride_;
  staged.strides[1] = stride_;
  transfer(isa_, by_tap, staged);
  View result = View::dense(scratch + taps_ * stride_, DType::f32, {points_, inputs, outputs});
  result.strides[0] = stride_;
  kernels_.filter({scratch, stride_, result.floats(), stride_, taps_, inputs * outputs});
  return result;
}

WinogradOutput::WinogradOutput(const Isa& isa, const WinogradTiling& tiling, const Problem& problem,
                               const Constants& constants, const ActivationFunction& activation)
    : kernels_(find_transforms(isa, tiling)), tile_(tiling.tile), stage_(isa, problem, constants, activation) {}

void WinogradOutput::plan(ScratchPlan& scratch, const TensorDesc& dst, const Volume& largest) {
  dst_ = View::of(dst).channels_last();
  if (OutputStage::can_sum_into(dst_)) return;
  sums_at_ =
      scratch.reserve_floats(largest[1] * tile_[0] * largest[2] * tile_[1] * std::min(kWinogradSlab, dst_.columns()));
}

void WinogradOutput::run(const View& tiles, const Block& block, int64_t channel, const Buffer* dst,
                         std::byte* scratch) const {
  Block pixels = covered_pixels(block, tile_);
  pixels.rows.count = std::min(pixels.rows.count, dst_.extents[1] - pixels.rows.first);
  pixels.columns.count = std::min(pixels.columns.count, dst_.extents[2] - pixels.columns.first);
  const bool direct = OutputStage::can_sum_into(dst_);
  const int64_t step = dst_.has_dense_rows() ? kWinogradSlab : 16;  // Few planes at a time stay in L1.
  for (int64_t i = 0; i < block.images.count; ++i) {
    for (int64_t first = 0; first < tiles.columns(); first += step) {
      const int64_t count = std::min(step, tiles.columns() - first);
      const View target = pixels.of(dst_.in(dst)).at(0, i).slice(2, {channel + first, count});
      const View sums = direct ? target : target.packed_at(scratch + sums_at_, DType::f32);
      kernels_.output(grid_of(tiles.slice(4, {first, count}), i), stage_.block(sums, channel + first));
      stage_.finish(sums, target, channel + first);
    }
  }
}

}  // namespace layercheck::cpu
