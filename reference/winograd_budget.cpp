#include "reference/winograd_budget.hpp"

#include "core/tasks.hpp"
#include "layers/convolution.hpp"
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
        accumulator_(Precision::given(declared, Rounding::f16_accumulator)),
        storage_(Precision::given(declared, Rounding::winograd_f16)),
        tiling_{layer_.kernel, declared.winograd_tile, layer_.output_size()},
        channels_(layer_.shape[1]),
        filters_(layer_.out_channels),
        across_(tiling_.grid()[1]),
        src_(centred_values(question.inputs[0])),
        weights_(centred_values(question.inputs[1])),
        terms_(ChannelTerms::of_all(question)),
        budget_(outputs.size()) {}

  /// Each stage's rounding errors, carried through the later stages as independent variances.
  Budget with_our_matrices() && {
    const WinogradTransforms transforms = winograd_transforms(tiling_);
    const TileTransform output_squared = transforms.output.squared();
    const Transformed weights = transform_all(transforms.filter, filters_, [&](int64_t out, int64_t in) {
      return read_matrix(&weights_[(out * channels_ + in) * taps()], layer_.kernel);
    });
    std::vector<ColumnTable> values;
    std::vector<ColumnTable> sizes;
    for (int64_t point = 0; point < tiling_.points(); ++point) {
      values.emplace_back(channels_, filters_,
                          [&](int64_t in, int64_t out) { return weights.values[point][out * channels_ + in]; });
      sizes.emplace_back(channels_, filters_,
                         [&](int64_t in, int64_t out) { return weights.sizes[point][out * channels_ + in]; });
    }
    const double largest_sum = std::min({accumulator_.largest, storage_.largest, FLT_MAX / transforms.output.gain()});
    for_each_tile_row([&](int64_t image, int64_t ty) {
      const Transformed data =
          transform_all(transforms.input, across_, [&](int64_t tx, int64_t in) { return patch(image, in, ty, tx); });
      std::vector<TileErrors> errors = tile_errors(data, values, sizes);
      for (int64_t i = 0; i < std::ssize(errors); ++i) {
        const int64_t tx = i / filters_;
        const int64_t out = i % filters_;
        for (int64_t point = 0; point < tiling_.points(); ++point)
          errors[i].variance.values[point] +=
              underflow_variance(data.lines[tx].energy.values[point] + weights.lines[out].energy.values[point]);
        const bool may_overflow =
            errors[i].largest_sum > largest_sum || data.lines[tx].may_overflow || weights.lines[out].may_overflow;
        const double bias_error = storage_.roundoff * terms_[out].addend;
        for_each_inside(output_squared(errors[i].variance), tiling_, ty, tx, [&](int64_t at, double variance) {
          budget_[plane(image, out) + at] =
              Allowance::around(6 * std::sqrt(variance + bias_error * bias_error), may_overflow);
        });
      }
    });
    return std::move(budget_);
  }

  /// Without the matrices, only the size of the data near a tile is known, and a factor measured per tile size.
  Budget with_other_matrices() && {
    std::vector<double> filter_energies(filters_);
    const ColumnTable filter_norms(channels_, filters_, [&](int64_t in, int64_t out) {
      double energy = 0;
      for (int64_t tap = 0; tap < taps(); ++tap) energy += std::pow(weights_[(out * channels_ + in) * taps() + tap], 2);
      filter_energies[out] += energy;
      return std::sqrt(energy);
    });
    // Each channel rounds in the accumulator; the transforms count as eight roundings, whatever the depth.
    const double roundings = std::hypot(accumulator_.roundoff * std::sqrt(channels_), storage_.roundoff * std::sqrt(8));
    const double factor = measured_factor();
    const double largest = std::min(accumulator_.largest, storage_.largest) / factor;
    const SmallMatrix tile{tiling_.tile[0], tiling_.tile[1]};
    for_each_tile_row([&](int64_t image, int64_t ty) {
      std::vector<float> patch_sizes(across_ * channels_);
      std::vector<double> patch_energies(across_);
      for (int64_t i = 0; i < std::ssize(patch_sizes); ++i) {
        double energy = 0;
        for (const double value : patch(image, i % channels_, ty, i / channels_).values) energy += value * value;
        patch_energies[i / channels_] += energy;
        patch_sizes[i] = static_cast<float>(std::sqrt(energy / static_cast<double>(tiling_.points())));
      }
      filter_norms.multiply(patch_sizes, {}, [&](int64_t tx, int64_t out, const ProductSum& sizes) {
        const double norm = std::sqrt(sizes.squares + std::pow(terms_[out].addend, 2));
        const double energy = patch_energies[tx] + filter_energies[out];
        const double underflow = std::sqrt(underflow_variance(energy));
        for_each_inside(tile, tiling_, ty, tx, [&](int64_t at, double /*value*/) {
          const double size = norm + std::abs(outputs_[plane(image, out) + at].value);
          budget_[plane(image, out) + at] =
              Allowance::around(factor * (roundings * size + underflow), std::max(size, std::sqrt(energy)) > largest);
        });
      });
    });
    return std::move(budget_);
  }

 private:
  /// Of all the channels of one tile, or of one output channel's filter.
  struct Line {
    SmallMatrix energy;  ///< By point.
    bool may_overflow = false;
  };

  /// By point, then by line and channel. A size is the L2 norm of the value and the terms that made it.
  struct Transformed {
    std::vector<std::vector<float>> values;
    std::vector<std::vector<float>> sizes;
    std::vector<Line> lines;
  };

  /// Of one tile and output channel, before the output transform.
  struct TileErrors {
    SmallMatrix variance;
    double largest_sum = 0;
  };

  int64_t taps() const { return layer_.kernel[0] * layer_.kernel[1]; }
  int64_t plane(int64_t image, int64_t out) const {
    return (image * filters_ + out) * tiling_.output[0] * tiling_.output[1];
  }
  /// A factor near zero errs by a fixed amount, which the other factors, of that `energy`, magnify.
  double underflow_variance(double energy) const {
    constexpr double kInTransform = 4 * kLeastNormal;
    return std::pow(std::max(storage_.underflow, kInTransform), 2) * (energy + 1) +
           std::pow(accumulator_.underflow, 2) * static_cast<double>(channels_);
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

  /// `source(line, channel)` gives a small matrix.
  template <class Source>
  Transformed transform_all(const TileTransform& transform, int64_t lines, Source source) const {
    const TileTransform squared = transform.squared();
    const double largest_input = FLT_MAX / transform.gain();
    const std::vector<std::vector<float>> zeros(tiling_.points(), std::vector<float>(lines * channels_));
    Transformed result{zeros, zeros, std::vector<Line>(lines)};
    for (int64_t i = 0; i < lines * channels_; ++i) {
      const SmallMatrix tile = source(i / channels_, i % channels_);
      const SmallMatrix values = transform(tile);
      const SmallMatrix terms = squared(tile.squared());
      Line& line = result.lines[i / channels_];
      line.may_overflow = line.may_overflow || tile.largest() > largest_input || values.largest() > storage_.largest;
      for (std::size_t point = 0; point < zeros.size(); ++point) {
        const double square = values.values[point] * values.values[point];
        result.values[point][i] = static_cast<float>(values.values[point]);
        result.sizes[point][i] = static_cast<float>(std::sqrt(terms.values[point] + square));
        line.energy.values[point] += square;
      }
    }
    return result;
  }

  std::vector<TileErrors> tile_errors(const Transformed& data, const std::vector<ColumnTable>& values,
                                      const std::vector<ColumnTable>& sizes) const {
    const std::optional<Scrutiny> scrutiny =
        question_.random_signs ? std::nullopt : std::optional(Scrutiny{accumulator_});
    const double store_variance = storage_.roundoff > kUnitRoundoff ? std::pow(storage_.roundoff, 2) : 0;
    const double addition_variance = std::pow(accumulator_.roundoff, 2);
    std::vector<TileErrors> errors(across_ * filters_, {{tiling_.patch()[0], tiling_.patch()[1]}});
    for (std::size_t point = 0; point < values.size(); ++point) {
      values[point].multiply(data.values[point], scrutiny, [&](int64_t tx, int64_t out, const ProductSum& products) {
        const double reach = scrutiny ? products.peak : products.sum;
        TileErrors& tile = errors[tx * filters_ + out];
        // Errors that all line up have about a third of their worst case as their deviation.
        tile.variance.values[point] =
            addition_variance * static_cast<double>(products.terms) * (products.squares + reach * reach) +
            store_variance * (products.squares + products.sum * products.sum) + products.drift * products.drift / 9;
        tile.largest_sum = std::max(tile.largest_sum, std::min(products.absolute, 10 * products.peak));
      });
      sizes[point].multiply(data.sizes[point], {}, [&](int64_t tx, int64_t out, const ProductSum& transforms) {
        errors[tx * filters_ + out].variance.values[point] += 4 * kUnitRoundoff * kUnitRoundoff * transforms.squares;
      });
    }
    return errors;
  }

  void for_each_tile_row(const std::function<void(int64_t image, int64_t ty)>& action) const {
    const int64_t down = tiling_.grid()[0];
    spread_tasks(layer_.shape[0] * down, layer_.flops(), [&](int64_t task) { action(task / down, task % down); });
  }

  const Question& question_;
  const Convolution& layer_;
  std::span<const WeightedSum> outputs_;
  Precision accumulator_;
  Precision storage_;  ///< Of the transformed tiles.
  WinogradTiling tiling_;
  int64_t channels_;
  int64_t filters_;
  int64_t across_;
  std::vector<float> src_;
  std::vector<float> weights_;
  std::vector<ChannelTerms> terms_;
  Budget budget_;
};

}  // namespace

bool has_winograd_budget(const Problem& problem, const Declarations& declared) {
  const auto* layer =
      dynamic_cast<const Convolution*>((problem.whole_layer ? problem.whole_layer : problem.layer).get());
  if (!declared.uses_winograd() || layer == nullptr) return false;
  const Pair patch = WinogradTiling{layer->kernel, declared.winograd_tile, {}}.patch();
  return layer->winograd_obstacle(problem.dtype).empty() && patch[0] <= 8 && patch[1] <= 8;
}

Budget winograd_budget(const Question& question, std::span<const WeightedSum> outputs, const Declarations& declared) {
  const bool ours = !declared.has(Rounding::winograd_other_points) &&
                    winograd_tile_obstacle(question.problem.as<Convolution>().kernel, declared.winograd_tile).empty();
  WinogradStudy study(question, outputs, declared);
  return ours ? std::move(study).with_our_matrices() : std::move(study).with_other_matrices();
}

}  // namespace layercheck::reference
