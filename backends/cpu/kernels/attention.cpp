#include "backends/cpu/kernels/attention.hpp"

#include "backends/cpu/simd/blocks.hpp"
#include "backends/cpu/simd/math.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// dst = left * right, or dst += that. The columns are whole vectors.
struct AttentionProduct {
  const float* left;
  int64_t left_pitch;
  const float* right;
  float* dst;
  int64_t pitch;  ///< Of `right` and `dst`.
  int64_t depth;
  bool adds;
};

template <int kRows, int kVectors>
[[gnu::noinline]] void multiply_attention_block(const AttentionProduct& job, int64_t row, int64_t column) {
  const float* left = job.left + row * job.left_pitch;
  const float* right = job.right + column;
  F32 sums[kRows][kVectors] = {};
  for (int64_t k = 0; k < job.depth; ++k, right += job.pitch) {
    F32 factors[kVectors];
    LAYERCHECK_UNROLL
    for (int j = 0; j < kVectors; ++j) factors[j] = load(right + j * kLanes);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const F32 factor = splat(left[i * job.left_pitch + k]);
      LAYERCHECK_UNROLL
      for (int j = 0; j < kVectors; ++j) sums[i][j] = fma(factors[j], factor, sums[i][j]);
    }
  }
  const AttentionProduct held = job;
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows; ++i) {
    LAYERCHECK_UNROLL
    for (int j = 0; j < kVectors; ++j) {
      float* to = held.dst + (row + i) * held.pitch + column + j * kLanes;
      store(to, held.adds ? load(to) + sums[i][j] : sums[i][j]);
    }
  }
}

template <int kVectors>
void multiply_attention_panel(const AttentionProduct& job, int64_t rows, int64_t column) {
  int64_t row = 0;
  for (; row + kTileRows <= rows; row += kTileRows) multiply_attention_block<kTileRows, kVectors>(job, row, column);
  for (; row + 2 <= rows; row += 2) multiply_attention_block<2, kVectors>(job, row, column);
  if (row < rows) multiply_attention_block<1, kVectors>(job, row, column);
}

void multiply_for_attention(const AttentionProduct& job, int64_t rows, int64_t columns) {
  int64_t column = 0;
  for (; column + (kTileVectors - 1) * kLanes < columns; column += kTileVectors * kLanes)
    multiply_attention_panel<kTileVectors>(job, rows, column);
  for (; column < columns; column += kLanes) multiply_attention_panel<1>(job, rows, column);
}

/// Too few queries to repay transposing the keys. Both have zeros after their channels, and keys come in fours.
void score_against_key_rows(const AttentionTile& tile) {
  constexpr int kTogether = 4;
  for (int64_t key = 0; key < tile.keys; key += kTogether) {
    const float* keys = tile.key_rows + key * tile.key_pitch;
    for (int64_t row = 0; row < tile.rows; ++row) {
      F32 sums[kTogether] = {};
      for (int64_t at = 0; at < tile.head_size; at += kLanes) {
        const F32 query = load(tile.queries + row * tile.key_pitch + at);
        LAYERCHECK_UNROLL
        for (int i = 0; i < kTogether; ++i) sums[i] = fma(query, load(keys + i * tile.key_pitch + at), sums[i]);
      }
      LAYERCHECK_UNROLL
      for (int i = 0; i < kTogether; ++i) tile.scores[row * kAttentionKeys + key + i] = sum_of_lanes(sums[i]);
    }
  }
}

/// Turns a row's products into weights, and brings its state to the new maximum.
[[gnu::flatten]] void weigh_scores(const AttentionTile& tile, int64_t row) {
  const F32 hidden = splat(-__builtin_inff());
  float* scores = tile.scores + row * kAttentionKeys;
  F32 peaks = splat(tile.peaks[row]);
  for (int at = 0; at < tile.keys; at += kLanes) {
    F32 score = load(scores + at) * tile.scale;
    if (tile.softcap > 0) score = scaled_tanh(score, splat(tile.softcap), splat(1 / tile.softcap));
    if (tile.bias_kind != TileBias::none) {
      const F32 bias = load(tile.biases + row * kAttentionKeys + at);
      score = tile.bias_kind == TileBias::addends ? score + bias : bias != 0 ? score : hidden;
    }
    const I32 key = lane_numbers() + at;
    score = key >= tile.visible[2 * row] ? score : hidden;
    score = key < tile.visible[2 * row + 1] ? score : hidden;
    store(scores + at, score);
    peaks = max(peaks, score);
  }
  const float peak = fold_lanes(peaks, [](F32 a, F32 b) { return max(a, b); })[0];
  const float shift = peak == hidden[0] ? 0 : peak;
  F32 total{};
  for (int at = 0; at < tile.keys; at += kLanes) {
    const F32 weight = exp_nonpositive(load(scores + at) - shift);
    store(scores + at, weight);
    total += weight;
  }
  if (peak != tile.peaks[row]) {
    const F32 factor = exp_nonpositive(splat(tile.peaks[row] - shift));
    float* sums = tile.sums + row * tile.value_pitch;
    for (int64_t at = 0; at < tile.value_pitch; at += kLanes) store(sums + at, load(sums + at) * factor);
    tile.totals[row] *= factor[0];
    tile.peaks[row] = peak;
  }
  tile.totals[row] += sum_of_lanes(total);
}

void attend(const AttentionTile& tile) {
  if (tile.key_columns == nullptr) {
    score_against_key_rows(tile);
  } else {
    multiply_for_attention(
        {tile.queries, tile.key_pitch, tile.key_columns, tile.scores, kAttentionKeys, tile.head_size, false}, tile.rows,
        tile.keys);
  }
  for (int64_t row = 0; row < tile.rows; ++row) weigh_scores(tile, row);
  multiply_for_attention({tile.scores, kAttentionKeys, tile.values, tile.sums, tile.value_pitch, tile.keys, true},
                         tile.rows, tile.value_pitch);
}

void decode_q8(const Planes& planes) {
  constexpr int kValues = Q8Layout::kValues;
  for (int64_t row = 0; row < planes.rows; ++row) {
    const Q8Layout* block = static_cast<const Q8Layout*>(planes.from) + row * planes.from_stride / kValues;
    float* to = static_cast<float*>(planes.to) + row * planes.to_stride;
    for (int64_t first = 0; first < planes.columns; first += kValues, ++block) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kValues; i += kLanes) store(to + first + i, decode_vector(*block, i));
    }
  }
}

LAYERCHECK_VARIANT(AttentionFamily, .attend = attend, .decode_q8 = decode_q8);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
