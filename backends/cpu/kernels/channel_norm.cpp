#include "backends/cpu/kernels/channel_norm.hpp"

#include "backends/cpu/simd/float_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// Measures kCount pixels in registers, and merges that with the `earlier` ones.
template <int kCount>
LAYERCHECK_INLINE void merge_pixels(const PixelRun& run, int64_t first, int64_t step, int64_t earlier, float* means,
                                    float* squares) {
  const float share = kCount / static_cast<float>(earlier + kCount);
  const float weight = share * static_cast<float>(earlier);
  for_each_vector(run.channels, [&](int64_t at, int count) {
    F32 values[kCount];
    F32 sums[2] = {};
    const F32 before = load(means + at);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kCount; ++i) {
      values[i] = load_floats(run.data, (first + i * step) * run.stride + at, count);
      sums[i % 2] = i < 2 ? values[i] : sums[i % 2] + values[i];
    }
    const F32 mean = (sums[0] + sums[1]) * (1.0F / kCount);
    const F32 gap = mean - before;
    F32 parts[2] = {gap * weight * gap, F32{}};
    LAYERCHECK_UNROLL
    for (int i = 0; i < kCount; ++i) parts[i % 2] = fma(values[i] - mean, values[i] - mean, parts[i % 2]);
    store(means + at, fma(gap, splat(share), before));
    store(squares + at, load(squares + at) + (parts[0] + parts[1]));
  });
}

template <DType kType>
[[gnu::flatten, gnu::noinline]] void measure_channels_of(PixelRun run, float* means, float* squares) {
  constexpr int kStreams = 8;
  run.data.dtype = kType;
  for (int64_t at = 0; at < run.channels; at += kLanes) {
    store(means + at, F32{});
    store(squares + at, F32{});
  }
  const int64_t spacing = stream_spacing(run.pixels, kStreams);
  for (int64_t i = 0; i < spacing; ++i) merge_pixels<kStreams>(run, i, spacing, i * kStreams, means, squares);
  for (int64_t i = spacing * kStreams; i < run.pixels; ++i) merge_pixels<1>(run, i, 0, i, means, squares);
}

void measure_channels(const PixelRun& run, float* means, float* squares) {
  with_float_type(run.data.dtype, [&]<DType kType>() { measure_channels_of<kType>(run, means, squares); });
}

template <DType kFrom, DType kTo>
[[gnu::flatten, gnu::noinline]] void scale_channels_of(PixelRun src, FloatRows dst, int64_t dst_stride,
                                                       const float* means, const float* factors, const float* biases) {
  src.data.dtype = kFrom;
  dst.dtype = kTo;
  for (int64_t pixel = 0; pixel < src.pixels; ++pixel) {
    for_each_vector_unrolled(src.channels, [&](int64_t at, int count) {
      const F32 distance = load_floats(src.data, pixel * src.stride + at, count) - load(means + at);
      store_floats(dst, pixel * dst_stride + at, fma(distance, load(factors + at), load(biases + at)), count);
    });
  }
}

void scale_channels(const PixelRun& src, FloatRows dst, int64_t dst_stride, const float* means, const float* factors,
                    const float* biases) {
  with_float_type(src.data.dtype, [&]<DType kType>() {
    (dst.dtype == kType ? scale_channels_of<kType, kType>
                        : scale_channels_of<kType, DType::f32>)(src, dst, dst_stride, means, factors, biases);
  });
}

LAYERCHECK_VARIANT(ChannelNormFamily, .measure = measure_channels, .scale = scale_channels);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
