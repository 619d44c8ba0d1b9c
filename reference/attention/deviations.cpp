#include "reference/attention/deviations.hpp"

#include <optional>

#include "reference/attention/rows.hpp"

namespace layercheck::reference {
namespace {

/// Which keys that should be hidden a late softcap brings back, with the score -softcap.
enum class LateCap : uint8_t { absent, keeps_hidden, revives_masked, revives_all };

/// What a row with no visible key becomes where a finite number stands for -inf.
enum class FiniteMask : uint8_t { absent, keeps_scores, swallows_scores };

/// What the weights are divided by when they meet an f16 accumulator.
enum class F16Sums : uint8_t { absent, running_peak, peak, total };

/// An attention that strays in the ways that are set.
struct AttentionModel {
  bool alternates_heads = false;
  LateCap late_cap = LateCap::absent;
  bool aligns_to_capacity = false;
  int64_t added_to_first = 0;
  int64_t added_to_end = 0;
  int64_t whole_blocks_of = 1;  ///< Keys past the last whole block are dropped.
  int64_t padded_to = 1;        ///< Keys of zeros fill the last block.
  int64_t padding_keys = 0;
  bool divides_by_zero = false;
  FiniteMask finite_mask = FiniteMask::absent;
  F16Sums f16_sums = F16Sums::absent;
  int64_t f16_parts = 1;
  bool narrows_query = false;  ///< To the format of the keys.
  ActivationBlocks int8_query{};
  std::shared_ptr<std::optional<AttentionHead>> last_head{};

  std::vector<double> operator()(const Question& question, std::span<const double> /*values*/, const Row& at) const {
    const auto& layer = question.problem.as<Attention>();
    const int64_t number = at.first / layer.value_size;
    const AttentionHead& head = head_of(question, number / layer.queries);
    const Run visible = keys_of(layer, number % layer.queries, head.length);
    Question asked = question;
    if (int8_query.size > 0) asked.int8_activations = int8_query;
    AttentionRow row(asked, number, late_cap == LateCap::revives_all ? Run{0, head.length} : visible);
    if (const DType k = question.problem.input(Attention::kK).dtype; narrows_query && traits(k).bits == 16) {
      for (double& x : row.query) x = round_to(k, x);
    }
    score_rows(layer, head, {&row, 1});
    if (late_cap != LateCap::absent) cap_late(layer.softcap, visible, row);
    weigh_row(row);
    if (finite_mask != FiniteMask::absent && row.total == 0) row = unmasked(question, head, number);
    mix_values(head, {&row, 1});
    if (f16_sums != F16Sums::absent && row.total > 0) sum_in_f16(head, row);

    row.output.resize(layer.value_size);
    const auto padding = static_cast<double>(padding_keys + round_up(head.length, padded_to) - head.length);
    for (double& x : row.output) {
      if (padding > 0 && row.total > 0) x /= 1 + padding * std::exp(-row.peak) / row.total;
      if (divides_by_zero && row.total == 0) x = NAN;
    }
    return row.output;
  }

  const AttentionHead& head_of(const Question& question, int64_t head_number) const {
    const auto& layer = question.problem.as<Attention>();
    const int64_t sequence = head_number / layer.heads;
    const int64_t head = head_number % layer.heads;
    const int64_t kv_head = alternates_heads ? head % layer.kv_heads : head / layer.group();
    std::optional<AttentionHead>& last = *last_head;
    if (!last || last->sequence != sequence || last->kv_head != kv_head) last.emplace(question, sequence, kv_head);
    return *last;
  }

  Run keys_of(const Attention& layer, int64_t query, int64_t length) const {
    const Run visible = layer.visible_keys(query, aligns_to_capacity ? layer.keys : length);
    const int64_t end = std::clamp<int64_t>(visible.end() + added_to_end, 0, length - length % whole_blocks_of);
    const int64_t first = std::min(visible.first + added_to_first, end);
    return {first, end - first};
  }

  AttentionRow unmasked(const Question& question, const AttentionHead& head, int64_t number) const {
    AttentionRow row(question, number, {0, head.length});
    for (KeyScore& key : row.scores) key.bias = 0;
    if (finite_mask == FiniteMask::keeps_scores) score_rows(question.problem.as<Attention>(), head, {&row, 1});
    weigh_row(row);
    return row;
  }

  void cap_late(double cap, Run visible, AttentionRow& row) const {
    for (int64_t i = 0; i < row.keys.count; ++i) {
      KeyScore& key = row.scores[i];
      if (key.is_hidden() && late_cap == LateCap::keeps_hidden) continue;
      const bool is_beyond = row.keys.first + i < visible.first || row.keys.first + i >= visible.end();
      key.score = is_beyond ? -cap : cap * std::tanh((key.product + key.bias) / cap);
      key.bias = 0;
    }
  }

  /// Each part of the keys has its own accumulators, and the parts are joined in f32.
  void sum_in_f16(const AttentionHead& head, AttentionRow& row) const {
    std::ranges::fill(row.output, 0);
    const int64_t part_keys = ceil_div(head.length, f16_parts);
    for (int64_t first = 0; first < head.length; first += part_keys) {
      std::vector<double> sums(row.output.size());
      double peak = f16_sums == F16Sums::running_peak
                        ? -HUGE_VAL
                        : row.peak + (f16_sums == F16Sums::total ? std::log(row.total) : 0);
      for (int64_t key = std::max(first, row.keys.first); key < std::min(first + part_keys, row.keys.end()); ++key) {
        const double score = row.scores[key - row.keys.first].score;
        if (score == -HUGE_VAL) continue;
        if (score > peak) {
          const double factor = std::exp(peak - score);
          for (double& sum : sums) sum = round_to(DType::f16, sum * factor);
          peak = score;
        }
        const double weight = std::exp(score - peak);
        for (std::size_t i = 0; i < sums.size(); ++i)
          sums[i] = round_to(DType::f16, sums[i] + weight * head.value(key)[i]);
      }
      for (std::size_t i = 0; i < sums.size(); ++i) row.output[i] += sums[i] * std::exp(peak - row.peak) / row.total;
    }
  }
};

}  // namespace

std::vector<Deviation> attention_deviations(const Question& question) {
  const auto& layer = question.problem.as<Attention>();
  const auto last_head = std::make_shared<std::optional<AttentionHead>>();
  std::vector<Deviation> deviations;
  const auto add = [&](std::string phrase, const std::vector<AttentionModel>& models, std::string declaration = {}) {
    deviations.push_back({std::move(phrase),
                          std::move(declaration),
                          {layer.batch * layer.heads * layer.queries, layer.value_size, 1},
                          {}});
    for (AttentionModel model : models) {
      model.last_head = last_head;
      deviations.back().models.emplace_back(model);
    }
  };
  add("with NaN in each row that has no visible key; such a row should be zeros", {{.divides_by_zero = true}});
  add("with keys hidden by a finite number, so that a row with no visible key sees them all",
      {{.finite_mask = FiniteMask::swallows_scores}, {.finite_mask = FiniteMask::keeps_scores}});
  if (layer.group() > 1 && layer.kv_heads > 1) {
    add(fmt::format("with query head h reading KV head h % {}, not h / {}", layer.kv_heads, layer.group()),
        {{.alternates_heads = true}});
  }
  if (layer.softcap > 0) {
    add("with the softcap applied after the mask", {{.late_cap = LateCap::keeps_hidden},
                                                    {.late_cap = LateCap::revives_masked},
                                                    {.late_cap = LateCap::revives_all}});
  }
  if (layer.ragged && layer.causal == Causal::bottom_right)
    add("with the last query aligned to the end of the cache, not of its sequence", {{.aligns_to_capacity = true}});
  add("without each row's last visible key", {{.added_to_end = -1}});
  add("without each row's first visible key", {{.added_to_first = 1}});
  add("with one more key visible at the end of each row", {{.added_to_end = 1}});
  add("with one key of zero padding in the sum", {{.padding_keys = 1}});
  for (int64_t block = 2; block <= 1024; block *= 2) {
    if (layer.keys % block == 0 && !layer.ragged) continue;
    add(fmt::format("with the keys padded with zeros to a multiple of {}", block), {{.padded_to = block}});
    if (block < layer.keys)
      add(fmt::format("without the keys after the last whole block of {}", block), {{.whole_blocks_of = block}});
  }

  const DType k = question.problem.input(Attention::kK).dtype;
  for (const bool has_f16_scale : {true, false}) {
    const Declarations int8{.int8_activations = {traits(k).block_values, has_f16_scale}};
    if (is_block_scaled(k)) add("with q quantized to int8", {{.int8_query = int8.int8_activations}}, int8.words()[0]);
  }
  add("with q rounded to the format of k", {{.narrows_query = true}}, "rounded_intermediates");

  // Its budget is wide enough to hide a fault, so it is advised only for an output that a model reproduces.
  std::vector<AttentionModel> f16_sums{
      {.f16_sums = F16Sums::peak}, {.f16_sums = F16Sums::total}, {.f16_sums = F16Sums::running_peak}};
  for (const int64_t parts : {1, 2, 3, 4, 6, 8, 12, 16, 32, 64})
    f16_sums.push_back({.f16_sums = F16Sums::running_peak, .f16_parts = parts, .narrows_query = true});
  add("with the weighted values summed in f16", f16_sums, "f16_accumulator");
  const auto is_narrow = [](const Operand& operand) { return traits(operand.desc.dtype).bits <= 16; };
  if (std::ranges::none_of(question.problem.inputs().first(Attention::kMask), is_narrow)) return deviations;
  add("within the budget of 16-bit weights", {}, "softmax_f16_exp");
  add("within the budget of a cache that is decoded into 16 bits", {}, "rounded_weights");
  add("within the budget of 16-bit scores", {}, "rounded_intermediates");
  return deviations;
}

}  // namespace layercheck::reference
