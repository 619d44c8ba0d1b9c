#include "backends/cpu/kernels/resize.hpp"

#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

LAYERCHECK_INLINE F32 blended(F32 low, F32 high, F32 weight) {
  return fma(high, weight, low * (1.0F - weight));
}

template <class Codec, bool kBlends>
[[gnu::flatten, gnu::noinline]] void resize_across_channels(ResizeBlock block) {
  const auto* src = static_cast<const typename Codec::Stored*>(block.src);
  for (int64_t y = 0; y < block.y.outputs; ++y) {
    const auto* above = src + block.y.low[y] * block.y.src_stride;
    const auto* below = src + block.y.high[y] * block.y.src_stride;
    const F32 down = splat(block.y.weight[y]);
    for (int64_t x = 0; x < block.x.outputs; ++x) {
      const int64_t left = block.x.low[x] * block.x.src_stride;
      const int64_t right = block.x.high[x] * block.x.src_stride;
      const F32 across = splat(block.x.weight[x]);
      float* to = block.dst + y * block.y.dst_stride + x * block.x.dst_stride;
      for_each_vector(block.channels, [&](int64_t at, int count) {
        const auto read = [&](const auto* pixel) { return Codec::decode(load(pixel + at, count), block.zero_point); };
        F32 value = read(above + left);
        if constexpr (kBlends) {
          value = blended(blended(value, read(above + right), across),
                          blended(read(below + left), read(below + right), across), down);
        }
        store(to + at, value, count);
      });
    }
  }
}

/// One row of the input at the width of the output.
template <class Codec, bool kBlends>
[[gnu::flatten, gnu::noinline]] void stretch_row(const typename Codec::Stored* row, int32_t zero_point, ResizeSide x,
                                                 float* line) {
  for_each_vector(x.outputs, [&](int64_t at, int count) {
    const auto gather = [&](const int32_t* columns) {
      Vector<typename Codec::Stored> pixels{};
      LAYERCHECK_UNROLL
      for (int i = 0; i < kLanes; ++i) pixels[i] = row[columns[at + (i < count ? i : 0)]];
      return Codec::decode(pixels, zero_point);
    };
    F32 value = gather(x.low);
    if constexpr (kBlends) value = blended(value, gather(x.high), load(x.weight + at, count));
    store(line + at, value, count);
  });
}

/// Neighbouring rows of the input have lines of their own, so each is stretched once.
template <class Codec, bool kBlends>
[[gnu::noinline]] void resize_along_rows(ResizeBlock block) {
  for (int64_t channel = 0; channel < block.channels; ++channel) {
    const auto* plane = static_cast<const typename Codec::Stored*>(block.src) + channel * block.src_channel_stride;
    int32_t held[2] = {-1, -1};
    const auto line_of = [&](int32_t row) -> const float* {
      float* line = block.lines + row % 2 * block.x.outputs;
      if (held[row % 2] != row)
        stretch_row<Codec, kBlends>(plane + row * block.y.src_stride, block.zero_point, block.x, line);
      held[row % 2] = row;
      return line;
    };
    for (int64_t y = 0; y < block.y.outputs; ++y) {
      const float* above = line_of(block.y.low[y]);
      const float* below = line_of(block.y.high[y]);
      const F32 down = splat(block.y.weight[y]);
      float* to = block.dst + channel * block.dst_channel_stride + y * block.y.dst_stride;
      for_each_vector(block.x.outputs, [&](int64_t at, int count) {
        const F32 value = load(above + at, count);
        store(to + at, kBlends ? blended(value, load(below + at, count), down) : value, count);
      });
    }
  }
}

template <class Codec>
void resize_stored(const ResizeBlock& block) {
  if (block.lines == nullptr)
    return block.blends ? resize_across_channels<Codec, true>(block) : resize_across_channels<Codec, false>(block);
  block.blends ? resize_along_rows<Codec, true>(block) : resize_along_rows<Codec, false>(block);
}

void resize_block(const ResizeBlock& block) {
  if (block.dtype == DType::f32) return resize_stored<F32Codec>(block);
  if (block.dtype == DType::f16) return resize_stored<F16Codec>(block);
  if (block.dtype == DType::bf16) return resize_stored<BF16Codec>(block);
  if (block.dtype == DType::qasymm8) return resize_stored<U8Codec>(block);
  if (block.dtype == DType::qasymm8_signed) return resize_stored<S8Codec>(block);
  unhandled_type("resize", block.dtype);
}

LAYERCHECK_VARIANT(ResizeFamily, .resize = resize_block);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
