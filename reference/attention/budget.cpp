#include "reference/attention/budget.hpp"

#include <numeric>
#include <unordered_map>

#include "reference/attention/rows.hpp"
#include "reference/drift.hpp"
#include "reference/precision.hpp"
#include "reference/vector_clones.hpp"

namespace layercheck::reference {
namespace {

/// Half a step at 1 for a 16-bit type, and 0 for any other.
double narrow_roundoff(DType dtype) {
  return dtype == DType::f16 ? kHalfRoundoff : dtype == DType::bf16 ? 8 * kHalfRoundoff : 0;
}

/// Where a kernel rounds to 16 bits. Each is a relative error, and 0 where it does not.
struct AttentionArithmetic {
  AttentionArithmetic(const Problem& problem, const Declarations& declared)
      : sums(Precision::given(declared, Rounding::f16_accumulator)),
        has_f16_sums(declared.has(Rounding::f16_accumulator)),
        truncates(declared.has(Rounding::truncating_accumulator)),
        functions(declared.has(Rounding::approximate_functions) ? 0x1p-16 : 0) {
    const DType q = problem.input(Attention::kQ).dtype;
    const DType k = problem.input(Attention::kK).dtype;
    const DType v = problem.input(Attention::kV).dtype;
    const double coarsest = std::max({narrow_roundoff(q), narrow_roundoff(k), narrow_roundoff(v), kHalfRoundoff});
    const auto if_declared = [&](Rounding rounding) { return declared.has(rounding) ? coarsest : 0; };
    const auto is_low_bit = [](DType dtype) { return traits(dtype).bits <= 8; };
    scores = if_declared(Rounding::rounded_intermediates);
    total = 2 * if_declared(Rounding::softmax_f16_exp);
    factors = 2 * scores + (has_f16_sums && q != DType::f16 ? kHalfRoundoff : 0) +
              (is_low_bit(k) ? if_declared(Rounding::rounded_weights) : 0);
    // A matrix unit takes both factors in 16 bits, so with such a query the weights are rounded unasked.
    const bool rounds_weights = q != DType::f32 || scores > 0 || total > 0 || has_f16_sums;
    weights = rounds_weights ? std::max({narrow_roundoff(q), narrow_roundoff(v), kHalfRoundoff}) : 0;
    values = is_low_bit(v) ? if_declared(Rounding::rounded_weights) : 0;
    parts = declared.has(Rounding::rounded_partial_sums) ? narrow_roundoff(problem.output().dtype) : 0;
    if (rounds_weights && (weights == kHalfRoundoff || q == DType::f16 || v == DType::f16 || has_f16_sums))
      weight_underflow = declared.has(Rounding::flushes_subnormals) ? kLeastNormalHalf : 0x1p-25;
    if (scores == kHalfRoundoff) largest_score = 65504;
    if (scores > 0 || factors > 0) largest_factor = coarsest == kHalfRoundoff || has_f16_sums ? 65504 : FLT_MAX;
  }

  Precision sums;  ///< Of the weighted values.
  bool has_f16_sums;
  bool truncates;
  double functions;
  double factors = 0;  ///< q and k together.
  double scores = 0;
  double weights = 0;
  double total = 0;  ///< Of the weights.
  double values = 0;
  double parts = 0;
  double weight_underflow = 4 * kLeastNormal;
  double largest_score = FLT_MAX;
  double largest_factor = FLT_MAX;
};

/// NaN counts as infinite.
double size_or_infinity(double value) {
  return std::isnan(value) ? HUGE_VAL : std::abs(value);
}

/// What all rows of a head share.
struct HeadSurvey {
  explicit HeadSurvey(const AttentionHead& head)
      : copies(head.length),
        has_finite_value(head.length, true),
        largest_values(head.value_pitch),
        value_totals(head.value_pitch) {
    std::unordered_map<std::string_view, double> counts;
    const auto bytes_of = [&](int64_t key) {
      return std::string_view(reinterpret_cast<const char*>(head.key(key)), head.key_pitch * sizeof(double));
    };
    std::vector<const double*> count_of_key(head.length);
    for (int64_t key = 0; key < head.length; ++key) {
      count_of_key[key] = &++counts[bytes_of(key)];
      for (int64_t channel = 0; channel < head.value_pitch; ++channel) {
        const double size = size_or_infinity(head.value(key)[channel]);
        largest_values[channel] = std::max(largest_values[channel], size);
        value_totals[channel] += size;
        if (size == HUGE_VAL) has_finite_value[key] = false;
      }
    }
    for (int64_t key = 0; key < head.length; ++key) copies[key] = *count_of_key[key];
    for (const double x : head.keys) largest_key = std::max(largest_key, size_or_infinity(x));
  }

  std::vector<double> copies;  ///< Equal keys get equal weights, which err alike.
  std::vector<bool> has_finite_value;
  std::vector<double> largest_values;  ///< By channel, as is the next.
  std::vector<double> value_totals;    ///< Of their sizes.
  double largest_key = 0;
};

/// How one key's value enters the errors.
struct KeyErrors {
  double weight;
  double shift;            ///< How far the errors of the scores may move the weight.
  double shift_squared;    ///< Times the key's copies, as is the next.
  double rounded_squared;  ///< Of rounding the weight or the value to 16 bits.
  double summed;           ///< Errors that may all line up.
};

/// Over the keys, for a few channels.
struct ChannelErrors {
  using Lanes = std::array<double, kAttentionLanes>;
  Lanes output;
  Lanes shifts;
  Lanes shift_squares;
  Lanes rounded_squares;
  Lanes summed;
  Lanes squares;
  Lanes partial;
  Lanes peak;
};

LAYERCHECK_VECTOR_CLONES void add_key_errors(std::span<const KeyErrors> keys, const double* values, int64_t pitch,
                                             ChannelErrors& errors) {
  ChannelErrors sums = errors;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const KeyErrors key = keys[i];
    if (key.weight == 0 && key.shift == 0) continue;
#pragma omp simd
    for (int64_t lane = 0; lane < kAttentionLanes; ++lane) {
      const double value = values[static_cast<int64_t>(i) * pitch + lane];
      const double term = key.weight * value;
      const double partial = sums.partial[lane] + term;
      const double peak = sums.peak[lane];
      sums.shifts[lane] += key.shift * std::abs(value - sums.output[lane]);
      sums.shift_squares[lane] += key.shift_squared * (value * value);
      sums.rounded_squares[lane] += key.rounded_squared * (value * value);
      sums.summed[lane] += key.summed * std::abs(value);
      sums.squares[lane] += term * term;
      sums.partial[lane] = partial;
      sums.peak[lane] = peak > std::abs(partial) ? peak : std::abs(partial);
    }
  }
  errors = sums;
}

/// All that an online softmax has summed whenever its maximum rises, over both directions.
double rescaled_share(std::span<const double> weights) {
  const auto scan = [](auto first, auto end) {
    double rescaled = 0;
    double so_far = 0;
    for (double peak = 0; first != end; so_far += *first++) {
      if (*first > peak) rescaled += so_far;
      peak = std::max(peak, *first);
    }
    return rescaled;
  };
  return std::max(scan(weights.begin(), weights.end()), scan(weights.rbegin(), weights.rend()));
}

/// The chance that two keys, drawn by their weights, have scores so close that their weights round alike.
double share_of_near_weights(const AttentionRow& row, double roundoff) {
  std::array<double, 256> shares{};
  for (int64_t i = 0; i < row.keys.count; ++i) {
    if (!(row.weights[i] > 0)) continue;
    const auto bin = static_cast<std::size_t>((row.peak - row.scores[i].score) / (2 * roundoff));
    shares[bin % shares.size()] += row.weights[i];
  }
  return std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
}

class AttentionRowBudget {
 public:
  AttentionRowBudget(const Question& question, const AttentionArithmetic& arithmetic, const AttentionHead& head,
                     const HeadSurvey& survey, const AttentionRow& row, std::span<const double> output)
      : layer_(question.problem.as<Attention>()),
        arithmetic_(arithmetic),
        head_(head),
        survey_(survey),
        row_(row),
        output_(output),
        channels_(head.value_pitch / kAttentionLanes),
        is_judged_(row.doubts.has_value()) {
    if (is_judged_) look_for_overflow(question);
    if (!is_judged_ || !(row.total > 0)) return;
    for (int64_t channel = 0; channel < layer_.value_size; ++channel)
      channels_[channel / kAttentionLanes].output[channel % kAttentionLanes] = output[channel];
    keys_.resize(row.keys.count);
    shift_weights();
    round_weights();
  }

  void add_keys(Run keys) {
    for (int64_t i = 0; !keys_.empty() && i < std::ssize(channels_); ++i) {
      add_key_errors(std::span(keys_).subspan(keys.first - row_.keys.first, keys.count),
                     head_.value(keys.first) + i * kAttentionLanes, head_.value_pitch, channels_[i]);
    }
  }

  void write(std::span<Allowance> budget) const {
    ChannelErrors::Lanes drifts{};
    for (int64_t channel = 0; channel < layer_.value_size; ++channel) {
      const int64_t lane = channel % kAttentionLanes;
      if (lane == 0 && may_drift_) drifts = drifts_from(channel);
      const double largest = survey_.largest_values[channel];
      const double largest_sum = std::min(largest * std::max(terms_, 1.0), survey_.value_totals[channel]);
      const bool may_overflow = may_overflow_ || largest_sum >= arithmetic_.sums.largest;
      if (!is_judged_ || (!std::isfinite(output_[channel]) && may_lose_infinity_)) {
        budget[channel] = Allowance::unjudged();
      } else if (keys_.empty() || !std::isfinite(output_[channel])) {
        budget[channel].may_overflow = may_overflow;
      } else {
        budget[channel] = Allowance::around(error_of(channels_[channel / kAttentionLanes], lane, largest, drifts[lane]),
                                            may_overflow);
      }
    }
  }

 private:
  /// Kernels that add -inf to a hidden score, or multiply a hidden value by 0, get NaN from one that is not finite.
  void look_for_overflow(const Question& question) {
    // Room for the factor log2(e), with the scale applied before or after the sum.
    const double scale = std::abs(layer_.scale);
    const double room = arithmetic_.largest_score / 2 * std::min(scale, 1.0);
    double query_size = 0;
    for (const double x : row_.query) query_size += size_or_infinity(x);
    may_overflow_ = !(scale * std::max(query_size, 1.0) * std::max(survey_.largest_key, 1.0) < room) ||
                    std::max(query_size, survey_.largest_key) > arithmetic_.largest_factor;
    for (int64_t key = 0; layer_.mask == AttentionMask::additive && key < layer_.keys; ++key) {
      const bool is_scored = key >= row_.keys.first && key < row_.keys.end();
      if (!is_scored && !(question.inputs[Attention::kMask].raw(row_.number * layer_.keys + key) < HUGE_VAL))
        may_overflow_ = true;
    }
    if (std::ranges::any_of(row_.scores, [](const KeyScore& key) { return std::isnan(key.score); })) return;
    const auto overflows = [&](const KeyScore& key) { return !key.is_hidden() && !(key.size < room); };
    is_judged_ = std::ranges::none_of(row_.scores, overflows) &&
                 !(std::isfinite(row_.peak) && std::abs(row_.peak) > arithmetic_.largest_score / 2);
  }

  /// The absolute error of a score less the maximum, which is the relative error of its weight.
  double score_error(int64_t i) const {
    constexpr double u = kUnitRoundoff;
    const KeyScore& key = row_.scores[i];
    const auto depth = static_cast<double>(layer_.head_size);
    // One large term, as from an outlier channel, makes every later partial sum as large.
    const double walk = std::sqrt(depth) * std::max({2 * key.size, 4 * key.norm, 4 * std::abs(key.product)});
    double error = u * (walk + (4 + (arithmetic_.truncates ? 0.75 * depth : 0)) * key.size) +
                   arithmetic_.factors * std::min(key.size, 3 * key.norm) +
                   2 * arithmetic_.scores * std::abs(key.product);
    for (const ActivationDoubt& doubt : *row_.doubts)
      error += std::abs(layer_.scale * doubt.offset * head_.key(row_.keys.first + i)[doubt.term]);
    if (const double cap = layer_.softcap; cap > 0) {
      const double flattening = std::cosh(std::clamp((std::abs(key.product) - error) / cap, 0.0, 100.0));
      // A tanh from exponentials, as 2 sigmoid(2x) - 1, errs by a share of 1. It does not serve for a huge cap.
      constexpr double kHighestUsualCap = 64;
      error = std::min(error / (flattening * flattening), 2 * cap) + arithmetic_.functions * cap +
              3 * u * std::min(cap, kHighestUsualCap) +
              (16 * u + 3 * arithmetic_.scores) * std::min(std::abs(key.product), cap);
    }
    return error + u * (32 + 4 * (std::abs(key.score) + std::abs(row_.peak))) +
           arithmetic_.scores * std::abs(key.score) + arithmetic_.functions;
  }

  void shift_weights() {
    constexpr double kLinearBelow = 0x1p-7;
    constexpr double kHighestExponent = 100;
    const int64_t top = std::ranges::max_element(row_.weights) - row_.weights.begin();
    // What all scores share cancels, so a large error of the highest may as well be charged to the others.
    const double of_top = score_error(top);
    is_rough_ = of_top > 0.25;
    may_overflow_ = may_overflow_ || of_top > 8;
    for (int64_t i = 0; i < row_.keys.count; ++i) {
      if (row_.scores[i].score == -HUGE_VAL) continue;
      const double weight = row_.weights[i];
      const double error = !is_rough_ ? score_error(i) : i == top ? 0 : score_error(i) + of_top;
      const double raised = std::min(row_.scores[i].score - row_.peak + error, kHighestExponent);
      KeyErrors& key = keys_[i];
      key.weight = weight;
      key.shift = error < kLinearBelow ? weight * error * (1 + error) : std::exp(raised) / row_.total - weight;
      key.shift_squared = copies_of(i) * key.shift * key.shift;
      all_shifts_ += key.shift;
      least_total_ += weight * std::max(1 - error, 0.0);
      terms_ += 1;
      if (!survey_.has_finite_value[row_.keys.first + i] && (is_rough_ || weight * row_.total < kLeastNormalHalf))
        may_lose_infinity_ = true;
    }
  }

  void round_weights() {
    constexpr double u = kUnitRoundoff;
    // Weights are rounded while the largest is 1, unless each step stores its result.
    largest_weight_ = arithmetic_.scores > 0 ? 1 : 1 / row_.total;
    const double underflow = arithmetic_.weight_underflow * largest_weight_;
    const double walk = 4 * u * std::sqrt(terms_);
    const double drift = drift_of(row_.weights, 2 * u);
    rescaled_ = rescaled_share(row_.weights);
    if (arithmetic_.weights > 0) lined_up_ = std::min(2 * share_of_near_weights(row_, arithmetic_.weights), 1.0);
    may_drift_ = terms_ >= kFewestTermsToDrift && (arithmetic_.has_f16_sums || drift > 2 * walk);
    total_error_ = std::max(walk, drift) + u * (8 + 4 * rescaled_) + arithmetic_.total;
    for (int64_t i = 0; i < row_.keys.count; ++i) {
      KeyErrors& key = keys_[i];
      const double rounded = (arithmetic_.weights + arithmetic_.values) * key.weight + std::min(key.weight, underflow);
      key.rounded_squared = copies_of(i) * rounded * rounded;
      key.summed = (key.weight + key.shift) * (walk + 4 * u * rescaled_) + (key.weight <= underflow ? key.weight : 0);
      all_rounded_ += rounded;
    }
  }

  double copies_of(int64_t i) const {
    return std::min(survey_.copies[row_.keys.first + i], static_cast<double>(row_.keys.count));
  }

  static double partial_sum_size(const ChannelErrors& errors, int64_t lane) {
    return std::sqrt(errors.squares[lane]) + errors.peak[lane];
  }

  ChannelErrors::Lanes drifts_from(int64_t channel) const {
    ChannelErrors::Lanes steps;
    for (int64_t lane = 0; lane < kAttentionLanes; ++lane) {
      const double size = partial_sum_size(channels_[channel / kAttentionLanes], lane);
      steps[lane] = 2 * arithmetic_.sums.roundoff * std::max(size, kLeastNormal);
    }
    return DriftMeter<kAttentionLanes>(steps).measure(row_.keys.count, 1, [&](int64_t i, std::size_t lane) {
      return row_.weights[i] > 0 ? row_.weights[i] * head_.value(row_.keys.first + i)[channel + lane] : 0;
    });
  }

  double error_of(const ChannelErrors& errors, int64_t lane, double largest_value, double drift) const {
    const double output = std::abs(errors.output[lane]);
    const double partial = partial_sum_size(errors, lane);
    const double walk = is_rough_ ? HUGE_VAL : std::sqrt(errors.shift_squares[lane]) + output * all_shifts_;
    // However wrong the weights are, they give a mean of the values.
    const double of_scores = std::min(std::min(errors.shifts[lane], walk) / least_total_, output + largest_value);
    // Weights that round alike do so one way before the maximum rises, and may go the other way after it.
    const double of_rounding = std::max(3 * std::sqrt(errors.rounded_squares[lane]),
                                        2 * std::max(output, lined_up_ * errors.peak[lane]) * all_rounded_);
    const double narrow_walk =
        arithmetic_.has_f16_sums ? kHalfRoundoff * (4 * std::sqrt(terms_) + 2 * rescaled_) * partial : 0;
    const double of_sums =
        std::max({errors.summed[lane], narrow_walk, drift}) + output * total_error_ +
        ((arithmetic_.truncates ? 0.75 * kUnitRoundoff * terms_ : 0) + 6 * arithmetic_.parts) * partial +
        terms_ * arithmetic_.sums.underflow * (arithmetic_.has_f16_sums ? largest_weight_ : 1);
    return of_scores + of_rounding + of_sums;
  }

  const Attention& layer_;
  const AttentionArithmetic& arithmetic_;
  const AttentionHead& head_;
  const HeadSurvey& survey_;
  const AttentionRow& row_;
  std::span<const double> output_;
  std::vector<ChannelErrors> channels_;
  std::vector<KeyErrors> keys_;  ///< Empty if the row has no finite weights.

  bool is_judged_;
  bool may_overflow_ = false;
  bool may_lose_infinity_ = false;  ///< A value that is not finite has a weight that may become 0.
  bool is_rough_ = false;           ///< The errors of the scores are too large to cancel like small ones.
  bool may_drift_ = false;
  double terms_ = 0;
  double all_shifts_ = 0;
  double least_total_ = 0;  ///< Of the shifted weights.
  double all_rounded_ = 0;
  double lined_up_ = 0;     ///< The share of those roundings that may line up in a partial sum.
  double total_error_ = 0;  ///< Relative, of the sum of the weights and the division by it.
  double rescaled_ = 0;
  double largest_weight_ = 1;
};

}  // namespace

Budget attention_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const AttentionArithmetic arithmetic(question.problem, declared);
  const int64_t channels = question.problem.as<Attention>().value_size;
  Budget budget(values.size());
  for_each_attention_head(question, [&](const AttentionHead& head) {
    return [&, survey = HeadSurvey(head)](std::span<AttentionRow> rows) {
      std::vector<AttentionRowBudget> budgets;
      budgets.reserve(rows.size());
      for (const AttentionRow& row : rows)
        budgets.emplace_back(question, arithmetic, head, survey, row, values.subspan(row.number * channels, channels));
      for_each_stretch(rows, [&](std::size_t i, Run keys) { budgets[i].add_keys(keys); });
      for (std::size_t i = 0; i < rows.size(); ++i)
        budgets[i].write(std::span(budget).subspan(rows[i].number * channels, channels));
    };
  });
  return budget;
}

}  // namespace layercheck::reference
