#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

enum class TileBias : uint8_t { none, flags, addends };

/// One step of an online softmax: some rows meet one tile of keys. Pitches are multiples of a cache line.
struct AttentionTile {
  int64_t rows;
  int64_t keys;
  int64_t head_size;
  int64_t value_size;
  int64_t query_pitch;
  int64_t sum_pitch;
  const float* queries;  ///< Already scaled.
  /// The keys of the tile that each row sees. Neither falls from one row to the next.
  const int32_t* firsts;
  const int32_t* ends;
  TileBias bias_kind;
  const float* biases;  ///< [rows, score_pitch]
  float softcap;
  float* scores;  ///< Room for `score_pitch` floats for each row, or for each of a panel's.
  int64_t score_pitch;

  // The state of each row.
  float* peaks;
  float* totals;  ///< Of exp(score - peak).
  float* sums;    ///< Of the values, with those weights.
};

/// Where the keys or the values of a tile lie. Each is dense, and has whole vectors of f32, f16, bf16 or q8_0.
struct CacheRows {
  const std::byte* const* rows;
  DType dtype;
};

/// Those as floats, a pitch apart.
struct StagedRows {
  const float* data;
  int64_t pitch;
};

/// For many rows. A vector holds one number of several rows, so the softmax never works across lanes. The queries and
/// the sums lie in panels: [rows / panel_rows, pitch, panel_rows]. All that has a number for each row is padded to
/// whole panels.
struct AttentionPanelFamily {
  int64_t panel_rows;
  /// From rows to panels, and multiplies by `factor`. The columns are a pitch.
  void (*pack)(const float* rows, float* panels, int64_t count, int64_t columns, float factor);
  /// The reverse, with a factor for each row.
  void (*unpack)(const float* panels, float* rows, int64_t count, int64_t columns, const float* factors);
  void (*stage)(const CacheRows&, int64_t count, int64_t columns, float* to, int64_t pitch);
  void (*attend)(const AttentionTile&, StagedRows keys, StagedRows values);
};

/// Memory delivers much more to several streams of reads than to one.
constexpr int kKeyStreams = 8;
/// Scores are made for this many keys at a time, which are whole vectors on every set.
constexpr int kKeySlots = 16;

/// For few rows, which wait on memory. Keys and values are read where they lie.
struct AttentionStreamFamily {
  /// The lists begin with kKeyStreams runs of `run` keys, which take turns. The other keys follow in order, and then
  /// rows of zeros, up to a multiple of kKeySlots.
  void (*attend)(const AttentionTile&, int64_t run, const CacheRows& keys, const CacheRows& values);
};

}  // namespace layercheck::cpu
