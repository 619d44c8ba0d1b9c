#include "layers/transposed_convolution.hpp"

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

/// Each pixel scatters the product of its channels with each tap.
Floats model_transposed_convolution(const ModelRun& run) {
  const auto& layer = run.problem.as<TransposedConvolution>();
  const auto [height, width] = layer.output_size();
  const int64_t channels = layer.shape[1] / layer.groups;
  const int64_t outputs = layer.out_channels / layer.groups;
  const int64_t pixels = layer.shape[2] * layer.shape[3];
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  const Pair shift = run.has(Quirk::output_pad_in_front) ? layer.output_pad : Pair{};
  const auto stored = [&](float value) {
    return run.has(Quirk::scattered_in_steps) ? static_cast<float>(round_to(run.problem.dtype, value)) : value;
  };
  Floats dst;
  Floats pixel(channels);
  Floats weights(channels);
  for (int64_t plane = 0; plane < layer.shape[0] * layer.out_channels; ++plane) {
    const int64_t out = plane % layer.out_channels;
    const int64_t first = out / outputs * channels;
    Floats sums(height * width);
    std::vector<bool> is_reached(sums.size());
    for (int64_t i = 0; i < pixels * taps; ++i) {
      const int64_t at = i / taps;
      const int64_t tap = i % taps;
      const int64_t y =
          at / layer.shape[3] * layer.stride[0] + tap / layer.kernel[1] * layer.dilation[0] - layer.pad[0] + shift[0];
      const int64_t x =
          at % layer.shape[3] * layer.stride[1] + tap % layer.kernel[1] * layer.dilation[1] - layer.pad[1] + shift[1];
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t filter =
            run.has(Quirk::channel_axes_swapped) ? out * channels + c : (first + c) * outputs + out % outputs;
        pixel[c] = run.inputs[0][(plane / layer.out_channels * layer.shape[1] + first + c) * pixels + at];
        weights[c] = run.inputs[1][filter * taps + (run.has(Quirk::flipped_filter) ? taps - 1 - tap : tap)];
      }
      float& sum = sums[y * width + x];
      sum = stored((run.has(Quirk::overlaps_overwritten) ? 0 : sum) + stored(sum_of_products(run, pixel, weights)));
      is_reached[y * width + x] = true;
    }
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const bool has_bias = layer.bias && (is_reached[i] || !run.has(Quirk::bias_only_under_taps));
      dst.push_back(activated(run, layer.activation, sums[i] + (has_bias ? run.inputs[2][out] : 0)));
    }
  }
  return dst;
}

const bool kModelsTransposedConvolution = Models::add<TransposedConvolution>(model_transposed_convolution);

}  // namespace
}  // namespace layercheck::selftest
