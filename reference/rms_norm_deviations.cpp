#include "reference/rms_norm_deviations.hpp"

#include <numeric>
#include <set>

#include "layers/rms_norm.hpp"
#include "reference/norm_rows.hpp"

namespace layercheck::reference {
namespace {

/// An RMS norm that strays in the ways that are set.
struct RmsNormModel {
  int64_t dropped = 0;  ///< Squares at the end of the row.
  int64_t added_to_count = 0;
  bool epsilon_outside = false;
  bool centers = false;
  double scale_factor = 1;
  double scale_offset = 0;
  int64_t f16_lanes = 0;  ///< The number of f16 accumulators, if it has such.
  DType normalized_as = DType::f32;
  bool reads_stored_sum = false;

  std::vector<double> operator()(const Question& question, std::span<const double> /*values*/, const Row& at) const {
    const double epsilon = question.problem.as<RmsNorm>().epsilon;
    const int64_t length = at.end - at.first;
    std::vector<double> row = norm_input(question, at.first, length);
    if (reads_stored_sum) row = as_stored_sum(question, std::move(row));
    if (centers) {
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(length);
      for (double& x : row) x -= mean;
    }
    const double mean_square = sum_of_squares(row) / static_cast<double>(length + added_to_count);
    const double root = epsilon_outside ? std::sqrt(mean_square) + epsilon : std::sqrt(mean_square + epsilon);
    const Tensor& scale = question.inputs.back();
    for (int64_t i = 0; i < length; ++i)
      row[i] = round_to(normalized_as, row[i] / root) * (scale_factor * scale.raw(i) + scale_offset);
    return row;
  }

  double sum_of_squares(std::span<const double> row) const {
    std::vector<double> lanes(std::max<int64_t>(f16_lanes, 1));
    for (std::size_t i = 0; i + dropped < row.size(); ++i) {
      double& sum = lanes[i % lanes.size()];
      sum = f16_lanes > 0 ? round_to(DType::f16, sum + round_to(DType::f16, row[i] * row[i])) : sum + row[i] * row[i];
    }
    return std::accumulate(lanes.begin(), lanes.end(), 0.0);
  }
};

}  // namespace

std::vector<Deviation> rms_norm_deviations(const Question& question) {
  const auto& layer = question.problem.as<RmsNorm>();
  const int64_t length = layer.row_length();
  std::vector<Deviation> deviations;
  const auto add = [&](std::string phrase, const std::vector<RmsNormModel>& models, std::string declaration = {}) {
    deviations.push_back({std::move(phrase), std::move(declaration), {layer.rows(), length, 1}, {}});
    for (RmsNormModel model : models) {
      deviations.back().models.emplace_back(model);
      model.reads_stored_sum = true;
      if (layer.residual) deviations.back().models.emplace_back(model);
    }
  };
  add("without the scale", {{.scale_factor = 0, .scale_offset = 1}});
  add("with 1 + scale as the scale", {{.scale_offset = 1}});
  add("with epsilon added outside the root", {{.epsilon_outside = true}});
  add("with the mean subtracted, as in a layer norm", {{.centers = true}});
  if (length > 1) add(fmt::format("with each sum divided by {}, not {}", length - 1, length), {{.added_to_count = -1}});

  std::set<int64_t> tails{1};
  std::set<int64_t> pads;
  for (int64_t block = 2; block <= 1024 || block < 2 * length; block *= 2) {
    if (length % block == 0) continue;
    tails.insert(length % block);
    pads.insert(block - length % block);
  }
  for (const int64_t count : tails) {
    if (count >= length) continue;
    add(fmt::format("without the tail of each sum: the last {} of {} squares", count, length), {{.dropped = count}});
  }
  for (const int64_t count : pads) {
    add(fmt::format("with each sum divided by the padded length {}, not {}", length + count, length),
        {{.added_to_count = count}});
  }

  if (const DType src = question.problem.input().dtype; src != DType::f32 && src != question.problem.output().dtype) {
    add(fmt::format("with each value rounded to {} before it is scaled", to_string(src)), {{.normalized_as = src}},
        "rounded_before_bias");
  }
  // Each row gives one number, its factor. With few of them, one of the models would fit a fault by chance.
  constexpr int64_t kFewestRowsToAdvise = 4;
  if (layer.rows() < kFewestRowsToAdvise) return deviations;
  std::vector<RmsNormModel> narrow_sums;
  for (int64_t lanes = 1; lanes <= 1024; lanes *= 2) narrow_sums.push_back({.f16_lanes = lanes});
  add("with the squares summed in f16", narrow_sums, "f16_accumulator");
  return deviations;
}

}  // namespace layercheck::reference
