// Both products broadcast single numbers of the cache, so neither keys nor values are transposed.

#include "backends/cpu/simd/attention.hpp"
#include "backends/cpu/simd/shuffles.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

constexpr int kPanelRows = kTileVectors * kLanes;

/// Line i of `dst` is the sum over k of line k of `panel` times a number of the cache: channel k of key i for scores,
/// and channel i of key k for sums. A line is kPanelRows floats.
struct PanelProduct {
  const float* cache;
  int64_t pitch;
  const float* panel;
  int64_t depth;
  float* dst;
  const float* kept;  ///< For sums: each row's factor on what `dst` holds.
};

template <bool kScores, int kLines, int kVectors>
[[gnu::noinline]] void multiply_lines(const PanelProduct& job, int64_t first, int64_t tiles) {
  const int64_t pitch = job.pitch;
  for (; tiles > 0; --tiles, first += kLines) {
    const float* cache[kScores ? kLines : 1];
    LAYERCHECK_UNROLL
    for (int i = 0; i < (kScores ? kLines : 1); ++i) cache[i] = job.cache + (kScores ? (first + i) * pitch : first);
    const float* panel = job.panel;
    F32 sums[kLines][kVectors] = {};
    int64_t at = 0;
    const auto step = [&](int k) __attribute__((always_inline)) {
      F32 line[kVectors];
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) line[v] = load(panel + k * kPanelRows + v * kLanes);
      LAYERCHECK_UNROLL
      for (int i = 0; i < kLines; ++i) {
        const F32 factor = splat(kScores ? cache[kScores ? i : 0][at + k] : cache[0][i]);
        LAYERCHECK_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[i][v] = accumulate(sums[i][v], line[v], factor);
      }
      if (!kScores) cache[0] += pitch;
    };
    for (const int64_t end = job.depth & ~3; at != end; at += 4, panel += 4 * kPanelRows) {
      LAYERCHECK_UNROLL
      for (int k = 0; k < 4; ++k) step(k);
    }
    for (; at != job.depth; ++at, panel += kPanelRows) step(0);

    float* const dst = job.dst + first * kPanelRows;
    const float* const kept = job.kept;
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const F32 factor = kScores ? F32{} : load(kept + v * kLanes);
      LAYERCHECK_UNROLL
      for (int i = 0; i < kLines; ++i) {
        float* to = dst + i * kPanelRows + v * kLanes;
        store(to, kScores ? sums[i][v] : fma(load(to), factor, sums[i][v]));
      }
    }
  }
}

template <bool kScores, int kVectors, int kLines = kTileRows>
void multiply_some_lines(const PanelProduct& job, int64_t first, int64_t lines) {
  if (lines == kLines) return multiply_lines<kScores, kLines, kVectors>(job, first, 1);
  if constexpr (kLines > 1) multiply_some_lines<kScores, kVectors, kLines - 1>(job, first, lines);
}

template <bool kScores, int kVectors>
void multiply_panel(const PanelProduct& job, int64_t lines) {
  // A tile of few lines would wait on its own sums, so the last two share what is left.
  const int64_t whole = lines / kTileRows - (lines % kTileRows != 0 && lines > kTileRows ? 1 : 0);
  multiply_lines<kScores, kTileRows, kVectors>(job, 0, whole);
  const int64_t left = lines - whole * kTileRows;
  const int64_t last = left > kTileRows ? left / 2 : left;
  multiply_some_lines<kScores, kVectors>(job, lines - left, left - last);
  multiply_some_lines<kScores, kVectors>(job, lines - last, last);
}

/// These two work on the vector of rows from `row` on. Line 0 of `scores` is key 0 of the tile.
void add_biases(const AttentionTile& tile, int64_t row, float* scores, int64_t first, int64_t end) {
  for (int64_t key = first / kLanes * kLanes; key < end; key += kLanes) {
    F32 square[kLanes];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = load(tile.biases + (row + i) * tile.score_pitch + key);
    transpose_vectors(square);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      float* line = scores + (key + i) * kPanelRows;
      store(line, biased(load(line), square[i], tile.bias_kind));
    }
  }
}

void hide_unseen(const AttentionTile& tile, int64_t row, float* scores, int32_t first, int32_t end) {
  const I32 firsts = load(tile.firsts + row);
  const I32 ends = load(tile.ends + row);
  for (int32_t key = first; key < firsts[kLanes - 1]; ++key)
    store(scores + key * kPanelRows, key < firsts ? splat(kHiddenScore) : load(scores + key * kPanelRows));
  for (int32_t key = ends[0]; key < end; ++key)
    store(scores + key * kPanelRows, key < ends ? load(scores + key * kPanelRows) : splat(kHiddenScore));
}

/// Turns the scores into weights, and gives each row's factor for its earlier sums.
[[gnu::flatten, gnu::noinline]] void weigh_panel(const AttentionTile& tile, int64_t top, int vectors, int32_t first,
                                                 int32_t end, float* kept) {
  if (tile.softcap > 0) cap_scores(tile.scores + first * kPanelRows, int64_t{end - first} * kPanelRows, tile.softcap);
  for (int at = 0; at < vectors * kLanes; at += kLanes) {
    const int64_t row = top + at;
    if (tile.bias_kind != TileBias::none) add_biases(tile, row, tile.scores + at, first, end);
    hide_unseen(tile, row, tile.scores + at, first, end);
    float* scores = tile.scores + first * kPanelRows + at;
    const F32 earlier = load(tile.peaks + row);
    const F32 peak = highest_score(scores, end - first, kPanelRows, earlier);
    const F32 factor = exp_nonpositive(earlier - shift_for(peak));
    store(tile.peaks + row, peak);
    store(kept + at, factor);
    const F32 total = weigh_scores(scores, end - first, kPanelRows, shift_for(peak));
    store(tile.totals + row, fma(load(tile.totals + row), factor, total));
  }
}

template <int kVectors>
void attend_panel(const AttentionTile& tile, int64_t top, StagedRows keys, StagedRows values) {
  const int32_t first = tile.firsts[top];
  const int32_t end = tile.ends[top + kVectors * kLanes - 1];
  if (first >= end) return;
  float* scores = tile.scores + first * kPanelRows;
  float kept[kPanelRows];
  multiply_panel<true, kVectors>(
      {keys.data + first * keys.pitch, keys.pitch, tile.queries + top * tile.query_pitch, tile.head_size, scores, kept},
      end - first);
  weigh_panel(tile, top, kVectors, first, end, kept);
  multiply_panel<false, kVectors>(
      {values.data + first * values.pitch, values.pitch, scores, end - first, tile.sums + top * tile.sum_pitch, kept},
      tile.value_size);
}

void attend_panels(const AttentionTile& tile, StagedRows keys, StagedRows values) {
  for (int64_t top = 0; top < tile.rows; top += kPanelRows) {
    const bool is_half = tile.rows - top <= kPanelRows / 2;
    (is_half ? attend_panel<kTileVectors / 2> : attend_panel<kTileVectors>)(tile, top, keys, values);
  }
}

/// Calls `visit(in rows, in panels, row)` with the place of each square.
template <class Visit>
LAYERCHECK_INLINE void for_each_square(int64_t rows, int64_t columns, Visit visit) {
  for (int64_t row = 0; row < rows; row += kLanes) {
    const int64_t in_panels = row / kPanelRows * kPanelRows * columns + row % kPanelRows;
    for (int64_t column = 0; column < columns; column += kLanes)
      visit(row * columns + column, in_panels + column * kPanelRows, row);
  }
}

[[gnu::flatten]] void pack_panels(const float* rows, float* panels, int64_t count, int64_t columns, float factor) {
  for_each_square(count, columns, [=](int64_t from, int64_t to, int64_t /*row*/) {
    F32 square[kLanes];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = load(rows + from + i * columns) * factor;
    transpose_vectors(square);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) store(panels + to + i * kPanelRows, square[i]);
  });
}

[[gnu::flatten]] void unpack_panels(const float* panels, float* rows, int64_t count, int64_t columns,
                                    const float* factors) {
  for_each_square(count, columns, [=](int64_t to, int64_t from, int64_t row) {
    F32 square[kLanes];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = load(panels + from + i * kPanelRows) * load(factors + row);
    transpose_vectors(square);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) store(rows + to + i * columns, square[i]);
  });
}

void stage_rows(const CacheRows& cache, int64_t count, int64_t columns, float* to, int64_t pitch) {
  with_cache_reader(cache.dtype, [=]<class Reader>(Reader) {
    constexpr int kStep = Reader::kTogether * kLanes;
    for (int64_t row = 0; row < count; ++row) {
      const auto* from = Reader::start_of(cache.rows[row]);
      for (int64_t at = 0; at < columns; at += kStep) {
        LAYERCHECK_UNROLL
        for (int v = 0; v < Reader::kTogether; ++v)
          store(to + row * pitch + at + v * kLanes, Reader::read(from, at, v));
      }
    }
  });
}

LAYERCHECK_VARIANT(AttentionPanelFamily, .panel_rows = kPanelRows, .pack = pack_panels, .unpack = unpack_panels,
                   .stage = stage_rows, .attend = attend_panels);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
