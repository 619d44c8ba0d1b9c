#include "reference/attention/budget.hpp"
#include "reference/attention/deviations.hpp"
#include "reference/attention/rows.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {
namespace {

/// What the omissions need to know of a row.
struct AttentionEnds {
  int64_t visible = 0;
  int64_t last_cache_row = 0;
  double last_weight = 0;
  double kept_beside_padding = 1;  ///< The share of the weight that a further key with the score 0 leaves.
};

AttentionEnds ends_of(const Question& question, const AttentionHead& head, const AttentionRow& row) {
  AttentionEnds ends;
  int64_t last = 0;
  for (int64_t i = 0; i < row.keys.count; ++i) {
    if (row.scores[i].is_hidden()) continue;
    ++ends.visible;
    last = i;
  }
  if (ends.visible == 0) return ends;
  ends.last_cache_row = question.problem.as<Attention>().cache_row_in(question.inputs, head.sequence, head.kv_head,
                                                                      row.keys.first + last);
  ends.last_weight = row.weights[last];
  ends.kept_beside_padding = 1 / (1 + std::exp(-row.peak) / row.total);
  return ends;
}

std::vector<Omission> attention_omissions(int64_t channels, std::vector<AttentionEnds> rows) {
  if (std::ranges::all_of(rows, [](const AttentionEnds& row) { return row.visible == 0; })) return {};
  const auto shared = std::make_shared<const std::vector<AttentionEnds>>(std::move(rows));
  const auto without_last = [shared, channels](const Question& question, std::span<const double> values, int64_t i) {
    const AttentionEnds& row = (*shared)[i / channels];
    if (row.visible <= 1) return 0.0;
    const Tensor& v = question.inputs[Attention::kV];
    const double last = v.raw(row.last_cache_row * channels + i % channels) * v.desc().quant.scale();
    return (values[i] - row.last_weight * last) / (1 - row.last_weight);
  };
  const auto with_padding = [shared, channels](const Question& /*question*/, std::span<const double> values,
                                               int64_t i) {
    return values[i] * (*shared)[i / channels].kept_beside_padding;
  };
  return {{"dropped_term", "a dropped last key", without_last},
          {"padding_key", "a key of zero padding in the sum", with_padding}};
}

/// With one key or none, a head's rows are all alike.
bool has_no_choice_of_keys(const Question& question) {
  return question.problem.as<Attention>().keys <= 1;
}

Answer attention(const Question& question) {
  const int64_t channels = question.problem.as<Attention>().value_size;
  std::vector<double> values(question.problem.output().elements());
  std::vector<AttentionEnds> ends(values.size() / channels);
  for_each_attention_head(question, [&](const AttentionHead& head) {
    return [&](std::span<AttentionRow> rows) {
      mix_values(head, rows);
      for (const AttentionRow& row : rows) {
        std::copy_n(row.output.begin(), channels, &values[row.number * channels]);
        ends[row.number] = ends_of(question, head, row);
      }
    };
  });
  return {.values = std::move(values),
          .derive_budget = attention_budget,
          .omissions = attention_omissions(channels, std::move(ends)),
          .deviations = attention_deviations,
          .can_saturate = false,
          .is_flat_on_purpose = has_no_choice_of_keys};
}

const bool kHasAttention = add_reference<Attention>(attention);

}  // namespace
}  // namespace layercheck::reference
