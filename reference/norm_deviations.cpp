#include "reference/norm_deviations.hpp"

#include <numeric>
#include <set>

#include "reference/activation_math.hpp"
#include "reference/norm_rows.hpp"

namespace layercheck::reference {
namespace {

/// A normalization that strays in the ways that are set.
struct NormModel {
  int64_t dropped = 0;  ///< Squares at the end of the row.
  int64_t added_to_count = 0;
  bool mean_strays_too = false;  ///< In those two ways.
  int64_t zeros = 0;             ///< Of padding, whose distance from the mean joins the squares.
  bool epsilon_outside = false;
  bool flips_centered_squares = false;  ///< Subtracts the mean from them if the layer does not, and the reverse.
  bool flips_centered_values = false;
  double scale_factor = 1;
  double scale_offset = 0;
  bool weights_by_group = false;
  bool first_groups_weights = false;
  int64_t f16_lanes = 0;             ///< The number of f16 accumulators, if it has such.
  bool fuses = false;                ///< Those add each square without rounding it first.
  DType statistics_as = DType::f32;  ///< Epsilon, the mean and the inverse root.
  DType normalized_as = DType::f32;
  DType scaled_as = DType::f32;
  DType shifted_as = DType::f32;
  bool reads_stored_sum = false;

  std::vector<double> operator()(const Question& question, std::span<const double> /*values*/, const Row& at) const {
    const auto& layer = question.problem.as<Norm>();
    const int64_t length = at.end - at.first;
    std::vector<double> row = norm_input(question, at.first, length);
    if (reads_stored_sum) row = as_stored_sum(question, std::move(row));
    const double mean = std::accumulate(row.begin(), row.end() - (mean_strays_too ? dropped : 0), 0.0) /
                        static_cast<double>(length + (mean_strays_too ? added_to_count : 0));
    const double variance = sum_of_squares(row, layer.centers != flips_centered_squares ? mean : 0) /
                            static_cast<double>(length + added_to_count);
    const auto stored = [&](double value) {
      return statistics_as == DType::f32 ? value : round_to(statistics_as, value);
    };
    const double epsilon = stored(layer.epsilon);
    const double inverse_root =
        stored(1 / (epsilon_outside ? std::sqrt(variance) + epsilon : std::sqrt(variance + epsilon)));
    const NormWeights weights(question);
    const int64_t spread = layer.rows().spread;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t weight = weights_by_group       ? at.first / length % layer.groups * spread
                             : first_groups_weights ? i
                                                    : at.first + i;
      const double normalized = (row[i] - (layer.centers != flips_centered_values ? stored(mean) : 0)) * inverse_root;
      const double scaled = round_to(normalized_as, normalized) * (scale_factor * weights.scale(weight) + scale_offset);
      row[i] = activate(layer.activation, round_to(shifted_as, round_to(scaled_as, scaled) + weights.bias(weight)));
    }
    return row;
  }

  double sum_of_squares(std::span<const double> row, double center) const {
    std::vector<double> lanes(std::max<int64_t>(f16_lanes, 1));
    for (std::size_t i = 0; i + dropped < row.size(); ++i) {
      const double square = (row[i] - center) * (row[i] - center);
      double& sum = lanes[i % lanes.size()];
      sum = f16_lanes > 0 ? round_to(DType::f16, sum + (fuses ? square : round_to(DType::f16, square))) : sum + square;
    }
    return std::accumulate(lanes.begin(), lanes.end(), static_cast<double>(zeros) * center * center);
  }
};

/// What E[x^2] - E[x]^2 gives far from zero hangs on the order of its sums, so this says nothing of such rows.
std::vector<double> rows_near_zero(const Question& question, std::span<const double> values, const Row& at) {
  constexpr double kFarDeviations = 8;
  const RowMoments row = RowMoments::of(norm_input(question, at.first, at.end - at.first), true);
  if (std::abs(row.mean) > kFarDeviations * std::sqrt(row.variance + question.problem.as<Norm>().epsilon)) return {};
  return {values.begin() + at.first, values.begin() + at.end};
}

class NormDeviationList {
 public:
  explicit NormDeviationList(const Problem& problem)
      : problem_(problem), layer_(problem.as<Norm>()), rows_{layer_.rows().count, layer_.rows().length, 1} {}

  std::vector<Deviation> all() && {
    add_formulas();
    add_tails();
    if (layer_.centers) {
      deviations_.push_back({"only in rows whose mean is near 0, as with the variance taken as E[x^2] - E[x]^2",
                             "",
                             rows_,
                             {rows_near_zero}});
    }
    add_roundings();
    return std::move(deviations_);
  }

 private:
  void add(std::string phrase, const std::vector<NormModel>& models, std::string declaration = {}) {
    deviations_.push_back({std::move(phrase), std::move(declaration), rows_, {}});
    for (NormModel model : models) {
      deviations_.back().models.emplace_back(model);
      model.reads_stored_sum = true;
      if (layer_.residual) deviations_.back().models.emplace_back(model);
    }
  }

  void add_formulas() {
    add("without the scale", {{.scale_factor = 0, .scale_offset = 1}});
    add("with 1 + scale as the scale", {{.scale_offset = 1}});
    add("with epsilon added outside the root", {{.epsilon_outside = true}});
    const NormModel other_kind{.flips_centered_squares = true, .flips_centered_values = true};
    if (layer_.centers) {
      add("with the mean not subtracted, as in an RMS norm", {other_kind});
      add("with the mean not subtracted from the values", {{.flips_centered_values = true}});
      add("with the mean not subtracted in the variance", {{.flips_centered_squares = true}});
    } else {
      add("with the mean subtracted, as in a layer norm", {other_kind});
    }
    if (layer_.groups > 0) {
      add("with a scale and bias for each group, not each channel", {{.weights_by_group = true}});
      add("with the first group's scale and bias for every group", {{.first_groups_weights = true}});
    }
    if (rows_.length == 1) return;
    add(fmt::format("with {} divided by {}, not {}", layer_.centers ? "the unbiased variance: the squares" : "each sum",
                    rows_.length - 1, rows_.length),
        {{.added_to_count = -1}});
  }

  void add_tails() {
    const int64_t length = rows_.length;
    std::set<int64_t> tails{1};
    std::set<int64_t> pads;
    for (int64_t block = 2; block <= 1024 || block < 2 * length; block *= 2) {
      if (length % block == 0) continue;
      tails.insert(length % block);
      pads.insert(block - length % block);
    }
    for (const int64_t count : tails) {
      if (count >= length) continue;
      add(fmt::format("without the tail of each sum: the last {} of {} squares", count, length),
          {{.dropped = count}, {.dropped = count, .mean_strays_too = true}});
    }
    for (const int64_t count : pads) {
      add(fmt::format("with each sum divided by the padded length {}, not {}", length + count, length),
          {{.added_to_count = count},
           {.added_to_count = count, .mean_strays_too = true},
           {.added_to_count = count, .mean_strays_too = true, .zeros = count}});
      if (layer_.centers)
        add(fmt::format("with {} zeros of padding counted in the variance", count), {{.zeros = count}});
    }
  }

  void add_roundings() {
    const DType src = problem_.input().dtype;
    if (src != DType::f32 && layer_.centers) {
      add(fmt::format("with each step rounded to {}", to_string(src)),
          {{.normalized_as = src},
           {.scaled_as = src},
           {.shifted_as = src},
           {.normalized_as = src, .scaled_as = src, .shifted_as = src}},
          "rounded_intermediates");
      add(fmt::format("with each row's mean and inverse root rounded to {}", to_string(src)),
          {{.statistics_as = src}, {.statistics_as = src, .shifted_as = src}}, "rounded_intermediates");
    } else if (src != DType::f32 && src != problem_.output().dtype) {
      add(fmt::format("with each value rounded to {} before it is scaled", to_string(src)), {{.normalized_as = src}},
          "rounded_before_bias");
    }
    // Each row gives one number, its factor. With few of them, one of the models would fit a fault by chance.
    constexpr int64_t kFewestRowsToAdvise = 4;
    if (rows_.outer < kFewestRowsToAdvise) return;
    std::vector<NormModel> narrow_sums;
    for (int64_t lanes = 1; lanes <= 1024; lanes *= 2) {
      for (const bool fuses : {false, true}) narrow_sums.push_back({.f16_lanes = lanes, .fuses = fuses});
    }
    add("with the squares summed in f16", narrow_sums, "f16_accumulator");
  }

  const Problem& problem_;
  const Norm& layer_;
  AxisSplit rows_;
  std::vector<Deviation> deviations_;
};

}  // namespace

std::vector<Deviation> norm_deviations(const Question& question) {
  return NormDeviationList(question.problem).all();
}

}  // namespace layercheck::reference
