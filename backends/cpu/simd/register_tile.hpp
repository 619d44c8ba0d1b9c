#pragma once

// The register tiles of every matrix product.

#include <type_traits>
#include <utility>

#include "backends/cpu/kernels/tiles.hpp"
#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

template <DType kPanel>
using SumOf = std::conditional_t<kPanel == DType::s32, int32_t, float>;

template <DType kPanel>
LAYERCHECK_INLINE Vector<SumOf<kPanel>> load_panel(const std::byte* panel, int vector) {
  if constexpr (kPanel == DType::f16 || kPanel == DType::bf16) {
    const Vector<uint16_t> bits = load(reinterpret_cast<const uint16_t*>(panel) + vector * kLanes);
    return kPanel == DType::f16 ? from_f16(bits) : from_bf16(bits);
  } else {
    return load(reinterpret_cast<const SumOf<kPanel>*>(panel) + vector * kLanes);
  }
}

template <class Sum>
LAYERCHECK_INLINE Vector<Sum> splat_word(const std::byte* word) {
  Sum value;
  __builtin_memcpy(&value, word, sizeof value);
  return splat(value);
}

template <DType kPanel, int kRows, int kVectors>
struct Accumulator {
  using Sum = SumOf<kPanel>;
  static constexpr int64_t kPanelBytes = kVectors * kLanes * (kPanel == DType::f16 || kPanel == DType::bf16 ? 2 : 4);
  /// Wide panels outrun the hardware's prefetch from L2, and a single row its prefetch from memory.
  static constexpr bool kPrefetchesPanel = kVectors * kLanes > 32 || kRows == 1;
  Vector<Sum> sums[kRows][kVectors];

  /// One word of depth.
  template <int kWord, class Left>
  LAYERCHECK_INLINE void step(const std::byte* panel, Left left_of_row) {
    Vector<Sum> right[kVectors];
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) right[v] = load_panel<kPanel>(panel, v);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Vector<Sum> left = left_of_row(i);
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[i][v] = multiply_add<kWord>(sums[i][v], right[v], left);
      // One line after each row does not hold up the loads.
      LAYERCHECK_UNROLL
      for (int64_t at = i * kLineBytes; at < kPanelBytes && kPrefetchesPanel; at += kRows * kLineBytes)
        __builtin_prefetch(panel + kPanelAhead + at);
    }
  }

  /// Four words of depth; where lanes can be named, from one load a row.
  LAYERCHECK_INLINE void four_steps(const std::byte* const* rows, int64_t at, const std::byte* panel) {
    Vector<Sum> left[kRows];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows && kLeftWords == 4; ++i) left[i] = load(reinterpret_cast<const Sum*>(rows[i] + at));
    const auto left_word = [&](int word) {
      return [&, word](int i) { return kLeftWords == 4 ? left[i] : splat_word<Sum>(rows[i] + at + word * kWordBytes); };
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
    const Sum* dst = static_cast<Sum*>(tile.dst) + top * tile.dst_stride;
    const Sum* const dst_end = dst + kRows * tile.dst_stride;
    for (int64_t segment = 0; segment < tile.segments; ++segment) {
      int64_t at = tile.offsets[segment];
      for (const int64_t end = at + (tile.words & ~3) * kWordBytes; at != end; at += 4 * kWordBytes) {
        // The output is fetched a row at a time: all of it at once would stall the panel's loads.
        if (dst != dst_end) {
          LAYERCHECK_UNROLL
          for (int column = 0; column < kVectors * kLanes; column += kLineFloats) __builtin_prefetch(dst + column, 1);
          dst += tile.dst_stride;
        }
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += tile.prefetch_step;
        four_steps(rows, at, panel);
        panel += 4 * kPanelBytes;
      }
      for (int64_t left = tile.words & 3; left > 0; --left, at += kWordBytes, panel += kPanelBytes)
        step<0>(panel, [&](int i) { return splat_word<Sum>(rows[i] + at); });
    }
  }

  /// Calls `visit(sum, row, column, count)`.
  template <class Visit>
  LAYERCHECK_INLINE void for_each_sum(int tail, Visit visit) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) visit(sums[i][v], i, v * kLanes, v + 1 < kVectors ? kLanes : tail);
    }
  }
};

/// The share of one row's sums that the weights' zero point takes away.
[[maybe_unused, gnu::noinline]] int32_t zero_point_term(const Tile& tile, int64_t row) {
  const I32 ones = splat(int32_t{0x01010101});
  I32 sums{};
  for (int64_t segment = 0; segment < tile.segments; ++segment) {
    const auto* words = reinterpret_cast<const int32_t*>(tile.rows[row] + tile.offsets[segment]);
    for_each_vector(tile.words,
                    [&](int64_t at, int count) { sums = multiply_add<0>(sums, load(words + at, count), ones); });
  }
  int32_t total = 0;
  for (int i = 0; i < kLanes; ++i) total += sums[i];
  return -total * tile.panel_zero;
}

LAYERCHECK_INLINE F32 add_scaled(F32 sum, float alpha, F32 addend) {
  return fma(sum, splat(alpha), addend);
}

LAYERCHECK_INLINE I32 add_scaled(I32 sum, float /*alpha*/, I32 addend) {
  return bits_as<I32>(bits_as<U32>(sum) + bits_as<U32>(addend));
}

template <DType kPanel, int kRows, int kVectors>
LAYERCHECK_INLINE void multiply_tile(const Tile& tile, int64_t top, const std::byte*& prefetch) {
  using Sum = SumOf<kPanel>;
  Sum starts[kRows]{};
  if constexpr (kPanel == DType::s32 && kIntegerFormat == IntegerFormat::quads) {
    for (int i = 0; i < kRows && tile.panel_zero != 0; ++i) starts[i] = zero_point_term(tile, top + i);
  }
  Accumulator<kPanel, kRows, kVectors> accumulator;
  accumulator.for_each_sum(kLanes, [&](auto& sum, int row, int, int) { sum = splat(starts[row]); });
  accumulator.multiply(tile, top, prefetch);

  const auto tail = static_cast<int>(tile.columns) - (kVectors - 1) * kLanes;
  const Sum* addend = static_cast<const Sum*>(tile.addend) + top * tile.addend_stride;
  accumulator.for_each_sum(tail, [&](auto& sum, int row, int column, int count) {
    sum = add_scaled(sum, tile.alpha, load(addend + row * tile.addend_stride + column, count));
  });
  if constexpr (kPanel != DType::s32) {
    if (tile.bounds != nullptr) {
      accumulator.for_each_sum(tail, [&](F32& sum, int, int, int) {
        sum = clamp(sum, splat(tile.bounds->lowest), splat(tile.bounds->highest));
      });
    }
  }
  const int64_t stride = tile.dst_stride;
  Sum* const dst = static_cast<Sum*>(tile.dst) + top * stride;
  accumulator.for_each_sum(
      tail, [=](auto& sum, int row, int column, int count) { store(dst + row * stride + column, sum, count); });
}

template <DType kPanel, int kRows, int kVectors>
[[gnu::flatten]] void multiply_tiles(const Tile& tile) {
  const std::byte* prefetch = tile.prefetch;
  for (int64_t i = 0; i < tile.count; ++i) multiply_tile<kPanel, kRows, kVectors>(tile, i * kRows, prefetch);
}

/// Narrow tiles have registers to spare, and need more rows to repay their fixed costs.
template <DType kPanel, int kVectors>
constexpr int kMostRows = kPanel == DType::f16 || kPanel == DType::bf16 ? 1
                          : 2 * kVectors <= kTileVectors                ? kMaxTileRows
                                                                        : kTileRows;

template <DType kPanel, int kVectors, int... kRows>
constexpr TileKernels list_tiles(std::integer_sequence<int, kRows...> /*rows*/) {
  return {sizeof...(kRows), {multiply_tiles<kPanel, kRows + 1, kVectors>...}};
}

template <DType kPanel, int kVectors = kTileVectors>
const TileKernels& tiles_of_width(int vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return tiles_of_width<kPanel, kVectors - 1>(vectors);
  }
  static constexpr TileKernels kTiles =
      list_tiles<kPanel, kVectors>(std::make_integer_sequence<int, kMostRows<kPanel, kVectors>>{});
  return kTiles;
}

constexpr int kSpinChains = kTileRows * kTileVectors;

template <class Sum, int kProductsPerLane>
double spin_chains(int64_t rounds) {
  // Hidden from the compiler, which would otherwise work the loop out.
  volatile Sum opaque = 0;
  const Vector<Sum> factor = splat<Sum>(opaque);
  Vector<Sum> sums[kSpinChains];
  LAYERCHECK_UNROLL
  for (Vector<Sum>& sum : sums) sum = splat<Sum>(opaque);
  for (int64_t round = 0; round < rounds; ++round) {
    LAYERCHECK_UNROLL
    for (Vector<Sum>& sum : sums) sum = multiply_add<0>(sum, sum, factor);
  }
  LAYERCHECK_UNROLL
  for (const Vector<Sum>& sum : sums) {
    [[maybe_unused]] const volatile Vector<Sum> kept = sum;
  }
  return 2.0 * static_cast<double>(rounds * kSpinChains * kLanes * kProductsPerLane);
}

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
