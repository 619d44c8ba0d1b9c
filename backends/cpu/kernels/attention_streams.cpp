// Vectors run along the channels. A slot is a place in the lists of keys and values, and in a row of scores.

#include "backends/cpu/simd/attention.hpp"
#include "backends/cpu/simd/shuffles.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// As many share each vector that is read from the cache.
constexpr int kMostRowsTogether = 4;

/// The keys, or vectors of channels, that so many rows take at once. Their sums fill the pipes and fit the registers.
constexpr int width_for(int rows) {
  return rows == 1 ? 8 : rows < 4 || kTileRows * kTileVectors >= 16 ? 4 : 2;
}

/// Without this, GCC works out each row's address from the first one's again and again.
template <int kRows>
LAYERCHECK_INLINE void point_at_rows(const float* (&rows)[kRows], const float* first, int64_t pitch) {
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows; ++i) {
    rows[i] = first + i * pitch;
    forget_origin(rows[i]);
  }
}

/// Of kRows rows from `top` on, against the kKeySlots keys from `slot` on.
template <class Reader, int kRows>
[[gnu::noinline]] void score_slots(const AttentionTile& tile, const std::byte* const* keys, int64_t top, int64_t slot) {
  constexpr int kKeys = smaller(width_for(kRows), kLanes);
  constexpr int kGroups = kKeySlots / kKeys;
  const int64_t channels = tile.head_size;
  const float* queries[kRows];
  point_at_rows(queries, tile.queries + top * tile.query_pitch, tile.query_pitch);
  F32 folded[kRows][kGroups];
  keys += slot;
  for (int64_t group = 0; group < kGroups; ++group, keys += kKeys) {
    const typename Reader::Stored* rows[kKeys];
    LAYERCHECK_UNROLL
    for (int j = 0; j < kKeys; ++j) rows[j] = Reader::start_of(keys[j]);
    F32 sums[kRows][kKeys] = {};
    int64_t at = 0;
    do {
      LAYERCHECK_UNROLL
      for (int v = 0; v < Reader::kTogether; ++v) {
        F32 factors[kRows];
        LAYERCHECK_UNROLL
        for (int i = 0; i < kRows; ++i) factors[i] = load(queries[i] + at + v * kLanes);
        LAYERCHECK_UNROLL
        for (int j = 0; j < kKeys; ++j) {
          const F32 key = Reader::read(rows[j], at, v);
          LAYERCHECK_UNROLL
          for (int i = 0; i < kRows; ++i) sums[i][j] = accumulate(sums[i][j], key, factors[i]);
        }
      }
      at += Reader::kTogether * kLanes;
    } while (at < channels);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) folded[i][group] = sum_each<kKeys>(sums[i]);
  }
  const int64_t pitch = tile.score_pitch;
  float* const scores = tile.scores + top * pitch + slot;
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows; ++i) {
    LAYERCHECK_UNROLL
    for (int at = 0; at < kKeySlots; at += kLanes)
      store(scores + i * pitch + at, sum_each<kLanes / kKeys, __builtin_ctz(kKeys)>(folded[i] + at / kKeys));
  }
}

/// Adds kVectors vectors of kKeyStreams values, from channel `at` on.
template <class Reader, int kRows, int kVectors>
LAYERCHECK_INLINE void add_channels(const std::byte* const* values, int64_t at, const float* const* weights, float* to,
                                    int64_t pitch) {
  constexpr int kAtOnce = smaller(kVectors, width_for(kRows));
  LAYERCHECK_UNROLL
  for (int first = 0; first < kVectors; first += kAtOnce) {
    F32 sums[kRows][kAtOnce];
    LAYERCHECK_UNROLL
    for (int slot = 0; slot < kKeyStreams; ++slot) {
      F32 factors[kRows];
      LAYERCHECK_UNROLL
      for (int i = 0; i < kRows; ++i) factors[i] = splat(weights[i][slot]);
      const auto* row = Reader::start_of(values[slot]);
      LAYERCHECK_UNROLL
      for (int v = 0; v < kAtOnce; ++v) {
        const F32 value = Reader::read(row, at, first + v);
        LAYERCHECK_UNROLL
        for (int i = 0; i < kRows; ++i)
          sums[i][v] = slot == 0 ? value * factors[i] : accumulate(sums[i][v], value, factors[i]);
      }
    }
    float* sum = to + at + first * kLanes;
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i, sum += pitch) {
      forget_origin(sum);
      LAYERCHECK_UNROLL
      for (int v = 0; v < kAtOnce; ++v) store(sum + v * kLanes, load(sum + v * kLanes) + sums[i][v]);
    }
  }
}

template <class Reader, int kRows>
[[gnu::noinline]] void add_slots(const AttentionTile& tile, const std::byte* const* values, int64_t top, int64_t slot) {
  const int64_t pitch = tile.sum_pitch;
  const int64_t channels = tile.value_size;
  const float* weights[kRows];
  point_at_rows(weights, tile.scores + top * tile.score_pitch + slot, tile.score_pitch);
  float* const sums = tile.sums + top * pitch;
  values += slot;
  int64_t at = 0;
  const auto add_while_they_fit = [&]<int kVectors>() __attribute__((always_inline)) {
    for (; at + kVectors * kLanes <= channels; at += kVectors * kLanes)
      add_channels<Reader, kRows, kVectors>(values, at, weights, sums, pitch);
  };
  if constexpr (width_for(kRows) > Reader::kTogether) add_while_they_fit.template operator()<width_for(kRows)>();
  if constexpr (width_for(kRows) > 2 && Reader::kTogether < 2) add_while_they_fit.template operator()<2>();
  for (; at < channels; at += Reader::kTogether * kLanes)
    add_channels<Reader, kRows, Reader::kTogether>(values, at, weights, sums, pitch);
}

/// The keys in the vector of slots from `slot` on.
LAYERCHECK_INLINE I32 keys_in_slots(int64_t slot, int32_t run) {
  const I32 slots = lane_numbers() + static_cast<int32_t>(slot);
  return slots < kKeyStreams * run ? (slots & (kKeyStreams - 1)) * run + (slots >> __builtin_ctz(kKeyStreams)) : slots;
}

/// Turns a row's scores into weights, and brings its state to the new maximum.
[[gnu::flatten, gnu::noinline]] void weigh_row(const AttentionTile& tile, int64_t row, int64_t slots, int32_t run) {
  float* scores = tile.scores + row * tile.score_pitch;
  if (tile.softcap > 0) cap_scores(scores, slots, tile.softcap);
  for (int64_t slot = 0; tile.bias_kind != TileBias::none && slot < slots; slot += kLanes) {
    const I32 keys = keys_in_slots(slot, run);
    F32 biases;
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) biases[i] = tile.biases[row * tile.score_pitch + keys[i]];
    store(scores + slot, biased(load(scores + slot), biases, tile.bias_kind));
  }
  const int32_t first = tile.firsts[row];
  const int32_t end = tile.ends[row];
  for (int64_t slot = end - first == tile.keys ? slots - kKeySlots : 0; slot < slots; slot += kLanes) {
    const I32 keys = keys_in_slots(slot, run);
    const F32 begun = keys >= first ? load(scores + slot) : splat(kHiddenScore);
    store(scores + slot, keys < end ? begun : splat(kHiddenScore));
  }

  const F32 earlier = splat(tile.peaks[row]);
  const F32 peak =
      fold_lanes(highest_score(scores, slots / kLanes, kLanes, earlier), [](F32 a, F32 b) { return max(a, b); });
  const F32 factor = exp_nonpositive(earlier - shift_for(peak));
  float* sums = tile.sums + row * tile.sum_pitch;
  for (int64_t at = 0; at < tile.sum_pitch; at += kLanes) store(sums + at, load(sums + at) * factor);
  tile.peaks[row] = peak[0];
  tile.totals[row] =
      tile.totals[row] * factor[0] + sum_of_lanes(weigh_scores(scores, slots / kLanes, kLanes, shift_for(peak)));
}

/// Runs `steps[n - 1]` on groups of n rows. All rows take a few slots before any takes the next, so that they find
/// those in the first cache.
using SlotStep = void (*)(const AttentionTile&, const std::byte* const*, int64_t, int64_t);
void sweep_slots(const AttentionTile& tile, const CacheRows& cache, int64_t slots, int step,
                 const SlotStep (&steps)[kMostRowsTogether]) {
  const int64_t groups = (tile.rows + kMostRowsTogether - 1) / kMostRowsTogether;
  const int64_t fewest = tile.rows / groups;
  const int64_t in_larger = tile.rows % groups * (fewest + 1);
  for (int64_t slot = 0; slot < slots; slot += step) {
    for (int64_t top = 0; top < tile.rows;) {
      const int64_t rows = top < in_larger ? fewest + 1 : fewest;
      steps[rows - 1](tile, cache.rows, top, slot);
      top += rows;
    }
  }
}

void attend_streams(const AttentionTile& tile, int64_t run, const CacheRows& keys, const CacheRows& values) {
  const int64_t slots = (tile.keys + kKeySlots - 1) / kKeySlots * kKeySlots;
  with_cache_reader(keys.dtype, [&]<class Reader>(Reader) {
    sweep_slots(tile, keys, slots, kKeySlots,
                {score_slots<Reader, 1>, score_slots<Reader, 2>, score_slots<Reader, 3>, score_slots<Reader, 4>});
  });
  for (int64_t row = 0; row < tile.rows; ++row) weigh_row(tile, row, slots, static_cast<int32_t>(run));
  with_cache_reader(values.dtype, [&]<class Reader>(Reader) {
    sweep_slots(tile, values, slots, kKeyStreams,
                {add_slots<Reader, 1>, add_slots<Reader, 2>, add_slots<Reader, 3>, add_slots<Reader, 4>});
  });
}

LAYERCHECK_VARIANT(AttentionStreamFamily, .attend = attend_streams);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
