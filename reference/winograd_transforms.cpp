#include <cmath>

#include "core/tasks.hpp"
#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/layers.hpp"
#include "reference/products.hpp"
#include "reference/winograd_math.hpp"

namespace layercheck::reference {
namespace {

constexpr double kOperationsPerTransformedValue = 100;

/// The budget of one transformed tile, from the same transform of absolute values.
class TileBudget {
 public:
  TileBudget(const TileTransform& absolute, const SmallMatrix& tile) : sizes_(tile.absolute()) {
    // Whether an infinity spreads as NaN depends on how a kernel factors the matrices.
    is_judged_ =
        std::all_of(sizes_.values.begin(), sizes_.values.end(), [](double size) { return std::isfinite(size); });
    may_overflow_ = sizes_.largest() * absolute.gain() > FLT_MAX;
    for (double& size : sizes_.values) size += kLeastNormal / kUnitRoundoff;  // Any intermediate may underflow.
    sizes_ = absolute(sizes_);
  }

  const SmallMatrix& sizes() const { return sizes_; }
  /// For one of `sizes`, with any bias added to it.
  Allowance allowance(double size) const {
    // Two passes of up to seven terms each, and coefficients that are themselves rounded.
    constexpr double kRoundings = 8;
    return is_judged_ ? Allowance::around(kRoundings * kUnitRoundoff * size, may_overflow_) : Allowance::unjudged();
  }

 private:
  SmallMatrix sizes_;
  bool is_judged_;
  bool may_overflow_;
};

/// The answer of the input or filter transform, which both turn each small matrix into its points.
class PointsAnswer {
 public:
  PointsAnswer(const Question& question, const TileTransform& transform, int64_t points)
      : transform_(transform),
        absolute_(transform.absolute()),
        points_(points),
        values_(question.problem.output().elements()),
        budget_(values_.size()) {}

  double operations() const { return kOperationsPerTransformedValue * static_cast<double>(values_.size()); }
  /// The points of `matrix` go to `first`, and on from there by `stride`.
  void add(const SmallMatrix& matrix, int64_t first, int64_t stride) {
    const SmallMatrix result = transform_(matrix);
    const TileBudget budget(absolute_, matrix);
    for (int64_t point = 0; point < points_; ++point) {
      values_[first + point * stride] = result.values[point];
      budget_[first + point * stride] = budget.allowance(budget.sizes().values[point]);
    }
  }
  Answer take() { return with_fixed_budget(std::move(values_), std::move(budget_)); }

 private:
  TileTransform transform_;
  TileTransform absolute_;
  int64_t points_;
  std::vector<double> values_;
  Budget budget_;
};

Answer winograd_input_transform(const Question& question) {
  const auto& layer = question.problem.as<WinogradInputTransform>();
  const WinogradTiling tiling = layer.tiling();
  const int64_t channels = layer.shape[1];
  const Pair size{layer.shape[2], layer.shape[3]};
  const std::vector<float> src = centred_values(question.inputs[0]);
  PointsAnswer answer(question, winograd_transforms(tiling).input, tiling.points());
  spread_tasks(layer.shape[0] * tiling.tiles(), answer.operations(), [&](int64_t task) {
    const int64_t image = task / tiling.tiles();
    const int64_t tile = task % tiling.tiles();
    for (int64_t channel = 0; channel < channels; ++channel) {
      const SmallMatrix patch = read_patch(&src[(image * channels + channel) * size[0] * size[1]], size, tiling,
                                           layer.pad, tile / tiling.grid()[1], tile % tiling.grid()[1]);
      answer.add(patch, (image * tiling.points() * tiling.tiles() + tile) * channels + channel,
                 tiling.tiles() * channels);
    }
  });
  return answer.take();
}

Answer winograd_filter_transform(const Question& question) {
  const auto& layer = question.problem.as<WinogradFilterTransform>();
  const WinogradTiling tiling = layer.tiling();
  const int64_t outputs = layer.shape[0];
  const int64_t inputs = layer.shape[1];
  const std::vector<float> weights = centred_values(question.inputs[0]);
  PointsAnswer answer(question, winograd_transforms(tiling).filter, tiling.points());
  spread_tasks(inputs, answer.operations(), [&](int64_t in) {
    for (int64_t out = 0; out < outputs; ++out) {
      const SmallMatrix filter =
          read_matrix(&weights[(out * inputs + in) * tiling.kernel[0] * tiling.kernel[1]], tiling.kernel);
      answer.add(filter, in * outputs + out, inputs * outputs);
    }
  });
  return answer.take();
}

Answer winograd_output_transform(const Question& question) {
  const auto& layer = question.problem.as<WinogradOutputTransform>();
  const WinogradTiling tiling = layer.tiling();
  const TileTransform transform = winograd_transforms(tiling).output;
  const TileTransform absolute = transform.absolute();
  const int64_t channels = layer.shape[1];
  const std::vector<float> src = centred_values(question.inputs[0]);
  std::vector<double> values(question.problem.output().elements());
  Budget budget(values.size());
  spread_tasks(layer.shape[0] * tiling.tiles(), kOperationsPerTransformedValue * static_cast<double>(src.size()),
               [&](int64_t task) {
                 const int64_t image = task / tiling.tiles();
                 const int64_t tile = task % tiling.tiles();
                 const int64_t ty = tile / tiling.grid()[1];
                 const int64_t tx = tile % tiling.grid()[1];
                 for (int64_t channel = 0; channel < channels; ++channel) {
                   SmallMatrix products{tiling.patch()[0], tiling.patch()[1]};
                   for (int64_t point = 0; point < tiling.points(); ++point) {
                     products.values[point] =
                         src[((image * tiling.points() + point) * tiling.tiles() + tile) * channels + channel];
                   }
                   const double bias = layer.bias ? question.inputs[1].raw(channel) : 0;
                   const int64_t plane = (image * channels + channel) * tiling.output[0] * tiling.output[1];
                   for_each_inside(transform(products), tiling, ty, tx,
                                   [&](int64_t at, double value) { values[plane + at] = value + bias; });
                   const TileBudget tile_budget(absolute, products);
                   for_each_inside(tile_budget.sizes(), tiling, ty, tx, [&](int64_t at, double size) {
                     const Allowance sum = tile_budget.allowance(size + std::abs(bias));
                     budget[plane + at] = activation_allowance(layer.activation, values[plane + at], sum);
                     values[plane + at] = activate(layer.activation, values[plane + at]);
                   });
                 }
               });
  Answer answer = with_fixed_budget(std::move(values), std::move(budget));
  answer.approximation = approximation_of(layer.activation);
  return answer;
}

const bool kHasWinogradInputTransform = add_reference<WinogradInputTransform>(winograd_input_transform);
const bool kHasWinogradFilterTransform = add_reference<WinogradFilterTransform>(winograd_filter_transform);
const bool kHasWinogradOutputTransform = add_reference<WinogradOutputTransform>(winograd_output_transform);

}  // namespace
}  // namespace layercheck::reference
