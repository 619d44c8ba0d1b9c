// NEON's bf16 matrix multiply: two rows times two columns, four values deep. It adds two exact products and then adds
// that to the sum, rounding to odd both times, and it takes subnormals as zero. Each of those additions errs twice as
// much as one that rounds to nearest, but the sum takes half as many, so the budget of an f32 accumulator holds.

#include "backends/cpu/kernels/half_tiles.hpp"
#include "backends/cpu/simd/register_tile.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)

/// Three pairs make 24 sums, which leaves eight registers for the operands.
constexpr int kPairedTileRows = 6;
constexpr int64_t kStepWords = 2;

/// Each vector holds the four values of one row or column, then those of the next.
struct Bf16Squares : PlainWords<DType::f32> {
  template <int kWord>
  LAYERCHECK_INLINE static F32 add_product(F32 sum, F32 right, F32 left) {
    asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(left), "w"(right));
    return sum;
  }
};

template <int kRows, int kVectors>
LAYERCHECK_INLINE void multiply_paired_tile(const Tile& tile, int64_t top, const std::byte*& prefetch) {
  constexpr int kPairs = (kRows + 1) / 2;
  F32 squares[kPairs][2 * kVectors]{};
  const float* pairs[kPairs];
  LAYERCHECK_UNROLL
  for (int i = 0; i < kPairs; ++i) pairs[i] = reinterpret_cast<const float*>(tile.rows[top + 2 * i]);
  const auto* panel = reinterpret_cast<const float*>(tile.panel);
  const auto step = [&] {
    F32 left[kPairs];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kPairs; ++i) {
      left[i] = load(pairs[i]);
      pairs[i] += kLanes;
    }
    LAYERCHECK_UNROLL
    for (int j = 0; j < 2 * kVectors; ++j, panel += kLanes) {
      const F32 right = load(panel);
      LAYERCHECK_UNROLL
      for (int i = 0; i < kPairs; ++i) squares[i][j] = Bf16Squares::add_product<0>(squares[i][j], right, left[i]);
    }
  };
  for (int64_t rounds = tile.words / (2 * kStepWords); rounds > 0; --rounds) {
    __builtin_prefetch(prefetch, 0, 2);
    prefetch += tile.prefetch_step;
    step();
    step();
  }
  if (tile.words % (2 * kStepWords) != 0) step();

  F32 sums[kRows][kVectors];
  for_each_sum(sums, [&](F32& sum, int row, int column) {
    const F32 first = squares[row / 2][column / 2];
    const F32 second = squares[row / 2][column / 2 + 1];
    sum = row % 2 == 0 ? __builtin_shufflevector(first, second, 0, 1, 4, 5)
                       : __builtin_shufflevector(first, second, 2, 3, 6, 7);
  });
  finish_tile(sums, tile, top);
}

template <int kRows, int kVectors>
[[gnu::flatten]] void multiply_paired_tiles(const Tile& tile) {
  const std::byte* prefetch = tile.prefetch;
  for (int64_t i = 0; i < tile.count; ++i) multiply_paired_tile<kRows, kVectors>(tile, i * kRows, prefetch);
}

template <int kVectors, int... kRows>
constexpr TileKernels list_paired_tiles(std::integer_sequence<int, kRows...> /*rows*/) {
  return {sizeof...(kRows), {multiply_paired_tiles<kRows + 1, kVectors>...}};
}

const TileKernels& paired_tiles(int vectors) {
  constexpr std::make_integer_sequence<int, kPairedTileRows> kRows;
  static constexpr TileKernels kTiles[kTileVectors + 1]{list_paired_tiles<1>(kRows),
                                                        list_paired_tiles<2>(kRows),
                                                        list_paired_tiles<3>(kRows),
                                                        list_paired_tiles<4>(kRows),
                                                        {}};
  return kTiles[smaller(vectors - 1, kTileVectors)];
}

void order_bf16_panel(std::byte* panel, int64_t depth, int vectors) {
  auto* values = reinterpret_cast<uint16_t*>(panel);
  const int width = vectors * kLanes;
  for (int64_t k = 0; k < depth; k += 4, values += 4 * width) {
    uint16x4x4_t squares[kTileVectors];
    LAYERCHECK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (v < vectors) squares[v].val[i] = vld1_u16(values + i * width + v * kLanes);
      }
    }
    LAYERCHECK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      if (v < vectors) vst4_u16(values + 4 * v * kLanes, squares[v]);
    }
  }
}

/// An odd last row is paired with itself.
void pair_rows(const Tile& tile, int64_t rows, std::byte* to) {
  constexpr int64_t kStepBytes = kStepWords * kWordBytes;
  const int64_t bytes = tile.words * kWordBytes;
  auto* place = reinterpret_cast<uint8_t*>(to);
  for (int64_t row = 0; row < rows; row += 2) {
    for (int64_t segment = 0; segment < tile.segments; ++segment, place += 2 * bytes) {
      const auto* upper = reinterpret_cast<const uint8_t*>(tile.rows[row] + tile.offsets[segment]);
      const auto* lower =
          reinterpret_cast<const uint8_t*>(tile.rows[smaller(row + 1, rows - 1)] + tile.offsets[segment]);
      int64_t at = 0;
      for (; at + 2 * kStepBytes <= bytes; at += 2 * kStepBytes) {
        const uint64x2_t a = vreinterpretq_u64_u8(vld1q_u8(upper + at));
        const uint64x2_t b = vreinterpretq_u64_u8(vld1q_u8(lower + at));
        vst1q_u8(place + 2 * at, vreinterpretq_u8_u64(vzip1q_u64(a, b)));
        vst1q_u8(place + 2 * at + 2 * kStepBytes, vreinterpretq_u8_u64(vzip2q_u64(a, b)));
      }
      if (at < bytes) vst1q_u8(place + 2 * at, vcombine_u8(vld1_u8(upper + at), vld1_u8(lower + at)));
    }
  }
}

constexpr HalfTiles kBf16Tiles{.dtype = DType::bf16,
                               .depth_multiple = 2 * kStepWords,
                               .speed = 4,
                               .of_width = paired_tiles,
                               .order_panel = order_bf16_panel,
                               .pair_rows = pair_rows,
                               .spin = spin_chains<Bf16Squares, 4>};
LAYERCHECK_VARIANT(Bf16TileFamily, .tiles = &kBf16Tiles);
#else
LAYERCHECK_VARIANT(Bf16TileFamily, .tiles = nullptr);
#endif

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
