#include "reference/winograd_budget.hpp"

#include "layers/convolution.hpp"
#include "reference/tasks.hpp"
#include "reference/winograd_math.hpp"

namespace layercheck::reference {
namespace {

/// Follows a Winograd convolution one row of tiles at a time, to find the sizes of what it rounds.
class WinogradStudy {
 public:
  WinogradStudy(const Question& question, std::span<const WeightedSum> outputs, const Declarations& declared)
      : question_(question),
        layer_(question.problem.as<Convolution>()),
        outputs_(outputs),
        declared_(declared),
        tiling_{layer_.kernel, declared.winograd_tile, layer_.output_size()},
        channels_(layer_.shape[1]),
        filters_(layer_.out_channels),
        across_(tiling_.grid()[1]),
        src_(centred_values(question.inputs[0])),
        weights_(centred_values(question.inputs[1])),
        terms_(question),
        budget_(outputs.size()) {}

  /// Each stage's rounding errors, carried through the later stages as independent variances.
  Budget with_our_matrices() && {
    const WinogradTransforms transforms = winograd_transforms(tiling_);
    const TileTransform output_squared = transforms.output.squared();
    const TileTransform output_absolute = transforms.output.absolute();
    const Transformed weights = transform_all(transforms.filter, filters_ * channels_, [&](int64_t filter) {
      return read_matrix(&weights_[filter * taps()], layer_.kernel);
    });
    std::vector<ColumnTable> values;
    std::vector<ColumnTable> sizes;
    for (int64_t point = 0; point < tiling_.points(); ++point) {
      values.emplace_back(channels_, filters_,
                          [&](int64_t in, int64_t out) { return weights.values[point][out * channels_ + in]; });
      sizes.emplace_back(channels_, filters_,
                         [&](int64_t in, int64_t out) { return weights.sizes[point][out * channels_ + in]; });
    }
    for_each_tile_row([&](int64_t image, int64_t ty) {
      const Transformed data = transform_all(transforms.input, across_ * channels_,
                                             [&](int64_t i) { return patch(image, i % channels_, ty, i / channels_); });
      const std::vector<TileErrors> errors = tile_errors(data, values, sizes);
      for (int64_t i = 0; i < std::ssize(errors); ++i) {
        const int64_t out = i % filters_;
        const double bias_squared = std::pow(terms_.addend(out), 2);
        const auto add = [&](const SmallMatrix& tile, auto allowance) {
          for_each_inside(tile, tiling_, ty, i / filters_,
                          [&](int64_t at, double value) { budget_[plane(image, out) + at] += allowance(value); });
        };
        add(output_squared(errors[i].variance),
            [&](double variance) { return 6 * std::sqrt(variance + bias_squared * store_variance()); });
        if (!question_.independent_terms) add(output_absolute(errors[i].drift), [](double drift) { return drift; });
      }
    });
    return std::move(budget_);
  }

  /// Without the matrices, only the size of the data near a tile is known, and a factor measured per tile size.
  Budget with_other_matrices() && {
    const ColumnTable filter_energy(channels_, filters_, [&](int64_t in, int64_t out) {
      double energy = 0;
      for (int64_t tap = 0; tap < taps(); ++tap) energy += std::pow(weights_[(out * channels_ + in) * taps() + tap], 2);
      return energy;
    });
    const double roundoff = declared_.has(Rounding::winograd_f16) ? kHalfRoundoff : kUnitRoundoff;
    const double factor = measured_factor() * roundoff * std::sqrt(static_cast<double>(channels_ + 8));
    const SmallMatrix tile{tiling_.tile[0], tiling_.tile[1]};
    for_each_tile_row([&](int64_t image, int64_t ty) {
      std::vector<float> mean_squares(across_ * channels_);
      for (int64_t i = 0; i < std::ssize(mean_squares); ++i) {
        double energy = 0;
        for (const double value : patch(image, i % channels_, ty, i / channels_).values) energy += value * value;
        mean_squares[i] = static_cast<float>(energy / static_cast<double>(tiling_.points()));
      }
      filter_energy.multiply(mean_squares, [&](int64_t tx, int64_t out, const ProductSum& energy) {
        const double norm = std::sqrt(energy.sum + std::pow(terms_.addend(out), 2));
        for_each_inside(tile, tiling_, ty, tx, [&](int64_t at, double /*value*/) {
          budget_[plane(image, out) + at] = factor * (norm + std::abs(outputs_[plane(image, out) + at].value));
        });
      });
    });
    return std::move(budget_);
  }

 private:
  /// By point, then by tile. A size is the value squared plus the squares of the terms that made it.
  struct Transformed {
    std::vector<std::vector<float>> values;
    std::vector<std::vector<float>> sizes;
  };

  /// Per point of one tile and output channel, before the output transform.
  struct TileErrors {
    SmallMatrix variance;
    SmallMatrix drift;  ///< The worst case of the sum over channels, for data whose errors may line up.
  };

  int64_t taps() const { return layer_.kernel[0] * layer_.kernel[1]; }
  int64_t plane(int64_t image, int64_t out) const {
    return (image * filters_ + out) * tiling_.output[0] * tiling_.output[1];
  }
  double store_variance() const {
    return std::pow(declared_.has(Rounding::winograd_f16) ? kHalfRoundoff : kUnitRoundoff, 2);
  }

  SmallMatrix patch(int64_t image, int64_t channel, int64_t ty, int64_t tx) const {
    const Pair size{layer_.shape[2], layer_.shape[3]};
    return read_patch(&src_[(image * channels_ + channel) * size[0] * size[1]], size, tiling_, layer_.pad, ty, tx);
  }

  double measured_factor() const {
    const int64_t side = std::max(tiling_.patch()[0], tiling_.patch()[1]);
    if (side <= 4) return 10;
    // Along one side, plain f32 arithmetic with the points 0, +-1, +-2 and +-3 reaches 190 in 600,000 outputs.
    if (side <= 6 || side == tiling_.points()) return 256;
    return layer_.kernel[0] == 5 ? 400 : 600;
  }

  template <class Source>
  Transformed transform_all(const TileTransform& transform, int64_t count, Source source) const {
    const TileTransform squared = transform.squared();
    const std::vector<std::vector<float>> zeros(tiling_.points(), std::vector<float>(count));
    Transformed result{zeros, zeros};
    for (int64_t i = 0; i < count; ++i) {
      const SmallMatrix tile = source(i);
      const SmallMatrix values = transform(tile);
      const SmallMatrix terms = squared(tile.squared());
      for (std::size_t point = 0; point < zeros.size(); ++point) {
        result.values[point][i] = static_cast<float>(values.values[point]);
        result.sizes[point][i] = static_cast<float>(terms.values[point] + values.values[point] * values.values[point]);
      }
    }
    return result;
  }

  std::vector<TileErrors> tile_errors(const Transformed& data, const std::vector<ColumnTable>& values,
                                      const std::vector<ColumnTable>& sizes) const {
    const double roundoff = declared_.has(Rounding::f16_accumulator) ? kHalfRoundoff : kUnitRoundoff;
    const auto channels = static_cast<double>(channels_);
    const double product_variance =
        roundoff * roundoff * channels + (declared_.has(Rounding::winograd_f16) ? store_variance() : 0);
    const SmallMatrix zeros{tiling_.patch()[0], tiling_.patch()[1]};
    std::vector<TileErrors> errors(across_ * filters_, {zeros, zeros});
    for (std::size_t point = 0; point < values.size(); ++point) {
      values[point].multiply(data.values[point], [&](int64_t tx, int64_t out, const ProductSum& products) {
        errors[tx * filters_ + out].variance.values[point] =
            product_variance * (products.squares + products.sum * products.sum);
        errors[tx * filters_ + out].drift.values[point] = roundoff * channels * products.absolute;
      });
      sizes[point].multiply(data.sizes[point], [&](int64_t tx, int64_t out, const ProductSum& transforms) {
        errors[tx * filters_ + out].variance.values[point] += 4 * kUnitRoundoff * kUnitRoundoff * transforms.sum;
      });
    }
    return errors;
  }

  /// Leaves out the rows that sampling skipped.
  void for_each_tile_row(const std::function<void(int64_t image, int64_t ty)>& action) const {
    const int64_t down = tiling_.grid()[0];
    spread_tasks(layer_.shape[0] * down, layer_.flops(), [&](int64_t task) {
      const int64_t image = task / down;
      const int64_t ty = task % down;
      for (int64_t y = ty * tiling_.tile[0]; y < std::min((ty + 1) * tiling_.tile[0], tiling_.output[0]); ++y) {
        if (!outputs_[plane(image, 0) + y * tiling_.output[1]].is_skipped()) return action(image, ty);
      }
    });
  }

  const Question& question_;
  const Convolution& layer_;
  std::span<const WeightedSum> outputs_;
  Declarations declared_;
  WinogradTiling tiling_;
  int64_t channels_;
  int64_t filters_;
  int64_t across_;
  std::vector<float> src_;
  std::vector<float> weights_;
  ChannelTerms terms_;
  Budget budget_;
};

}  // namespace

bool has_winograd_budget(const Problem& problem, const Declarations& declared) {
  if (!declared.uses_winograd() || problem.layer->kind() != LayerKind::convolution) return false;
  const auto& layer = problem.as<Convolution>();
  const Pair patch = WinogradTiling{layer.kernel, declared.winograd_tile, {}}.patch();
  return layer.winograd_obstacle(problem.dtype).empty() && patch[0] <= 8 && patch[1] <= 8;
}

Budget winograd_budget(const Question& question, std::span<const WeightedSum> outputs, const Declarations& declared) {
  const bool ours = !declared.has(Rounding::winograd_other_points) &&
                    winograd_tile_obstacle(question.problem.as<Convolution>().kernel, declared.winograd_tile).empty();
  WinogradStudy study(question, outputs, declared);
  return ours ? std::move(study).with_our_matrices() : std::move(study).with_other_matrices();
}

}  // namespace layercheck::reference
