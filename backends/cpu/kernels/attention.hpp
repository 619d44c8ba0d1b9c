#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

/// The keys of one tile, and the floats between rows of scores, of biases and of transposed keys.
constexpr int64_t kAttentionKeys = 64;

enum class TileBias : uint8_t { none, flags, addends };

/// One step of an online softmax: some queries meet one tile of keys. Pitches are multiples of a cache line.
struct AttentionTile {
  int64_t rows;
  int64_t keys;
  int64_t head_size;
  int64_t key_pitch;  ///< Of the queries too.
  int64_t value_pitch;
  const float* queries;
  const float* key_rows;     ///< Read if the next is null.
  const float* key_columns;  ///< [head_size, kAttentionKeys]
  const float* values;
  const int32_t* visible;  ///< For each row, its first key in the tile and its end.
  TileBias bias_kind;
  const float* biases;
  float scale;
  float softcap;
  float* scores;  ///< Room.

  // The state of each row.
  float* peaks;
  float* totals;  ///< Of exp(score - peak).
  float* sums;    ///< Of the values, with those weights.
};

struct AttentionFamily {
  void (*attend)(const AttentionTile&);
  /// From q8_0 to floats. The stride of `from` counts values.
  void (*decode_q8)(const Planes&);
};

}  // namespace layercheck::cpu
