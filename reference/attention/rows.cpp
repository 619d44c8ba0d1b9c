#include "reference/attention/rows.hpp"

#include <numeric>

#include "core/tasks.hpp"
#include "reference/vector_clones.hpp"

namespace layercheck::reference {
namespace {

using AttentionLanes = std::array<double, kAttentionLanes>;

[[gnu::always_inline]] inline double total_of(const AttentionLanes& x) {
  return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

LAYERCHECK_VECTOR_CLONES void multiply_by_keys(const AttentionHead& head, AttentionRow& row, Run keys, double scale) {
  const double* query = row.query.data();
  for (int64_t index = keys.first; index < keys.end(); ++index) {
    const double* key = head.key(index);
    AttentionLanes sum{};
    AttentionLanes size{};
    AttentionLanes squares{};
    for (int64_t first = 0; first < head.key_pitch; first += kAttentionLanes) {
#pragma omp simd
      for (int64_t lane = 0; lane < kAttentionLanes; ++lane) {
        const double term = query[first + lane] * key[first + lane];
        sum[lane] += term;
        size[lane] += std::abs(term);
        squares[lane] += term * term;
      }
    }
    KeyScore& score = row.scores[index - row.keys.first];
    score.product = scale * total_of(sum);
    score.size = std::abs(scale) * total_of(size);
    score.norm = std::abs(scale) * std::sqrt(total_of(squares));
  }
}

LAYERCHECK_VECTOR_CLONES void add_weighted_values(const AttentionHead& head, AttentionRow& row, Run keys) {
  double* output = row.output.data();
  for (int64_t index = keys.first; index < keys.end(); ++index) {
    if (row.scores[index - row.keys.first].is_hidden()) continue;
    const double weight = row.weights[index - row.keys.first];
    const double* value = head.value(index);
#pragma omp simd
    for (int64_t channel = 0; channel < head.value_pitch; ++channel) output[channel] += weight * value[channel];
  }
}

void read_cache_row(const Tensor& cache, int64_t row, double* to) {
  const std::span<double> values(to, cache.shape().back());
  cache.read_raw(row * std::ssize(values), values);
  if (const double scale = cache.desc().quant.scale(); scale != 1) {
    for (double& value : values) value *= scale;
  }
}

}  // namespace

AttentionHead::AttentionHead(const Question& question, int64_t sequence, int64_t kv_head)
    : sequence(sequence), kv_head(kv_head) {
  const auto& layer = question.problem.as<Attention>();
  length = layer.length_in(question.inputs, sequence);
  key_pitch = round_up(layer.head_size, kAttentionLanes);
  value_pitch = round_up(layer.value_size, kAttentionLanes);
  keys.resize(length * key_pitch);
  values.resize(length * value_pitch);
  for (int64_t index = 0; index < length; ++index) {
    const int64_t row = layer.cache_row_in(question.inputs, sequence, kv_head, index);
    read_cache_row(question.inputs[Attention::kK], row, &keys[index * key_pitch]);
    read_cache_row(question.inputs[Attention::kV], row, &values[index * value_pitch]);
  }
}

AttentionRow::AttentionRow(const Question& question, int64_t number, Run keys)
    : number(number), keys(keys), scores(keys.count), weights(keys.count) {
  const auto& layer = question.problem.as<Attention>();
  query.resize(round_up(layer.head_size, kAttentionLanes));
  question.inputs[Attention::kQ].read_raw(number * layer.head_size, std::span(query).first(layer.head_size));
  if (question.int8_activations.size > 0 && is_block_scaled(question.problem.input(Attention::kK).dtype)) {
    std::vector<float> narrowed(query.begin(), query.begin() + layer.head_size);
    doubts = quantize_row(narrowed, question.int8_activations);
    std::ranges::copy(narrowed, query.begin());
  }
  if (!layer.has_mask() || keys.count == 0) return;
  std::vector<double> mask(keys.count);
  question.inputs[Attention::kMask].read_raw(number * layer.keys + keys.first, mask);
  for (int64_t i = 0; i < keys.count; ++i)
    scores[i].bias = layer.mask == AttentionMask::additive ? mask[i] : mask[i] != 0 ? 0 : -HUGE_VAL;
}

void for_each_stretch(std::span<const AttentionRow> rows, const std::function<void(std::size_t, Run)>& visit) {
  constexpr int64_t kStretch = 128;
  int64_t start = INT64_MAX;
  int64_t stop = 0;
  for (const AttentionRow& row : rows) {
    start = std::min(start, row.keys.first);
    stop = std::max(stop, row.keys.end());
  }
  for (; start < stop; start += kStretch) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const int64_t first = std::max(start, rows[i].keys.first);
      const int64_t end = std::min(start + kStretch, rows[i].keys.end());
      if (first < end) visit(i, {first, end - first});
    }
  }
}

void score_rows(const Attention& layer, const AttentionHead& head, std::span<AttentionRow> rows) {
  for_each_stretch(rows, [&](std::size_t i, Run keys) { multiply_by_keys(head, rows[i], keys, layer.scale); });
  const double cap = layer.softcap;
  for (AttentionRow& row : rows) {
    for (KeyScore& key : row.scores)
      key.score = key.is_hidden() ? key.bias : (cap > 0 ? cap * std::tanh(key.product / cap) : key.product) + key.bias;
  }
}

void weigh_row(AttentionRow& row) {
  for (const KeyScore& key : row.scores) row.peak = std::max(row.peak, key.score);
  const double shift = row.peak == -HUGE_VAL ? 0 : row.peak;
  for (int64_t i = 0; i < row.keys.count; ++i) row.weights[i] = std::exp(row.scores[i].score - shift);
  row.total = std::accumulate(row.weights.begin(), row.weights.end(), 0.0);
  if (row.total == 0) return;
  for (double& weight : row.weights) weight /= row.total;
}

void mix_values(const AttentionHead& head, std::span<AttentionRow> rows) {
  for (AttentionRow& row : rows) row.output.assign(head.value_pitch, 0);
  for_each_stretch(rows, [&](std::size_t i, Run keys) { add_weighted_values(head, rows[i], keys); });
}

void for_each_attention_head(const Question& question,
                             const std::function<AttentionRowsAction(const AttentionHead&)>& action_for) {
  constexpr int64_t kRowsOfTask = 256;  // Each task decodes its head anew.
  constexpr int64_t kRowsAtOnce = 8;
  const auto& layer = question.problem.as<Attention>();
  const int64_t head_rows = layer.group() * layer.queries;
  const int64_t tasks = ceil_div(head_rows, kRowsOfTask);
  spread_tasks(layer.batch * layer.kv_heads * tasks, layer.reference_work(), [&](int64_t task) {
    const int64_t head_number = task / tasks;
    const AttentionHead head(question, head_number / layer.kv_heads, head_number % layer.kv_heads);
    const AttentionRowsAction action = action_for(head);
    const int64_t start = head_number * head_rows + task % tasks * kRowsOfTask;
    const int64_t end = std::min(start + kRowsOfTask, (head_number + 1) * head_rows);
    for (int64_t first = start; first < end; first += kRowsAtOnce) {
      std::vector<AttentionRow> rows;
      for (int64_t number = first; number < std::min(first + kRowsAtOnce, end); ++number)
        rows.emplace_back(question, number, layer.visible_keys(number % layer.queries, head.length));
      score_rows(layer, head, rows);
      std::ranges::for_each(rows, weigh_row);
      action(rows);
    }
  });
}

}  // namespace layercheck::reference
