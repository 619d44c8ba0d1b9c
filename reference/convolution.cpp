#include "layers/convolution.hpp"

#include <cmath>
#include <map>
#include <set>

#include "core/tasks.hpp"
#include "layers/transposed_convolution.hpp"
#include "reference/activation_math.hpp"
#include "reference/layers.hpp"
#include "reference/weighted_sums.hpp"

namespace layercheck::reference {
namespace {

/// Which pixel and which weight make each term of a convolution, or of a transposed one.
class Filtering {
 public:
  explicit Filtering(const Problem& problem)
      : layer(dynamic_cast<const ConvolutionFields&>(*problem.layer)),
        is_transposed(problem.is<TransposedConvolution>()),
        size{problem.output().shape[2], problem.output().shape[3]},
        channels(layer.shape[1] / layer.groups),
        outputs(layer.out_channels / layer.groups),
        taps(layer.kernel[0] * layer.kernel[1]) {}

  /// The position in an input plane that tap (ky, kx) brings to output (y, x); -1 if it brings none.
  int64_t pixel_under(int64_t y, int64_t x, int64_t ky, int64_t kx) const {
    const int64_t in_y = position(0, y, ky);
    const int64_t in_x = position(1, x, kx);
    return in_y >= 0 && in_y < layer.shape[2] && in_x >= 0 && in_x < layer.shape[3] ? in_y * layer.shape[3] + in_x : -1;
  }

  /// `channel` counts within the group of `out`.
  int64_t weight_at(int64_t out, int64_t channel, int64_t tap) const {
    const int64_t filter =
        is_transposed ? (out / outputs * channels + channel) * outputs + out % outputs : out * channels + channel;
    return filter * taps + tap;
  }

  /// Outputs that lie this far apart use the same taps.
  int64_t period(std::size_t side) const { return is_transposed ? layer.stride[side] : 1; }

  /// Those taps, by the first of their outputs. Outputs that use none are left out.
  std::map<int64_t, Shape> taps_by_output(std::size_t side) const {
    std::map<int64_t, Shape> result;
    for (int64_t tap = 0; tap < layer.kernel[side]; ++tap) {
      const int64_t first =
          ((tap * layer.dilation[side] - layer.pad[side]) % period(side) + period(side)) % period(side);
      if (first < size[side]) result[first].push_back(tap);
    }
    return result;
  }

  const ConvolutionFields& layer;
  const bool is_transposed;
  const Pair size;         ///< Of `dst`.
  const int64_t channels;  ///< Per group, as are the outputs.
  const int64_t outputs;
  const int64_t taps;

 private:
  int64_t position(std::size_t side, int64_t output, int64_t tap) const {
    if (!is_transposed) return output * layer.stride[side] + tap * layer.dilation[side] - layer.pad[side];
    const int64_t strided = output + layer.pad[side] - tap * layer.dilation[side];
    return strided % layer.stride[side] == 0 ? strided / layer.stride[side] : -1;
  }
};

/// The input values under `taps`, for the outputs of row `y` from `first_x` on that use those. `image` starts at the
/// group's first channel.
std::vector<float> gather_windows(const Filtering& filtering, const float* image, std::span<const Pair> taps, int64_t y,
                                  int64_t first_x) {
  const int64_t channels = filtering.channels;
  const int64_t plane = filtering.layer.shape[2] * filtering.layer.shape[3];
  const int64_t count = ceil_div(filtering.size[1] - first_x, filtering.period(1));
  std::vector<float> windows(count * channels * std::ssize(taps));
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t tap = 0; tap < std::ssize(taps); ++tap) {
      const int64_t pixel = filtering.pixel_under(y, first_x + i * filtering.period(1), taps[tap][0], taps[tap][1]);
      for (int64_t channel = 0; pixel >= 0 && channel < channels; ++channel)
        windows[(i * channels + channel) * std::ssize(taps) + tap] = image[channel * plane + pixel];
    }
  }
  return windows;
}

std::vector<WeightedSum> convolution_sums(const Question& question, const std::optional<Scrutiny>& scrutiny) {
  const Filtering filtering(question.problem);
  const ConvolutionFields& layer = filtering.layer;
  const int64_t height = filtering.size[0];
  const int64_t width = filtering.size[1];
  const int64_t group_input_size = filtering.channels * layer.shape[2] * layer.shape[3];
  const std::vector<float> src = centred_values(question.inputs[0]);
  const std::vector<float> weights = centred_values(question.inputs[1]);
  const std::vector<ChannelTerms> channels = ChannelTerms::of_all(question);
  std::vector<WeightedSum> outputs(question.problem.output().elements());
  // No tap may reach some outputs.
  for (int64_t plane = 0; filtering.is_transposed && plane < layer.shape[0] * layer.out_channels; ++plane)
    std::fill_n(&outputs[plane * height * width], height * width, channels[plane % layer.out_channels].finish({}));

  const auto sum_outputs = [&](int64_t first_y, int64_t first_x, const std::vector<Pair>& taps) {
    const int64_t count = std::ssize(taps);
    std::vector<ColumnTable> filters;
    for (int64_t first = 0; first < layer.out_channels; first += filtering.outputs) {
      filters.emplace_back(filtering.channels * count, filtering.outputs, [&](int64_t term, int64_t out) {
        const Pair& tap = taps[term % count];
        return weights[filtering.weight_at(first + out, term / count, tap[0] * layer.kernel[1] + tap[1])];
      });
    }
    const int64_t rows = ceil_div(height - first_y, filtering.period(0));
    const double work =
        question.problem.layer->reference_work() * static_cast<double>(count) / static_cast<double>(filtering.taps);
    spread_tasks(layer.shape[0] * rows, work, [&](int64_t row) {
      const int64_t image = row / rows;
      const int64_t y = first_y + row % rows * filtering.period(0);
      for (int64_t group = 0; group < layer.groups; ++group) {
        const float* planes = &src[(image * layer.groups + group) * group_input_size];
        const int64_t first = group * filtering.outputs;
        filters[group].multiply(
            gather_windows(filtering, planes, taps, y, first_x), Scrutiny::with_positions(scrutiny, count),
            [&](int64_t /*i*/, int64_t out) { return channels[first + out].start(); },
            [&](int64_t i, int64_t out, const ProductSum& sum) {
              outputs[((image * layer.out_channels + first + out) * height + y) * width + first_x +
                      i * filtering.period(1)] = channels[first + out].finish(sum);
            });
      }
    });
  };
  const std::map<int64_t, Shape> across = filtering.taps_by_output(1);
  for (const auto& [first_y, tap_rows] : filtering.taps_by_output(0)) {
    for (const auto& [first_x, tap_columns] : across) {
      std::vector<Pair> taps;
      for (const int64_t ky : tap_rows) {
        for (const int64_t kx : tap_columns) taps.push_back({ky, kx});
      }
      sum_outputs(first_y, first_x, taps);
    }
  }
  return outputs;
}

Terms convolution_terms(const Question& question, int64_t index, int64_t count) {
  const Filtering filtering(question.problem);
  const ConvolutionFields& layer = filtering.layer;
  const Shape at = unravel(index, question.problem.output().shape);
  const int64_t taps = filtering.taps;
  const int64_t first_plane = at[0] * layer.shape[1] + at[1] / filtering.outputs * filtering.channels;
  const ChannelTerms scaling = ChannelTerms::of(question, at[1]);
  Terms terms{{}, scaling.addend};
  for (int64_t k = filtering.channels * taps; k-- > 0 && std::ssize(terms.products) < count;) {
    const int64_t pixel = filtering.pixel_under(at[2], at[3], k % taps / layer.kernel[1], k % layer.kernel[1]);
    if (pixel < 0) continue;
    const int64_t plane = (first_plane + k / taps) * layer.shape[2] * layer.shape[3];
    terms.products.push_back(scaling.factor * centred_value(question.inputs[0], plane + pixel) *
                             centred_value(question.inputs[1], filtering.weight_at(at[1], k / taps, k % taps)));
  }
  std::reverse(terms.products.begin(), terms.products.end());
  return terms;
}

/// Some kernels skip the zeros around and between the pixels, and others multiply them. So they disagree where a weight
/// over one is not finite.
void leave_unjudged_over_padding(const Question& question, Budget& budget) {
  const Filtering filtering(question.problem);
  const ConvolutionFields& layer = filtering.layer;
  const Tensor& weights = question.inputs[1];
  if ((layer.pad == Sides{} && !filtering.is_transposed) || !is_float(weights.desc().dtype)) return;
  const auto [height, width] = filtering.size;
  std::set<Pair> odd_taps;  // By output channel.
  for (int64_t out = 0; out < layer.out_channels; ++out) {
    for (int64_t channel = 0; channel < filtering.channels; ++channel) {
      const int64_t first = filtering.weight_at(out, channel, 0);
      for (int64_t tap = 0; tap < filtering.taps; ++tap) {
        if (!std::isfinite(weights.raw(first + tap))) odd_taps.insert({out, tap});
      }
    }
  }
  for (const auto [out, tap] : odd_taps) {
    for (int64_t at = 0; at < height * width; ++at) {
      if (filtering.pixel_under(at / width, at % width, tap / layer.kernel[1], tap % layer.kernel[1]) >= 0) continue;
      for (int64_t image = 0; image < layer.shape[0]; ++image)
        budget[(image * layer.out_channels + out) * height * width + at] = Allowance::unjudged();
    }
  }
}

/// A row of `dst` from a kernel that adds each tap's sum over the channels to the stored output.
std::vector<double> scattered_in_steps(const Question& question, std::span<const double> /*truth*/, const Row& row) {
  const Filtering filtering(question.problem);
  const auto stored = [dtype = question.problem.output().dtype](double value) { return round_to(dtype, value); };
  std::vector<double> values;
  for (int64_t index = row.first; index < row.end; index += row.step) {
    const Terms terms = convolution_terms(question, index, INT64_MAX);
    std::vector<double> by_tap(terms.products.size() / filtering.channels);
    for (std::size_t k = 0; k < terms.products.size(); ++k) by_tap[k % by_tap.size()] += terms.products[k];
    double sum = 0;
    for (const double part : by_tap) sum = stored(sum + stored(part));
    values.push_back(stored(activate(filtering.layer.activation, stored(sum + terms.addend))));
  }
  return values;
}

std::vector<Deviation> scattering_deviations(const Question& question) {
  if (!is_float(question.problem.output().dtype)) return {};
  return {{"with each tap's sum added to the stored output",
           "rounded_partial_sums",
           split_at(question.problem.output().shape, 3),
           {scattered_in_steps}}};
}

Answer convolution(const Question& question) {
  Answer answer = weighted_sum_answer(
      question, {convolution_sums, convolution_terms, Filtering(question.problem).layer.activation});
  answer.summed_noun = "input channel";
  if (question.problem.is<TransposedConvolution>()) answer.deviations = scattering_deviations;
  answer.derive_budget = [of_sums = answer.derive_budget](const Question& asked, std::span<const double> values,
                                                          const Declarations& declared) {
    Budget budget = of_sums(asked, values, declared);
    leave_unjudged_over_padding(asked, budget);
    return budget;
  };
  return answer;
}

const bool kHasConvolution = add_reference<Convolution>(convolution);
const bool kHasTransposedConvolution = add_reference<TransposedConvolution>(convolution);

}  // namespace
}  // namespace layercheck::reference
