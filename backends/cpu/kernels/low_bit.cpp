#include "backends/cpu/kernels/low_bit.hpp"

#include "backends/cpu/simd/blocks.hpp"
#include "backends/cpu/simd/codecs.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

template <class Codec>
struct ByteRun {
  static constexpr int kValues = kByteRun;
  typename Codec::Stored codes[kByteRun];
};

/// One row's values, a vector at a time.
template <class Layout>
struct LowBitReader {
  const Layout* blocks;
  float scale;
  int32_t zero_point;

  LAYERCHECK_INLINE LowBitReader(const LowBitRows& rows, int64_t row)
      : blocks(reinterpret_cast<const Layout*>(rows.data + row * rows.row_bytes)),
        scale(rows.scales == nullptr ? 1 : rows.scales[row]),
        zero_point(rows.zero_point) {}

  template <class Codec>
  LAYERCHECK_INLINE F32 read(const ByteRun<Codec>& run, int i) const {
    return Codec::decode(load(run.codes + i), zero_point) * scale;
  }
  template <class Block>
  LAYERCHECK_INLINE F32 read(const Block& block, int i) const {
    return decode_vector(block, i);
  }

  /// Calls `take(position, values, which)`, with `which` alternating between 0 and 1 within a block.
  template <class Take>
  LAYERCHECK_INLINE void for_each(int64_t count, Take take) const {
    // One group of a K-quant at a time: more would only make the code long.
    constexpr int kUnrolled = Layout::kValues < 32 ? Layout::kValues : 32;
    for (int64_t index = 0; index < count; ++index) {
      __builtin_prefetch(reinterpret_cast<const char*>(blocks + index) + 1024);
      for (int first = 0; first < Layout::kValues; first += kUnrolled) {
        LAYERCHECK_UNROLL
        for (int i = 0; i < kUnrolled; i += kLanes)
          take(index * Layout::kValues + first + i, read(blocks[index], first + i), i / kLanes % 2);
      }
    }
  }
};

template <class Action>
LAYERCHECK_INLINE void with_low_bit_layout(DType dtype, Action action) {
  if (dtype == DType::f8e4m3) return action.template operator()<ByteRun<E4m3Codec>>();
  if (dtype == DType::f8e5m2) return action.template operator()<ByteRun<E5m2Codec>>();
  if (dtype == DType::qasymm8) return action.template operator()<ByteRun<U8Codec>>();
  if (dtype == DType::qasymm8_signed) return action.template operator()<ByteRun<S8Codec>>();
  with_block_layout(dtype, action);
}

template <class Layout>
[[gnu::flatten, gnu::noinline]] void decode_rows(const LowBitRows rows, float* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows.rows; ++row, to += to_stride)
    LowBitReader<Layout>(rows, row).for_each(rows.blocks, [=](int64_t at, F32 values, int) { store(to + at, values); });
}

/// With fewer than kRows rows on the left, the last is repeated.
template <class Layout, int kRows>
[[gnu::flatten, gnu::noinline]] void dot_rows(const LowBitRows weights, const LowBitDots dots) {
  const float* left[kRows];
  for (int i = 0; i < kRows; ++i) left[i] = reinterpret_cast<const float*>(dots.left[smaller(i, dots.left_rows - 1)]);
  for (int64_t row = 0; row < weights.rows; ++row) {
    F32 sums[kRows][2] = {};
    LowBitReader<Layout>(weights, row).for_each(weights.blocks, [&](int64_t at, F32 values, int which) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kRows; ++i) sums[i][which] = fma(values, load(left[i] + at), sums[i][which]);
    });
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      F32 total = splat(sum_of_lanes(sums[i][0] + sums[i][1]) + dots.bias[row]);
      if (dots.bounds != nullptr) total = clamp(total, splat(dots.bounds->lowest), splat(dots.bounds->highest));
      if (i < dots.left_rows) dots.dst[i * dots.dst_stride + row] = total[0];
    }
  }
}

void decode_blocks(const LowBitRows& rows, float* to, int64_t to_stride) {
  with_low_bit_layout(rows.dtype, [&]<class Layout>() { decode_rows<Layout>(rows, to, to_stride); });
}

void multiply_low_bit(const LowBitRows& weights, const LowBitDots& dots) {
  with_low_bit_layout(weights.dtype, [&]<class Layout>() {
    dots.left_rows == 1 ? dot_rows<Layout, 1>(weights, dots) : dot_rows<Layout, kMostDottedRows>(weights, dots);
  });
}

LAYERCHECK_VARIANT(LowBitFamily, .decode_blocks = decode_blocks, .multiply = multiply_low_bit);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
