// Products with so few rows that packing the other operand would cost as much as multiplying by it.

#include "backends/cpu/kernels/thin_products.hpp"

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

template <int kRows>
LAYERCHECK_INLINE void dot_some_rows(const Planes& planes, int64_t first, const ThinOperand& left) {
  const float* rows = static_cast<const float*>(planes.from) + first * planes.from_stride;
  for (int64_t row = 0; row < left.rows; ++row) {
    F32 sums[kRows]{};
    for_each_vector(planes.columns, [&](int64_t at, int count) {
      const F32 factor = load(left.data + row * left.row_stride + at, count);
      LAYERCHECK_UNROLL
      for (int i = 0; i < kRows; ++i) sums[i] = fma(load(rows + i * planes.from_stride + at, count), factor, sums[i]);
    });
    float* to = static_cast<float*>(planes.to) + row * planes.to_stride + first;
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) to[i] += left.alpha * sum_of_lanes(sums[i]);
  }
}

/// Rows of `from` that are swept side by side. At 32 the hardware loses track of the streams.
constexpr int64_t kBandDepth = 24;
constexpr int kMostBandSums = kTileRows * kTileVectors / 2;

constexpr int64_t kWaysOfL1 = 8;

bool rows_share_a_set(const Planes& planes) {
  return planes.from_stride * kWordBytes % 4096 == 0;
}

/// `factors` is [depth, kRows].
template <int kRows, int kVectors>
[[gnu::noinline]] void add_band_columns(const Planes& band, int64_t column, int count, const float* factors,
                                        float alpha) {
  if (kVectors > 1) count = kLanes;
  // In one set, lines fetched early would only evict each other.
  const bool prefetches = !rows_share_a_set(band);
  F32 sums[kRows][kVectors]{};
  const float* from = static_cast<const float*>(band.from) + column;
#pragma GCC unroll 2
  for (int64_t k = 0; k < band.rows; ++k, from += band.from_stride, factors += kRows) {
    F32 right[kVectors];
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      right[v] = load(from + v * kLanes, count);
      if (prefetches && v * kLanes % kLineFloats == 0) __builtin_prefetch(from + v * kLanes + 2 * kLineFloats);
    }
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[i][v] = multiply_add<0>(sums[i][v], right[v], splat(factors[i]));
    }
  }
  // All loads come first: they would wait for any store to a row a multiple of 4 KB away.
  float* const to = static_cast<float*>(band.to) + column;
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    F32& sum = sums[i / kVectors][i % kVectors];
    sum = fma(sum, splat(alpha), load(to + i / kVectors * band.to_stride + i % kVectors * kLanes, count));
  }
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i)
    store(to + i / kVectors * band.to_stride + i % kVectors * kLanes, sums[i / kVectors][i % kVectors], count);
}

/// For a `left` of at most kRows.
template <int kRows>
void add_band(Planes band, ThinOperand left) {
  if constexpr (kRows > 1) {
    if (left.rows < kRows) return add_band<kRows - 1>(band, left);
  }
  float factors[kBandDepth * kRows];
  for (int64_t k = 0; k < band.rows; ++k) {
    for (int i = 0; i < kRows; ++i) factors[k * kRows + i] = left.data[i * left.row_stride + k * left.depth_stride];
  }
  int64_t at = 0;
  if constexpr (kRows <= 2 && kLanes < kLineFloats) {  // Two vectors of so few rows would wait on their own sums.
    for (; at + 4 * kLanes <= band.columns; at += 4 * kLanes)
      add_band_columns<kRows, 4>(band, at, kLanes, factors, left.alpha);
  }
  for (; at + 2 * kLanes <= band.columns; at += 2 * kLanes)
    add_band_columns<kRows, 2>(band, at, kLanes, factors, left.alpha);
  for (; at < band.columns; at += kLanes)
    add_band_columns<kRows, 1>(band, at, static_cast<int>(smaller(kLanes, band.columns - at)), factors, left.alpha);
}

void add_scaled_rows(const Planes& planes, const ThinOperand& left) {
  const int64_t passes = (left.rows + kMostBandSums - 1) / kMostBandSums;
  const int64_t height = (left.rows + passes - 1) / passes;
  // The fewest rows have little to load and store between bands, and gain if the hardware's prefetches stay in L1.
  const int64_t depth = kLanes < kLineFloats && left.rows <= 2 && rows_share_a_set(planes) ? kWaysOfL1 : kBandDepth;
  for (int64_t k = 0; k < planes.rows; k += depth) {
    for (int64_t top = 0; top < left.rows; top += height) {
      add_band<kMostBandSums>({static_cast<const float*>(planes.from) + k * planes.from_stride, planes.from_stride,
                               static_cast<float*>(planes.to) + top * planes.to_stride, planes.to_stride,
                               smaller(depth, planes.rows - k), planes.columns},
                              {left.data + top * left.row_stride + k * left.depth_stride, left.row_stride,
                               left.depth_stride, smaller(height, left.rows - top), left.alpha});
    }
  }
}

[[gnu::flatten]] void add_dot_products(const Planes& planes, const ThinOperand& left) {
  constexpr int kRows = 8;
  int64_t row = 0;
  for (; row + kRows <= planes.rows; row += kRows) dot_some_rows<kRows>(planes, row, left);
  for (; row < planes.rows; ++row) dot_some_rows<1>(planes, row, left);
}

LAYERCHECK_VARIANT(ThinProductFamily, .add_scaled_rows = add_scaled_rows, .add_dot_products = add_dot_products);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
