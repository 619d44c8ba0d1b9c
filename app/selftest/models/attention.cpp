#include "layers/attention.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

/// One query of one head.
class AttentionQuery {
 public:
  AttentionQuery(const ModelRun& run, int64_t row)
      : run_(run),
        layer_(run.problem.as<Attention>()),
        row_(row),
        sequence_(row / layer_.queries / layer_.heads),
        head_(row / layer_.queries % layer_.heads),
        length_(layer_.ragged && !run.has(Quirk::lengths_ignored)
                    ? static_cast<int64_t>(run.inputs[layer_.lengths_input()][sequence_])
                    : layer_.keys) {}

  Floats output() const {
    const bool is_split = run_.has(Quirk::split_keys) || run_.has(Quirk::parts_not_rescaled);
    const int64_t keys = run_.has(Quirk::poison_times_zero) ? layer_.keys : length_;
    const int64_t part_keys = is_split ? ceil_div(keys, 3) : keys;
    RunningSums whole = sum_over(0, part_keys);
    for (int64_t first = part_keys; first < keys; first += part_keys) {
      RunningSums part = sum_over(first, std::min(first + part_keys, keys));
      if (!run_.has(Quirk::parts_not_rescaled)) {
        raise_peak(whole, part.peak);
        raise_peak(part, whole.peak);
      }
      whole.total += part.total;
      for (int64_t i = 0; i < layer_.value_size; ++i) whole.sums[i] += part.sums[i];
    }
    if (run_.has(Quirk::padding_counted) && whole.total > 0) whole.total += std::exp(-whole.peak);
    for (float& sum : whole.sums)
      sum = whole.total == 0 && !run_.has(Quirk::hidden_row_divided) ? 0 : sum / whole.total;
    return whole.sums;
  }

 private:
  struct RunningSums {
    float peak;
    float total;
    Floats sums;
  };

  float narrowed(float x) const { return static_cast<float>(round_to(run_.problem.dtype, x)); }
  float summed(float x) const { return run_.has(Quirk::f16_accumulator) ? as_f16(x) : x; }

  std::span<const float> cache_row(std::size_t input, int64_t key) const {
    const int64_t kv_head = run_.has(Quirk::alternating_kv_heads) ? head_ % layer_.kv_heads : head_ / layer_.group();
    int64_t page = sequence_;
    if (layer_.is_paged()) {
      page = sequence_ * layer_.pages_per_sequence() + key / layer_.page_size;
      if (!run_.has(Quirk::block_table_ignored)) page = static_cast<int64_t>(run_.inputs[layer_.table_input()][page]);
    }
    const Shape& shape = run_.problem.input(input).shape;
    return std::span(run_.inputs[input])
        .subspan(((page * shape[1] + kv_head) * shape[2] + key % shape[2]) * shape[3], shape[3]);
  }

  float cache_scale(std::size_t input) const {
    return run_.has(Quirk::cache_scale_ignored) ? 1 : run_.problem.input(input).quant.scale();
  }

  bool sees(int64_t key) const {
    const bool from_end = (layer_.causal == Causal::bottom_right) != run_.has(Quirk::other_causal_corner);
    const int64_t behind = row_ % layer_.queries + (from_end ? length_ - layer_.queries : 0) - key;
    if (key >= length_ - (run_.has(Quirk::dropped_last_term) ? 1 : 0)) return false;
    if (layer_.causal != Causal::none && behind < (run_.has(Quirk::diagonal_hidden) ? 1 : 0)) return false;
    return layer_.window == 0 || std::abs(behind) < layer_.window + (run_.has(Quirk::window_too_wide) ? 1 : 0);
  }

  float bias_of(int64_t key) const {
    const float hidden = run_.has(Quirk::finite_mask) ? -10000 : -INFINITY;
    if (!sees(key)) return hidden;
    if (!layer_.has_mask()) return 0;
    const int64_t row = row_ - (run_.has(Quirk::first_head_of_mask) ? head_ * layer_.queries : 0);
    const float given = run_.inputs[Attention::kMask][row * layer_.keys + key];
    if (layer_.mask == AttentionMask::boolean) return given != 0 ? 0 : hidden;
    return run_.has(Quirk::scaled_mask) ? given * layer_.scale : given;
  }

  float product_with(int64_t key) const {
    const auto q = std::span(run_.inputs[Attention::kQ]).subspan(row_ * layer_.head_size, layer_.head_size);
    const std::span<const float> k = cache_row(Attention::kK, key);
    const float scale = (run_.has(Quirk::score_scale_ignored) ? 1 : layer_.scale) * cache_scale(Attention::kK);
    if (run_.has(Quirk::matrix_unit)) return kHopper.sum_of_products(q, k, run_.problem.dtype) * scale;
    const auto factor = [this](float x) {
      return run_.has(Quirk::tf32_inputs) ? std::bit_cast<float>(std::bit_cast<uint32_t>(x) >> 13 << 13) : x;
    };
    const bool is_stored = run_.has(Quirk::stored_scores);
    float sum = 0;
    for (std::size_t i = 0; i < q.size(); ++i) sum += factor(is_stored ? narrowed(q[i] * scale) : q[i]) * factor(k[i]);
    return is_stored ? narrowed(sum) : sum * scale;
  }

  float score_of(int64_t key) const {
    const auto capped = [this](float x) {
      return layer_.softcap > 0 && !run_.has(Quirk::softcap_ignored) ? layer_.softcap * std::tanh(x / layer_.softcap)
                                                                     : x;
    };
    const float bias = bias_of(key);
    if (run_.has(Quirk::softcap_after_mask)) return capped(product_with(key) + bias);
    if (bias == -INFINITY) return bias;
    const float score = capped(product_with(key)) + bias;
    return run_.has(Quirk::stored_scores) ? narrowed(score) : score;
  }

  float weight_of(float score, float peak) const {
    if (peak == -INFINITY && !run_.has(Quirk::hidden_tile_subtracted)) return 0;
    constexpr float kLog2OfE = std::numbers::log2e_v<float>;
    return run_.has(Quirk::scaled_first) ? std::exp2(std::fma(score, kLog2OfE, -peak * kLog2OfE))
                                         : std::exp(score - peak);
  }

  void raise_peak(RunningSums& state, float score) const {
    if (!(score > state.peak) || run_.has(Quirk::maximum_skipped)) return;
    const float factor = std::exp(state.peak - score);
    state.peak = score;
    state.total *= factor;
    if (run_.has(Quirk::sums_not_rescaled)) return;
    for (float& sum : state.sums) sum = summed(sum * factor);
  }

  /// The plain kernel takes all keys as one tile.
  RunningSums sum_over(int64_t first, int64_t end) const {
    const bool starts_at_zero = run_.has(Quirk::maximum_from_zero) || run_.has(Quirk::maximum_skipped);
    const bool stores = run_.has(Quirk::stored_running_sums);
    const int64_t tile = run_.has(Quirk::f16_accumulator) ? 1 : stores ? 64 : run_.quirk == Quirk::none ? end : 16;
    RunningSums state{starts_at_zero ? 0 : -INFINITY, 0, Floats(layer_.value_size)};
    for (; first < end; first += tile) {
      Floats weights;
      for (int64_t key = first; key < std::min(first + tile, end); ++key) weights.push_back(score_of(key));
      raise_peak(state, std::ranges::max(weights));
      for (float& weight : weights) weight = weight_of(weight, state.peak);
      state.total += std::accumulate(weights.begin(), weights.end(), 0.0F);
      add_values(first, weights, state.sums);
      for (float& sum : state.sums) sum = run_.stored_if(Quirk::stored_running_sums, sum);
    }
    return state;
  }

  void add_values(int64_t first, const Floats& weights, Floats& sums) const {
    const bool rounds = run_.has(Quirk::narrowed_softmax_weights) || run_.has(Quirk::matrix_unit);
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      const float weight = (rounds ? narrowed(weights[i]) : weights[i]) * cache_scale(Attention::kV);
      const std::span<const float> value = cache_row(Attention::kV, first + i);
      for (std::size_t channel = 0; channel < sums.size(); ++channel)
        sums[channel] = summed(sums[channel] + weight * value[channel]);
    }
  }

  const ModelRun& run_;
  const Attention& layer_;
  int64_t row_;
  int64_t sequence_;
  int64_t head_;
  int64_t length_;
};

Floats model_attention(const ModelRun& run) {
  const auto& layer = run.problem.as<Attention>();
  Floats values;
  for (int64_t row = 0; row < layer.batch * layer.heads * layer.queries; ++row)
    std::ranges::copy(AttentionQuery(run, row).output(), std::back_inserter(values));
  return values;
}

const bool kHasAttention = Models::add<Attention>(model_attention);

}  // namespace
}  // namespace layercheck::selftest
