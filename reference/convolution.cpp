#include "layers/convolution.hpp"

#include <cmath>
#include <set>

#include "core/tasks.hpp"
#include "reference/layers.hpp"
#include "reference/weighted_sums.hpp"

namespace layercheck::reference {
namespace {

/// The position in an input plane of tap (ky, kx) of the window for output (y, x); -1 in the padding.
int64_t pixel_under(const Convolution& layer, int64_t y, int64_t x, int64_t ky, int64_t kx) {
  const int64_t in_y = y * layer.stride[0] + ky * layer.dilation[0] - layer.pad[0];
  const int64_t in_x = x * layer.stride[1] + kx * layer.dilation[1] - layer.pad[1];
  return in_y >= 0 && in_y < layer.shape[2] && in_x >= 0 && in_x < layer.shape[3] ? in_y * layer.shape[3] + in_x : -1;
}

/// The input values under each window of output row `y`, in the order of a filter's taps. `image` starts at the
/// group's first channel.
std::vector<float> gather_windows(const Convolution& layer, const float* image, int64_t y, int64_t out_width) {
  const int64_t channels = layer.shape[1] / layer.groups;
  const int64_t plane = layer.shape[2] * layer.shape[3];
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  std::vector<float> windows(out_width * channels * taps);
  for (int64_t x = 0; x < out_width; ++x) {
    for (int64_t ky = 0, tap = 0; ky < layer.kernel[0]; ++ky) {
      for (int64_t kx = 0; kx < layer.kernel[1]; ++kx, ++tap) {
        const int64_t pixel = pixel_under(layer, y, x, ky, kx);
        for (int64_t channel = 0; pixel >= 0 && channel < channels; ++channel)
          windows[(x * channels + channel) * taps + tap] = image[channel * plane + pixel];
      }
    }
  }
  return windows;
}

std::vector<WeightedSum> convolution_sums(const Question& question, const std::optional<Precision>& accumulator) {
  const auto& layer = question.problem.as<Convolution>();
  const int64_t height = layer.output_size()[0];
  const int64_t width = layer.output_size()[1];
  const int64_t group_outputs = layer.out_channels / layer.groups;
  const int64_t group_input_size = layer.shape[1] / layer.groups * layer.shape[2] * layer.shape[3];
  const int64_t terms = layer.shape[1] / layer.groups * layer.kernel[0] * layer.kernel[1];
  const std::vector<float> src = centred_values(question.inputs[0]);
  const std::vector<float> weights = centred_values(question.inputs[1]);
  const std::vector<ChannelTerms> channels = ChannelTerms::of_all(question);
  const std::optional<Scrutiny> scrutiny = Scrutiny::of(accumulator, layer.kernel[0] * layer.kernel[1]);

  std::vector<ColumnTable> filters;
  for (int64_t first = 0; first < layer.out_channels; first += group_outputs) {
    filters.emplace_back(terms, group_outputs,
                         [&](int64_t tap, int64_t out) { return weights[(first + out) * terms + tap]; });
  }
  std::vector<WeightedSum> outputs(question.problem.output().elements());
  const int64_t rows = layer.shape[0] * height;
  spread_tasks(rows, layer.flops(), [&](int64_t row) {
    const int64_t image = row / height;
    const int64_t y = row % height;
    for (int64_t group = 0; group < layer.groups; ++group) {
      const auto windows = gather_windows(layer, &src[(image * layer.groups + group) * group_input_size], y, width);
      const int64_t first = group * group_outputs;
      filters[group].multiply(
          windows, scrutiny, [&](int64_t /*x*/, int64_t out) { return channels[first + out].start(); },
          [&](int64_t x, int64_t out, const ProductSum& sum) {
            outputs[((image * layer.out_channels + first + out) * height + y) * width + x] =
                channels[first + out].finish(sum);
          });
    }
  });
  return outputs;
}

Terms convolution_terms(const Question& question, int64_t index, int64_t count) {
  const auto& layer = question.problem.as<Convolution>();
  const Shape at = unravel(index, question.problem.output().shape);
  const int64_t channels = layer.shape[1] / layer.groups;
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  const int64_t first_plane = at[0] * layer.shape[1] + at[1] / (layer.out_channels / layer.groups) * channels;
  const ChannelTerms scaling = ChannelTerms::of(question, at[1]);
  Terms terms{{}, scaling.addend};
  for (int64_t k = channels * taps; k-- > 0 && std::ssize(terms.products) < count;) {
    const int64_t pixel = pixel_under(layer, at[2], at[3], k % taps / layer.kernel[1], k % layer.kernel[1]);
    if (pixel < 0) continue;
    const int64_t plane = (first_plane + k / taps) * layer.shape[2] * layer.shape[3];
    terms.products.push_back(scaling.factor * centred_value(question.inputs[0], plane + pixel) *
                             centred_value(question.inputs[1], at[1] * channels * taps + k));
  }
  std::reverse(terms.products.begin(), terms.products.end());
  return terms;
}

/// Some kernels skip the padding and others multiply its zeros, so they disagree where a weight over it is not finite.
void leave_unjudged_over_padding(const Question& question, Budget& budget) {
  const auto& layer = question.problem.as<Convolution>();
  const Tensor& weights = question.inputs[1];
  if (layer.pad == Sides{} || !is_float(weights.desc().dtype)) return;
  const auto [height, width] = layer.output_size();
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  const int64_t terms = weights.desc().elements() / layer.out_channels;
  std::set<Pair> odd_taps;  // By output channel.
  for (int64_t i = 0; i < terms * layer.out_channels; ++i) {
    if (!std::isfinite(weights.raw(i))) odd_taps.insert({i / terms, i % taps});
  }
  for (const auto [out, tap] : odd_taps) {
    for (int64_t at = 0; at < height * width; ++at) {
      if (pixel_under(layer, at / width, at % width, tap / layer.kernel[1], tap % layer.kernel[1]) >= 0) continue;
      for (int64_t image = 0; image < layer.shape[0]; ++image)
        budget[(image * layer.out_channels + out) * height * width + at] = Allowance::unjudged();
    }
  }
}

Answer convolution(const Question& question) {
  Answer answer = weighted_sum_answer(
      question, {convolution_sums, convolution_terms, question.problem.as<Convolution>().activation});
  answer.summed_noun = "input channel";
  answer.derive_budget = [of_sums = answer.derive_budget](const Question& asked, std::span<const double> values,
                                                          const Declarations& declared) {
    Budget budget = of_sums(asked, values, declared);
    leave_unjudged_over_padding(asked, budget);
    return budget;
  };
  return answer;
}

const bool kHasConvolution = add_reference<Convolution>(convolution);

}  // namespace
}  // namespace layercheck::reference
