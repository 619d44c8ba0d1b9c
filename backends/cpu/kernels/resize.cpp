#include "backends/cpu/kernels/resize.hpp"

#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/simd/shuffles.hpp"
#include "backends/cpu/simd/sweeps.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

LAYERCHECK_INLINE F32 blended(F32 low, F32 high, F32 weight) {
  return fma(high, weight, low * (1.0F - weight));
}

/// Of kRows rows of outputs that lie between the same two rows of the input.
template <class Codec, bool kBlends, int kRows>
LAYERCHECK_INLINE void resize_rows_across_channels(const ResizeBlock& block, const typename Codec::Stored* src,
                                                   int64_t y) {
  const auto* above = src + block.y.low[y] * block.y.src_stride;
  const auto* below = src + block.y.high[y] * block.y.src_stride;
  F32 downs[kRows];
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows; ++i) downs[i] = splat(block.y.weight[y + i]);
  for (int64_t x = 0; x < block.x.outputs; ++x) {
    const int64_t left = block.x.low[x] * block.x.src_stride;
    const int64_t right = block.x.high[x] * block.x.src_stride;
    const F32 across = splat(block.x.weight[x]);
    float* to = block.dst + y * block.y.dst_stride + x * block.x.dst_stride;
    cover_with_vectors_or_part(block.channels, [&](int64_t at, int count) {
      const auto read = [&](const auto* pixel) { return Codec::decode(load(pixel + at, count), block.zero_point); };
      const F32 upper = kBlends ? blended(read(above + left), read(above + right), across) : read(above + left);
      const F32 lower = kBlends ? blended(read(below + left), read(below + right), across) : upper;
      LAYERCHECK_UNROLL
      for (int i = 0; i < kRows; ++i) {
        store(to + i * block.y.dst_stride + at, kBlends ? blended(upper, lower, downs[i]) : upper, count);
      }
    });
  }
}

LAYERCHECK_INLINE bool has_twin(const ResizeSide& side, int64_t output) {
  return output + 1 < side.outputs && side.low[output + 1] == side.low[output] &&
         side.high[output + 1] == side.high[output];
}

template <class Codec, bool kBlends>
[[gnu::flatten, gnu::noinline]] void resize_across_channels(const ResizeBlock& given) {
  const ResizeBlock block = given;
  const auto* src = static_cast<const typename Codec::Stored*>(block.src);
  for (int64_t y = 0; y < block.y.outputs; ++y) {
    if (has_twin(block.y, y)) {
      resize_rows_across_channels<Codec, kBlends, 2>(block, src, y++);
    } else {
      resize_rows_across_channels<Codec, kBlends, 1>(block, src, y);
    }
  }
}

/// Whether the pixels of each vector of outputs lie within one vector, as they do when an image grows.
bool has_close_taps(const ResizeSide& x) {
  bool are_close = x.outputs >= kLanes;
  cover_with_vectors_or_part(x.outputs,
                             [&](int64_t at, int count) { are_close &= x.high[at + count - 1] - x.low[at] < kLanes; });
  return are_close;
}

/// Whether a vector's worth of the buffer lies after each pixel of the channel.
LAYERCHECK_INLINE bool is_followed(const ResizeBlock& block, int64_t channel) {
  return channel + 1 < block.channels && block.src_channel_stride >= kLanes;
}

/// Calls `take(at, value, count)` with one row of the input at the width of the output.
template <class Codec, bool kBlends, bool kIsClose, class Take>
LAYERCHECK_INLINE void stretch_row(const typename Codec::Stored* row, const ResizeBlock& block, bool may_overread,
                                   Take take) {
  const ResizeSide& x = block.x;
  // One load serves a narrow image. A whole vector is quicker than a part of one.
  const bool is_narrow = kIsClose && block.src_width <= kLanes;
  const F32 whole =
      is_narrow ? Codec::decode(load(row, may_overread ? kLanes : static_cast<int>(block.src_width)), block.zero_point)
                : F32{};
  const auto last_start = static_cast<int32_t>(is_narrow ? 0 : block.src_width - kLanes);
  cover_with_vectors_or_part(x.outputs, [&](int64_t at, int count) {
    const int32_t start = x.low[at] < last_start ? x.low[at] : last_start;
    const F32 near = !kIsClose || is_narrow ? whole : Codec::decode(load(row + start), block.zero_point);
    const auto gather = [&](const int32_t* columns) {
      if constexpr (kIsClose) return pick_lanes(near, load(columns + at) - start);
      Vector<typename Codec::Stored> pixels{};
      LAYERCHECK_UNROLL
      for (int i = 0; i < kLanes; ++i) pixels[i] = row[columns[at + (i < count ? i : 0)]];
      return Codec::decode(pixels, block.zero_point);
    };
    F32 value = gather(x.low);
    if constexpr (kBlends) value = blended(value, gather(x.high), load(x.weight + at, count));
    take(at, value, count);
  });
}

/// Two rows of outputs that copy the same row of the input are written together.
template <class Codec, bool kIsClose>
[[gnu::flatten, gnu::noinline]] void pick_along_rows(ResizeBlock block) {
  if (kIsClose && block.x.outputs < kLanes) __builtin_unreachable();
  for (int64_t channel = 0; channel < block.channels; ++channel) {
    const auto* plane = static_cast<const typename Codec::Stored*>(block.src) + channel * block.src_channel_stride;
    for (int64_t y = 0; y < block.y.outputs; ++y) {
      float* const to = block.dst + channel * block.dst_channel_stride + y * block.y.dst_stride;
      float* const twin = has_twin(block.y, y) ? to + block.y.dst_stride : to;
      stretch_row<Codec, false, kIsClose>(plane + block.y.low[y] * block.y.src_stride, block,
                                          is_followed(block, channel), [&](int64_t at, F32 value, int count) {
                                            store(to + at, value, count);
                                            store(twin + at, value, count);
                                          });
      y += twin != to ? 1 : 0;
    }
  }
}

/// Neighbouring rows of the input have lines of their own, so each is stretched once.
template <class Codec, bool kIsClose>
[[gnu::flatten, gnu::noinline]] void blend_along_rows(ResizeBlock block) {
  if (kIsClose && block.x.outputs < kLanes) __builtin_unreachable();
  // A line keeps the last vector apart from the one that it overlaps, so that each load finds one whole store.
  const auto place_of = [](int64_t at) { return (at + kLanes - 1) & -kLanes; };
  const int64_t line_floats = place_of(block.x.outputs);
  for (int64_t channel = 0; channel < block.channels; ++channel) {
    const auto* plane = static_cast<const typename Codec::Stored*>(block.src) + channel * block.src_channel_stride;
    int32_t held[2] = {-1, -1};
    for (int64_t y = 0; y < block.y.outputs; ++y) {
      const int32_t low = block.y.low[y];
      const int32_t high = block.y.high[y];
      for (int32_t row = held[low & 1] == low ? low + 1 : low; row <= high && held[row & 1] != row; ++row) {
        float* const line = block.lines + (row & 1) * line_floats;
        stretch_row<Codec, true, kIsClose>(plane + row * block.y.src_stride, block, is_followed(block, channel),
                                           [&](int64_t at, F32 value, int) { store(line + place_of(at), value); });
        held[row & 1] = row;
      }
      const float* above = block.lines + (low & 1) * line_floats;
      const float* below = block.lines + (high & 1) * line_floats;
      const F32 down = splat(block.y.weight[y]);
      float* to = block.dst + channel * block.dst_channel_stride + y * block.y.dst_stride;
      cover_with_vectors_or_part(block.x.outputs, [&](int64_t at, int count) {
        store(to + at, blended(load(above), load(below), down), count);
        above += kLanes;
        below += kLanes;
      });
    }
  }
}

template <class Codec>
void resize_stored(const ResizeBlock& block) {
  if (block.lines == nullptr)
    return block.blends ? resize_across_channels<Codec, true>(block) : resize_across_channels<Codec, false>(block);
  if (has_close_taps(block.x))
    return (block.blends ? blend_along_rows<Codec, true> : pick_along_rows<Codec, true>)(block);
  (block.blends ? blend_along_rows<Codec, false> : pick_along_rows<Codec, false>)(block);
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
