#include "backends/cpu/kernels/depthwise.hpp"

#include <utility>

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// Sums of neighbouring output pixels, which share each load of a weight, by vectors of channels, which share the work
/// of addressing a pixel.
template <int kPixels, int kVectors>
using GroupSums = F32[kPixels][kVectors];

constexpr int kGroupPixels = 7;
constexpr int kGroupVectors = kTileVectors == 4 ? 2 : 1;

/// Output rows that take turns, so that the input rows which they share are still in L1.
constexpr int kBandRows = 4;

/// Whether one channel of all pixels falls into an eighth of the sets of L1, or fewer.
[[maybe_unused]] bool crowds_cache(const Window& window) {
  return window.x.stride % (8 * kLineFloats) == 0;
}

/// The taps of one output that lie inside the image.
struct InsideTaps {
  int64_t first;
  int64_t count;
  int64_t offset;  ///< Of the first, in elements.
};

InsideTaps inside_taps(const WindowSide& side, int64_t taps, int64_t output) {
  const int64_t start = side.origin + output * side.step;
  int64_t first = 0;
  while (first < taps && start + first * side.tap_step < 0) ++first;
  while (taps > first && start + (taps - 1) * side.tap_step >= side.size) --taps;
  return {first, taps - first, taps > first ? (start + first * side.tap_step) * side.stride : 0};
}

/// A few columns of a band of output rows.
struct PixelGroup {
  const InsideTaps* y;  ///< By row.
  int64_t rows;
  int64_t left;  ///< The column of the first tap.
  int64_t pixels;
  float* to;
};

/// Adds one kernel row to a group's sums, for any window.
struct AnyRow {
  template <bool kAtEdge, int kPixels, int kVectors>
  LAYERCHECK_INLINE static void add(GroupSums<kPixels, kVectors>& sums, const float* row, const float* weights,
                                    const DepthwiseFilter& filter, const WindowSide& x, int64_t left, int count) {
    for (int64_t tap = 0; tap < filter.width; ++tap, left += x.tap_step) {
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const F32 weight = load(weights + tap * filter.stride + v * kLanes);
        LAYERCHECK_UNROLL
        for (int i = 0; i < kPixels; ++i) {
          const int64_t column = left + i * x.step;
          if (kAtEdge && !is_inside(x, column)) continue;
          sums[i][v] = fma(load(row + column * x.stride + v * kLanes, count), weight, sums[i][v]);
        }
      }
    }
  }
};

/// Gives each lane one member of its group.
template <int kGroup, int kMember, int... kPlaces>
LAYERCHECK_INLINE F32 spread_member(F32 value, std::integer_sequence<int, kPlaces...> /*places*/) {
  return __builtin_shufflevector(value, value, (kPlaces / kGroup * kGroup + kMember)...);
}

/// The same without dilation, loading each input once.
template <int kWidth, int kStep, int kGroup = 1, int kMember = 0>
struct SlidingRow {
  template <bool kAtEdge, int kPixels, int kVectors>
  LAYERCHECK_INLINE static void add(GroupSums<kPixels, kVectors>& sums, const float* row, const float* weights,
                                    const DepthwiseFilter& filter, const WindowSide& x, int64_t left, int count) {
    F32 taps[kWidth][kVectors];
    LAYERCHECK_UNROLL
    for (int tap = 0; tap < kWidth; ++tap, weights += filter.stride) {
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) taps[tap][v] = load(weights + v * kLanes);
    }
    constexpr int kInputs = (kPixels - 1) * kStep + kWidth;
    const int64_t first = -left;
    const int64_t end = x.size - left;
    const float* pixel = row + left * x.stride;
    LAYERCHECK_UNROLL
    for (int i = 0; i < kInputs; ++i, pixel += x.stride) {
      if (i % kStep >= kWidth) continue;
      forget_origin(pixel);
      if (kAtEdge && __builtin_expect(i < first || i >= end, 0)) continue;
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const F32 value =
            spread_member<kGroup, kMember>(load(pixel + v * kLanes, count), std::make_integer_sequence<int, kLanes>{});
        LAYERCHECK_UNROLL
        for (int tap = i % kStep; tap < kWidth; tap += kStep) {
          const int output = (i - tap) / kStep;
          if (output >= 0 && output < kPixels) sums[output][v] = fma(value, taps[tap][v], sums[output][v]);
        }
      }
    }
    if constexpr (kMember + 1 < kGroup) {
      forget_origin(row);  // Or the inputs would be kept for the next member, on the stack.
      SlidingRow<kWidth, kStep, kGroup, kMember + 1>::template add<kAtEdge>(sums, row, weights, filter, x, left, count);
    }
  }
};

/// A row of any width without dilation, as sliding rows of four, two and one tap.
template <int kStep>
struct PiecewiseRow {
  template <bool kAtEdge, int kPixels, int kVectors>
  LAYERCHECK_INLINE static void add(GroupSums<kPixels, kVectors>& sums, const float* row, const float* weights,
                                    const DepthwiseFilter& filter, const WindowSide& x, int64_t left, int count) {
    for (const int64_t end = left + (filter.width & ~3); left != end; left += 4, weights += 4 * filter.stride)
      SlidingRow<4, kStep>::template add<kAtEdge>(sums, row, weights, filter, x, left, count);
    if ((filter.width & 2) != 0) {
      SlidingRow<2, kStep>::template add<kAtEdge>(sums, row, weights, filter, x, left, count);
      left += 2;
      weights += 2 * filter.stride;
    }
    if ((filter.width & 1) != 0)
      SlidingRow<1, kStep>::template add<kAtEdge>(sums, row, weights, filter, x, left, count);
  }
};

template <class Row, bool kAtEdge, int kPixels, int kVectors>
LAYERCHECK_INLINE void convolve_channels(const PixelGroup& group, const Window& window, const DepthwiseFilter& filter,
                                         const OutputBlock& dst, int64_t channel, int count) {
  const int64_t row_step = window.y.tap_step * window.y.stride;
  const int64_t weights_step = filter.group * filter.width * filter.stride;
  for (int64_t row = 0; row < group.rows; ++row) {
    const InsideTaps y = group.y[row];
    const float* from = static_cast<const float*>(window.data) + y.offset + channel;
    const float* weights = filter.weights + y.first * weights_step + channel;
    GroupSums<kPixels, kVectors> sums;
    for_each_sum(sums, [&](F32& sum, int, int column) { sum = load(dst.bias + channel + column, count); });
    for (int64_t tap = 0; tap < y.count; ++tap, from += row_step, weights += weights_step)
      Row::template add<kAtEdge>(sums, from, weights, filter, window.x, group.left, count);
    if (dst.bounds != nullptr) {
      for_each_sum(
          sums, [&](F32& sum, int, int) { sum = clamp(sum, splat(dst.bounds->lowest), splat(dst.bounds->highest)); });
    } else if (filter.integer_sums) {
      for_each_sum(sums, [](F32& sum, int, int) { sum = bits_as<F32>(__builtin_convertvector(sum, I32)); });
    }
    float* to = group.to + row * dst.row_stride + channel;
    LAYERCHECK_UNROLL
    for (int i = 0; i < kPixels; ++i, to += dst.pixel_stride) {
      if (kAtEdge && i >= group.pixels) break;
      forget_origin(to);
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        store(to + v * kLanes, sums[i][v], count);
        __builtin_prefetch(to + (kVectors + v) * kLanes, 1);
      }
    }
  }
}

template <class Row, bool kAtEdge, int kPixels, int kVectors>
[[gnu::flatten, gnu::noinline]] void convolve_group(PixelGroup group, Window window, DepthwiseFilter filter,
                                                    OutputBlock dst) {
  int64_t channel = 0;
  for (; channel + kVectors * kLanes <= dst.channels; channel += kVectors * kLanes)
    convolve_channels<Row, kAtEdge, kPixels, kVectors>(group, window, filter, dst, channel, kLanes);
  for (; channel < dst.channels; channel += kLanes) {
    const auto count = static_cast<int>(smaller(kLanes, dst.channels - channel));
    convolve_channels<Row, kAtEdge, kPixels, 1>(group, window, filter, dst, channel, count);
  }
}

template <class Row, int kPixels = kGroupPixels, int kVectors = kGroupVectors>
void convolve_block(const Window& window, const DepthwiseFilter& filter, const OutputBlock& dst) {
  const int64_t reach = (kPixels - 1) * window.x.step + (filter.width - 1) * window.x.tap_step;
  // Strided rows share less, and fewer at a time suit the hardware's prefetcher.
  const int64_t band = kLanes == 8 && crowds_cache(window) ? 1 : window.y.step == 1 ? kBandRows : 2;
  for (int64_t top = 0; top < dst.rows; top += band) {
    const int64_t rows = smaller(band, dst.rows - top);
    InsideTaps y[kBandRows];
    for (int64_t row = 0; row < rows; ++row) y[row] = inside_taps(window.y, filter.height, top + row);
    for (int64_t column = 0; column < dst.columns; column += kPixels) {
      const PixelGroup group{y, rows, window.x.origin + column * window.x.step, smaller(kPixels, dst.columns - column),
                             dst.data + top * dst.row_stride + column * dst.pixel_stride};
      const bool at_edge = group.left < 0 || group.left + reach >= window.x.size || group.pixels < kPixels;
      (at_edge ? convolve_group<Row, true, kPixels, kVectors>
               : convolve_group<Row, false, kPixels, kVectors>)(group, window, filter, dst);
    }
  }
}

void depthwise(const Window& window, const DepthwiseFilter& filter, const OutputBlock& dst) {
  const auto slides = [&](int64_t width, int step) {
    return filter.width == width && window.x.step == step && window.x.tap_step == 1;
  };
  if (filter.group == kSmallGroup) {
    return slides(3, 1) ? convolve_block<SlidingRow<3, 1, kSmallGroup>, kGroupPixels, 1>(window, filter, dst)
                        : convolve_block<SlidingRow<3, 2, kSmallGroup>, kGroupPixels, 1>(window, filter, dst);
  }
  if constexpr (kLanes == 8) {
    // Two vectors use up a line while it is there.
    if (crowds_cache(window) && slides(3, 1)) return convolve_block<SlidingRow<3, 1>, 4, 2>(window, filter, dst);
    if (crowds_cache(window) && slides(3, 2)) return convolve_block<SlidingRow<3, 2>, 4, 2>(window, filter, dst);
  }
  if (slides(3, 1)) return convolve_block<SlidingRow<3, 1>>(window, filter, dst);
  if (slides(3, 2)) return convolve_block<SlidingRow<3, 2>>(window, filter, dst);
  if (slides(5, 1)) return convolve_block<SlidingRow<5, 1>>(window, filter, dst);
  if (slides(7, 1)) return convolve_block<SlidingRow<7, 1>>(window, filter, dst);
  if (slides(filter.width, 1)) return convolve_block<PiecewiseRow<1>>(window, filter, dst);
  if (slides(filter.width, 2)) return convolve_block<PiecewiseRow<2>>(window, filter, dst);
  convolve_block<AnyRow>(window, filter, dst);
}

LAYERCHECK_VARIANT(DepthwiseFamily, .convolve = depthwise);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
