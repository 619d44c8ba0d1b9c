#pragma once

// The register tiles of matrix products in floats.

#include <utility>

#include "backends/cpu/kernels/tiles.hpp"
#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// How tiles read a panel and multiply it by words of the left operand. Here a word is one float.
template <DType kPanel>
struct PlainWords {
  static constexpr bool kWidens = kPanel == DType::f16 || kPanel == DType::bf16;
  static constexpr int64_t kVectorBytes = kLanes * (kWidens ? 2 : 4);

  LAYERCHECK_INLINE static F32 load_vector(const std::byte* from) {
    if constexpr (kWidens) {
      const Vector<uint16_t> bits = load(reinterpret_cast<const uint16_t*>(from));
      return kPanel == DType::f16 ? from_f16(bits) : from_bf16(bits);
    } else {
      return load(reinterpret_cast<const float*>(from));
    }
  }
  template <int kWord>
  LAYERCHECK_INLINE static F32 add_product(F32 sum, F32 right, F32 left) {
    return multiply_add<kWord>(sum, right, left);
  }
};

LAYERCHECK_INLINE F32 splat_word(const std::byte* word) {
  float value;
  __builtin_memcpy(&value, word, sizeof value);
  return splat(value);
}

template <class Words, int kRows, int kVectors>
struct Accumulator {
  static constexpr bool kSpansPanels = kVectors >= 2 * kTileVectors;
  /// The last vector is a panel by itself.
  static constexpr bool kHasRest = kVectors == kTileVectors + 1;
  static constexpr int64_t kPanelBytes = smaller(kVectors, kTileVectors) * Words::kVectorBytes;
  /// Wide panels outrun the hardware's prefetch from L2, and a single row of them its prefetch from memory. For narrow
  /// ones the hardware alone has more lines under way.
  static constexpr bool kPrefetchesPanel = kLanes == 16 && (kVectors > 2 || kRows == 1);
  F32 sums[kRows][kVectors];
  int64_t panel_step;
  const std::byte* rest;

  /// One word of depth.
  template <int kWord, class Left>
  LAYERCHECK_INLINE void step(const std::byte* panel, Left left_of_row) {
    if constexpr (kSpansPanels) return step_across_panels<kWord>(panel, left_of_row);
    F32 right[kVectors];
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v)
      right[v] = Words::load_vector(v < kTileVectors ? panel + v * Words::kVectorBytes : rest);
    if (kHasRest) rest += Words::kVectorBytes;
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const F32 left = left_of_row(i);
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[i][v] = Words::template add_product<kWord>(sums[i][v], right[v], left);
      // One line after each row does not hold up the loads.
      LAYERCHECK_UNROLL
      for (int64_t at = i * kLineBytes; at < kPanelBytes && kPrefetchesPanel; at += kRows * kLineBytes)
        __builtin_prefetch(panel + kPanelAhead + at);
    }
  }

  /// Here it is the rows that are few enough to stay in registers.
  template <int kWord, class Left>
  LAYERCHECK_INLINE void step_across_panels(const std::byte* panel, Left left_of_row) {
    F32 left[kRows];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) left[i] = left_of_row(i);
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const F32 right =
          Words::load_vector(panel + v / kTileVectors * panel_step + v % kTileVectors * Words::kVectorBytes);
      LAYERCHECK_UNROLL
      for (int i = 0; i < kRows; ++i) sums[i][v] = Words::template add_product<kWord>(sums[i][v], right, left[i]);
    }
  }

  /// Four words of depth; where lanes can be named, from one load a row.
  LAYERCHECK_INLINE void four_steps(const std::byte* const* rows, int64_t at, const std::byte* panel) {
    F32 left[kRows];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows && kLeftWords == 4; ++i) left[i] = load(reinterpret_cast<const float*>(rows[i] + at));
    const auto left_word = [&](int word) {
      return [&, word](int i) { return kLeftWords == 4 ? left[i] : splat_word(rows[i] + at + word * kWordBytes); };
    };
    step<0>(panel, left_word(0));
    step<1>(panel + kPanelBytes, left_word(1));
    step<2>(panel + 2 * kPanelBytes, left_word(2));
    step<3>(panel + 3 * kPanelBytes, left_word(3));
  }

  /// For the tile whose first row is `top`. Moves `prefetch` on.
  LAYERCHECK_INLINE void multiply(const Tile& tile, int64_t top, const std::byte*& prefetch) {
    const std::byte* rows[kRows];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) rows[i] = tile.rows[top + i];
    const std::byte* panel = tile.panel;
    panel_step = tile.segments * tile.words * kPanelBytes;
    rest = panel + panel_step;
    const float* dst = static_cast<float*>(tile.dst) + top * tile.dst_stride;
    const float* const dst_end = dst + kRows * tile.dst_stride;
    for (int64_t segment = 0; segment < tile.segments; ++segment) {
      int64_t at = tile.offsets[segment];
      for (const int64_t end = at + (tile.words & ~3) * kWordBytes; at != end; at += 4 * kWordBytes) {
        // The output is fetched a row at a time: all of it at once would stall the panel's loads.
        if (!kSpansPanels && dst != dst_end) {
          LAYERCHECK_UNROLL
          for (int column = 0; column < kVectors * kLanes; column += kLineFloats) __builtin_prefetch(dst + column, 1);
          dst += tile.dst_stride;
        }
        if (!kSpansPanels) __builtin_prefetch(prefetch, 0, 2);
        prefetch += tile.prefetch_step;
        four_steps(rows, at, panel);
        panel += 4 * kPanelBytes;
      }
      for (int64_t left = tile.words & 3; left > 0; --left, at += kWordBytes, panel += kPanelBytes)
        step<0>(panel, [&](int i) { return splat_word(rows[i] + at); });
    }
  }
};

/// Calls `visit(sum, place, count)` with each sum's place in a matrix.
template <int kRows, int kVectors, class Float, class Visit>
LAYERCHECK_INLINE void visit_places(F32 (&sums)[kRows][kVectors], Float* row, int64_t stride, int tail, Visit visit) {
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows; ++i, row += stride) {
    forget_origin(row);
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) visit(sums[i][v], row + v * kLanes, v + 1 < kVectors ? kLanes : tail);
  }
}

/// Scales, adds, clamps and stores the sums of the tile whose first row is `top`.
template <int kRows, int kVectors>
LAYERCHECK_INLINE void finish_tile(F32 (&sums)[kRows][kVectors], const Tile& tile, int64_t top) {
  const auto tail = static_cast<int>(tile.columns) - (kVectors - 1) * kLanes;
  visit_places(sums, static_cast<const float*>(tile.addend) + top * tile.addend_stride, tile.addend_stride, tail,
               [&](F32& sum, const float* from, int count) { sum = fma(sum, splat(tile.alpha), load(from, count)); });
  if (tile.bounds != nullptr) {
    for_each_sum(
        sums, [&](F32& sum, int, int) { sum = clamp(sum, splat(tile.bounds->lowest), splat(tile.bounds->highest)); });
  }
  visit_places(sums, static_cast<float*>(tile.dst) + top * tile.dst_stride, tile.dst_stride, tail,
               [](F32 sum, float* to, int count) { store(to, sum, count); });
}

template <class Words, int kRows, int kVectors>
LAYERCHECK_INLINE void multiply_tile(const Tile& tile, int64_t top, const std::byte*& prefetch) {
  Accumulator<Words, kRows, kVectors> accumulator;
  for_each_sum(accumulator.sums, [](F32& sum, int, int) { sum = F32{}; });
  accumulator.multiply(tile, top, prefetch);
  finish_tile(accumulator.sums, tile, top);
}

template <class Words, int kRows, int kVectors>
[[gnu::flatten]] void multiply_tiles(const Tile& tile) {
  const std::byte* prefetch = tile.prefetch;
  for (int64_t i = 0; i < tile.count; ++i) multiply_tile<Words, kRows, kVectors>(tile, i * kRows, prefetch);
}

template <class Words>
constexpr int most_tile_rows(int vectors) {
  // With AVX2's few registers, a tile of one vector has more loads than multiplies.
  if (vectors == kTileVectors + 1) return kLanes == 8 && !Words::kWidens ? 4 : 0;
  // A panel of AVX-512 is wide enough by itself.
  if (vectors > kTileVectors && kLanes == 16) return 0;
  if (vectors > kTileVectors) return vectors > 2 * kTileVectors ? 1 : Words::kWidens ? 2 : 3;
  if (Words::kWidens) return vectors == kTileVectors ? kTileRows : 1;
  // Narrow tiles have registers to spare, and need more rows to repay their fixed costs.
  return 2 * vectors <= kTileVectors ? kMaxTileRows : kTileRows;
}

template <class Words, int kVectors, int... kRows>
constexpr TileKernels list_tiles(std::integer_sequence<int, kRows...> /*rows*/) {
  return {sizeof...(kRows), {multiply_tiles<Words, kRows + 1, kVectors>...}};
}

/// Up to a panel's vectors. Of panels that lie one behind the other, also one vector more, and two or four whole ones.
template <class Words, int kVectors = 4 * kTileVectors>
const TileKernels& tiles_of_width(int vectors) {
  if constexpr (kVectors > 1) {
    constexpr int kNarrower = kVectors > 2 * kTileVectors ? kVectors / 2 : smaller(kVectors - 1, kTileVectors + 1);
    if (vectors < kVectors) return tiles_of_width<Words, kNarrower>(vectors);
  }
  static constexpr TileKernels kTiles =
      list_tiles<Words, kVectors>(std::make_integer_sequence<int, most_tile_rows<Words>(kVectors)>{});
  return kTiles;
}

constexpr int kSpinChains = kTileRows * kTileVectors;

template <class Words, int kProductsPerLane>
double spin_chains(int64_t rounds) {
  // Hidden from the compiler, which would otherwise work the loop out.
  volatile float opaque = 0;
  const F32 factor = splat<float>(opaque);
  F32 sums[kSpinChains];
  LAYERCHECK_UNROLL
  for (F32& sum : sums) sum = splat<float>(opaque);
  for (int64_t round = 0; round < rounds; ++round) {
    LAYERCHECK_UNROLL
    for (F32& sum : sums) sum = Words::template add_product<0>(sum, sum, factor);
  }
  LAYERCHECK_UNROLL
  for (const F32& sum : sums) {
    [[maybe_unused]] const volatile F32 kept = sum;
  }
  return 2.0 * static_cast<double>(rounds * kSpinChains * kLanes * kProductsPerLane);
}

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
