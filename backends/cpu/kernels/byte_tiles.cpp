#include "backends/cpu/kernels/byte_tiles.hpp"

#include "backends/cpu/simd/byte_packing.hpp"
#include "backends/cpu/simd/byte_rounding.hpp"
#include "backends/cpu/simd/short_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles {
namespace {

static_assert(kMostIntegerRows % kIntegerTileRows == 0);

/// A chunk of a panel, split into its parts, stays in L1 while all rows pass by.
constexpr int64_t kChunkBytes = kLanes == 16 ? 24 << 10 : 16 << 10;
constexpr int64_t kIntegerChunkWords = kChunkBytes / (kWordParts * kPanelColumns * kWordBytes);
static_assert(kIntegerChunkWords % kLanes == 0);

/// One chunk of one panel, for all rows of a block.
struct Pass {
  const std::byte* groups;  ///< Of the first tile, at the chunk.
  int64_t tile_bytes;
  int64_t words;
  const std::byte* panel;
  I32* split_panel;           ///< The first tile fills it, where words have two parts.
  const std::byte* prefetch;  ///< Fetched into L2 along the way, `prefetch_step` bytes for every four words of depth.
  int64_t prefetch_step;
  const int32_t* row_terms;  ///< These two start the sums of the first chunk. Later ones start from `sums`.
  const int32_t* column_terms;
  int32_t* sums;
  int64_t sums_stride;
  uint8_t* bytes;  ///< If not null, it gets the results instead of `sums`.
  int64_t bytes_stride;
  const float* scales;
};

LAYERCHECK_INLINE I32 load_words(const std::byte* from) {
  return load(reinterpret_cast<const int32_t*>(from));
}

[[maybe_unused]] LAYERCHECK_INLINE I32 splat_one_word(const std::byte* from) {
  int32_t word;
  __builtin_memcpy(&word, from, sizeof word);
  return splat(word);
}

/// With kReadsSplit it takes the panel from where an earlier tile split it.
template <int kRows, int kVectors, bool kReadsSplit>
struct IntegerTile {
  static constexpr int64_t kPanelBytes = kVectors * kVectorBytes;
  static constexpr bool kWritesSplit = kWordParts > 1 && kRows == kIntegerTileRows && !kReadsSplit;
  I32 sums[rounded_up(kRows, kPairsRows ? 2 : 1)][kVectors]{};
  const std::byte* panel;
  I32* split;

  template <class Visit>
  LAYERCHECK_INLINE void for_each_sum(Visit visit) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) visit(sums[i][v], i, v * kLanes);
    }
  }

  LAYERCHECK_INLINE void prefetch_panel(int64_t offset) const {
    if ((kWritesSplit || kRows < kIntegerTileRows) && offset % kLineBytes == 0)
      __builtin_prefetch(panel + offset + kPanelAhead);
  }

  LAYERCHECK_INLINE Factors right_words(int word, int v) const {
    // Part by part, because GCC copies a whole struct of NEON vectors through the stack.
    I32* const parts = split + (word * kVectors + v) * kWordParts;
    Factors words;
    if constexpr (kReadsSplit) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kWordParts; ++i) words.part[i] = parts[i];
    } else {
      prefetch_panel(word * kPanelBytes + v * kVectorBytes);
      words = split_words(load_words(panel + word * kPanelBytes + v * kVectorBytes));
      LAYERCHECK_UNROLL
      for (int i = 0; i < kWordParts && kWritesSplit; ++i) parts[i] = words.part[i];
    }
    return words;
  }

  LAYERCHECK_INLINE void advance(int words) {
    panel += words * kPanelBytes;
    split += words * kVectors * kWordParts;
  }

#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_MATMUL_INT8)
  LAYERCHECK_INLINE void exchange_all_halves() {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; i += 2) {
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) exchange_halves(sums[i][v], sums[i + 1][v]);
    }
  }

  template <int kWord>
  LAYERCHECK_INLINE void step(const std::byte* group) {
    I32 left[(kRows + 1) / 2];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; i += 2) left[i / 2] = load_words(group + place_in_group(i, 0, kWord));
    LAYERCHECK_UNROLL
    for (int half = 0; half < 2; ++half) {
      I32 right[kVectors];
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) right[v] = right_words(kWord + half, v).part[0];
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        LAYERCHECK_UNROLL
        for (int i = 0; i < kRows; i += 2)
          sums[i + half][v] = add_matrix_product(sums[i + half][v], right[v], left[i / 2]);
      }
    }
  }

  LAYERCHECK_INLINE void four_words(const std::byte* group) {
    step<0>(group);
    step<2>(group);
  }

  LAYERCHECK_INLINE void one_step(const std::byte* group) {
    step<0>(group);
  }
#else
  LAYERCHECK_INLINE void exchange_all_halves() {}

  /// One word of depth.
  template <int kWord, class Left>
  LAYERCHECK_INLINE void step(Left left_of_row) {
    Factors right[kVectors];
    if constexpr (kLeftWords == 4 && kWordParts > 1) {
      // The rows fill the registers.
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        right[v] = right_words(kWord, v);
        LAYERCHECK_UNROLL
        for (int i = 0; i < kRows; ++i) sums[i][v] = add_products<kWord>(sums[i][v], right[v], left_of_row(i));
      }
      return;
    }
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) right[v] = right_words(kWord, v);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Factors left = left_of_row(i);
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[i][v] = add_products<kWord>(sums[i][v], right[v], left);
    }
  }

  template <bool kSplats>
  LAYERCHECK_INLINE static Factors read_row(const std::byte* group, int row, int word) {
    Factors words;
    LAYERCHECK_UNROLL
    for (int part = 0; part < kWordParts; ++part) {
      const std::byte* const place = group + place_in_group(row, part, word);
      words.part[part] = kSplats ? splat_one_word(place) : load_words(place);
    }
    return words;
  }

  /// Where lanes can be named, they come from one load.
  LAYERCHECK_INLINE void four_words(const std::byte* group) {
    Factors left[kRows];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows && kLeftWords == 4; ++i) left[i] = read_row<false>(group, i, 0);
    const auto left_word = [&](int word) {
      return [&, word](int i) { return kLeftWords == 4 ? left[i] : read_row<true>(group, i, word); };
    };
    step<0>(left_word(0));
    step<1>(left_word(1));
    step<2>(left_word(2));
    step<3>(left_word(3));
  }

  LAYERCHECK_INLINE void one_step(const std::byte* group) {
    step<0>([&](int i) { return read_row<true>(group, i, 0); });
  }
#endif

  LAYERCHECK_INLINE void multiply(const Pass& pass, const std::byte* groups, const std::byte*& prefetch) {
    constexpr int64_t kFourWordBytes = 4 * kGroupBytes / kLanes;
    const std::byte* left = groups;
    const std::byte* next_tile = groups + pass.tile_bytes;
    exchange_all_halves();
    for (const std::byte* end = next_tile + pass.words / 4 * kFourWordBytes; next_tile != end;
         next_tile += kFourWordBytes, advance(4)) {
      __builtin_prefetch(prefetch, 0, 2);
      prefetch += pass.prefetch_step;
      LAYERCHECK_UNROLL
      for (int at = 0; at < kFourWordBytes && kRows == kIntegerTileRows; at += kLineBytes)
        __builtin_prefetch(next_tile + at);
      four_words(left);
      left += 4 * kWordBytes;
      // Groups are aligned, so this is the end of one.
      if (kLanes == 4 || reinterpret_cast<uintptr_t>(left) % kVectorBytes == 0) left += kGroupBytes - kVectorBytes;
    }
    for (int64_t word = 0; word < (pass.words & 3); word += kStepWords, advance(kStepWords))
      one_step(left + place_in_group(0, 0, word));
    exchange_all_halves();
  }

  LAYERCHECK_INLINE void run(const Pass& pass, const ByteRounder& rounder, int64_t top, const std::byte* groups,
                             const std::byte*& prefetch) {
    if (pass.row_terms != nullptr) {
      for_each_sum([&](I32& sum, int row, int column) {
        sum = wrapping_sum(load(pass.column_terms + column), splat(pass.row_terms[top + row]));
      });
    } else {
      const int32_t* const from = pass.sums + top * pass.sums_stride;
      for_each_sum([&](I32& sum, int row, int column) { sum = load(from + row * pass.sums_stride + column); });
    }
    panel = pass.panel;
    split = pass.split_panel;
    multiply(pass, groups, prefetch);
    if (pass.bytes == nullptr) {
      const int64_t stride = pass.sums_stride;
      int32_t* const to = pass.sums + top * stride;
      return for_each_sum([=](I32& sum, int row, int column) { store(to + row * stride + column, sum); });
    }
    rounder.store_rows<kRows>(pass.bytes + top * pass.bytes_stride, pass.bytes_stride, sums, pass.scales);
  }
};

/// The tiles from row `top` to row `bottom`. Moves the pass's `prefetch` on.
template <int kRows, int kVectors, bool kReadsSplit>
[[gnu::flatten, gnu::noinline]] void run_integer_tiles(Pass& pass, const ByteRounder& rounder, int64_t top,
                                                       int64_t bottom) {
  const std::byte* prefetch = pass.prefetch;
  const std::byte* groups = pass.groups + top / kIntegerTileRows * pass.tile_bytes;
  for (; top < bottom; top += kRows, groups += pass.tile_bytes) {
    IntegerTile<kRows, kVectors, kReadsSplit> tile;
    tile.run(pass, rounder, top, groups, prefetch);
  }
  pass.prefetch = prefetch;
}

template <int kVectors, int kRows = kIntegerTileRows - 1>
void run_last_tile(Pass& pass, const ByteRounder& rounder, int64_t top, int64_t bottom) {
  if (bottom - top == kRows) return run_integer_tiles<kRows, kVectors, false>(pass, rounder, top, bottom);
  if constexpr (kRows > 1) run_last_tile<kVectors, kRows - 1>(pass, rounder, top, bottom);
}

template <int kVectors = kTileVectors>
void run_pass(Pass& pass, const ByteRounder& rounder, int64_t rows, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return run_pass<kVectors - 1>(pass, rounder, rows, vectors);
  }
  const int64_t whole = rows - rows % kIntegerTileRows;
  if (whole > 0) run_integer_tiles<kIntegerTileRows, kVectors, false>(pass, rounder, 0, kIntegerTileRows);
  if (whole > kIntegerTileRows)
    run_integer_tiles<kIntegerTileRows, kVectors, (kWordParts > 1)>(pass, rounder, kIntegerTileRows, whole);
  run_last_tile<kVectors>(pass, rounder, whole, rows);
}

void multiply_block(const ByteDepth& depth, const IntegerBlock& block) {
  I32 split_panel[kWordParts > 1 ? kChunkBytes / kVectorBytes : 1];
  alignas(kLineBytes) int32_t sums[kMostIntegerRows * kPanelColumns];
  alignas(kLineBytes) uint8_t ragged[kMostIntegerRows * kPanelColumns];  // Bytes that do not fill their vectors.
  const bool requantizes = block.requantization != nullptr;
  const int64_t words = packed_column_bytes(depth) / kWordBytes;
  const int64_t chunks = (words + kIntegerChunkWords - 1) / kIntegerChunkWords;
  const int64_t chunk_words = rounded_up((words + chunks - 1) / chunks, kLanes);
  const int64_t tiles = (block.rows + kIntegerTileRows - 1) / kIntegerTileRows;
  // The tiles share the next chunk among them. Few tiles skip lines, which the hardware fills in.
  const int64_t prefetch_step = 4 * kPanelColumns * kWordBytes / tiles;
  Pass pass{.tile_bytes = kIntegerTileRows * packed_row_bytes(depth),
            .panel = block.right.data,
            .split_panel = split_panel,
            .sums = sums,
            .sums_stride = requantizes ? kPanelColumns : block.dst_stride};
  const ByteRounder rounder(requantizes ? *block.requantization : Requantization{});

  for (int64_t column = 0; column < block.columns; column += kPanelColumns) {
    const int64_t columns = smaller(kPanelColumns, block.columns - column);
    const int64_t vectors = (columns + kLanes - 1) / kLanes;
    const bool is_ragged = requantizes && columns % kLanes != 0;
    uint8_t* const bytes = static_cast<uint8_t*>(block.dst) + column;
    pass.column_terms = block.right.terms + column;
    pass.bytes_stride = is_ragged ? kPanelColumns : block.dst_stride;
    if (requantizes) pass.scales = block.requantization->scales + column;
    if (!requantizes) pass.sums = static_cast<int32_t*>(block.dst) + column;
    for (int64_t word = 0; word < words; word += chunk_words) {
      pass.words = smaller(chunk_words, words - word);
      const bool is_last = word + pass.words == words;
      const std::byte* const next = pass.panel + pass.words * vectors * kVectorBytes;
      const bool has_next = !is_last || column + columns < block.columns;
      pass.groups = block.left.data + word / kLanes * kGroupBytes;
      pass.row_terms = word == 0 ? block.left.terms : nullptr;
      pass.bytes = !is_last || !requantizes ? nullptr : is_ragged ? ragged : bytes;
      pass.prefetch = has_next ? next : pass.panel;
      pass.prefetch_step = has_next ? prefetch_step : 0;
      run_pass(pass, rounder, block.rows, vectors);
      pass.panel = next;
    }
    if (is_ragged)
      copy_short_rows<kPanelColumns / 2>({ragged, kPanelColumns, bytes, block.dst_stride, block.rows, columns});
  }
}

double spin_integers(int64_t rounds) {
  constexpr int kChains = (kPairsRows ? kIntegerTileRows : kTileRows) * kTileVectors;
  // Hidden from the compiler, which would otherwise work the loop out.
  volatile int32_t opaque = 0;
  Factors factor;
  for (I32& part : factor.part) part = splat<int32_t>(opaque);
  I32 sums[kChains];
  LAYERCHECK_UNROLL
  for (I32& sum : sums) sum = splat<int32_t>(opaque);
  for (int64_t round = 0; round < rounds; ++round) {
    LAYERCHECK_UNROLL
    for (I32& sum : sums) {
#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_MATMUL_INT8)
      sum = add_matrix_product(sum, factor.part[0], factor.part[0]);
#else
      Factors changing;
      for (I32& part : changing.part) part = kHasExcess ? sum : factor.part[0];
      sum = add_products<0>(sum, changing, factor);
#endif
    }
  }
  LAYERCHECK_UNROLL
  for (const I32& sum : sums) {
    [[maybe_unused]] const volatile I32 kept = sum;
  }
  return 2.0 * static_cast<double>(rounds * kChains * kVectorBytes * kStepWords);
}

LAYERCHECK_VARIANT(ByteTileFamily, .rows = kIntegerTileRows, .row_bytes = packed_row_bytes,
                   .column_bytes = packed_column_bytes, .pack_rows = pack_rows, .pack_columns = pack_columns,
                   .multiply = multiply_block, .spin = spin_integers);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles
