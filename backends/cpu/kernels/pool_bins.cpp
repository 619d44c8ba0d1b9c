#include "backends/cpu/kernels/pool_bins.hpp"

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

struct TapRange {
  const BinTaps::Tap* begin;
  const BinTaps::Tap* end;
};

TapRange taps_of_bin(const BinTaps& side, int64_t bin) {
  return {side.taps + side.starts[bin], side.taps + side.starts[bin + 1]};
}

template <int kVectors>
LAYERCHECK_INLINE void pool_channels(const float* image, TapRange rows, TapRange columns, float* to, int count) {
  F32 sums[kVectors]{};
  for (const BinTaps::Tap* y = rows.begin; y != rows.end; ++y) {
    for (const BinTaps::Tap* x = columns.begin; x != columns.end; ++x) {
      const F32 weight = splat(y->weight * x->weight);
      const float* pixel = image + y->offset + x->offset;
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[v] = fma(load(pixel + v * kLanes, count), weight, sums[v]);
    }
  }
  LAYERCHECK_UNROLL
  for (int v = 0; v < kVectors; ++v) store(to + v * kLanes, sums[v], count);
}

[[gnu::flatten]] void pool_bins(const float* image, const BinTaps& y, const BinTaps& x, const OutputBlock& dst) {
  constexpr int kVectors = 4;
  for (int64_t row = 0; row < dst.rows; ++row) {
    for (int64_t column = 0; column < dst.columns; ++column) {
      const TapRange rows = taps_of_bin(y, row);
      const TapRange columns = taps_of_bin(x, column);
      float* to = dst.data + row * dst.row_stride + column * dst.pixel_stride;
      int64_t done = 0;
      for (; done + kVectors * kLanes <= dst.channels; done += kVectors * kLanes) {
        pool_channels<kVectors>(image + done, rows, columns, to + done, kLanes);
      }
      for_each_vector(dst.channels - done, [&](int64_t at, int count) {
        pool_channels<1>(image + done + at, rows, columns, to + done + at, count);
      });
    }
  }
}

LAYERCHECK_VARIANT(PoolBinsFamily, .pool_bins = pool_bins);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
