#pragma once

// The scores and weights of attention's rows, from which its values, budget and deviations follow.

#include "layers/attention.hpp"
#include "reference/int8_activations.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

/// Channels are padded with zeros to a multiple of this.
constexpr int64_t kAttentionLanes = 8;

/// The keys and values that exist in one KV head of one sequence.
struct AttentionHead {
  AttentionHead(const Question& question, int64_t sequence, int64_t kv_head);

  const double* key(int64_t index) const { return &keys[index * key_pitch]; }
  const double* value(int64_t index) const { return &values[index * value_pitch]; }

  int64_t sequence;
  int64_t kv_head;
  int64_t length;
  int64_t key_pitch;
  int64_t value_pitch;
  std::vector<double> keys;
  std::vector<double> values;
};

/// A query against one key.
struct KeyScore {
  double product = 0;  ///< q . k, scaled, as are the next two.
  double size = 0;     ///< The sum of its terms' sizes.
  double norm = 0;     ///< The root of the sum of their squares.
  double bias = 0;     ///< From the mask.
  double score = 0;    ///< What the softmax takes.

  bool is_hidden() const { return bias == -HUGE_VAL; }
};

/// One query of one head. Its lists begin at the first of `keys`.
struct AttentionRow {
  /// `number` counts the rows of `q`.
  AttentionRow(const Question& question, int64_t number, Run keys);

  int64_t number;
  Run keys;
  std::vector<double> query;
  /// From quantizing `query` to int8; nothing if kernels may make anything of it.
  std::optional<std::vector<ActivationDoubt>> doubts{std::in_place};
  std::vector<KeyScore> scores;
  std::vector<double> weights;  ///< They add up to 1, or are all 0.
  double peak = -HUGE_VAL;      ///< The highest score.
  double total = 0;             ///< Of exp(score - peak).
  std::vector<double> output;
};

/// The three steps from a new row to its `output`.
void score_rows(const Attention& layer, const AttentionHead& head, std::span<AttentionRow> rows);
void weigh_row(AttentionRow& row);
void mix_values(const AttentionHead& head, std::span<AttentionRow> rows);

/// Calls `visit(position in rows, keys)` so that a stretch of keys serves all rows while it is in the cache.
void for_each_stretch(std::span<const AttentionRow> rows, const std::function<void(std::size_t, Run)>& visit);

/// Takes a few weighed rows of one head at a time.
using AttentionRowsAction = std::function<void(std::span<AttentionRow>)>;
/// Covers all rows, on several threads.
void for_each_attention_head(const Question& question,
                             const std::function<AttentionRowsAction(const AttentionHead&)>& action_for);

}  // namespace layercheck::reference
