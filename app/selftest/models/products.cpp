#include <algorithm>

#include "app/selftest/models/model.hpp"
#include "layers/convolution.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"
#include "layers/low_bit.hpp"

namespace layercheck::selftest {
namespace {

/// Row `line` of a [lines, terms] matrix, or that column of a [terms, lines] one.
Floats matrix_line(const float* matrix, int64_t line, int64_t lines, int64_t terms, bool is_column) {
  Floats values(terms);
  for (int64_t k = 0; k < terms; ++k) values[k] = matrix[is_column ? k * lines + line : line * terms + k];
  return values;
}

float padded_pixel(const ModelRun& run, const Shape& shape, const float* plane, int64_t y, int64_t x) {
  const int64_t height = shape[2];
  const int64_t width = shape[3];
  if (run.has(Quirk::pad_repeats_edge))
    return plane[std::clamp<int64_t>(y, 0, height - 1) * width + std::clamp<int64_t>(x, 0, width - 1)];
  const int64_t at = y * width + x;
  const bool inside = at >= 0 && at < height * width && (run.has(Quirk::rows_wrap_around) || (x >= 0 && x < width));
  if (inside) return plane[at];
  return run.has(Quirk::pad_with_raw_zero) ? 0 : static_cast<float>(run.problem.input().quant.zero_point);
}

/// The inputs of one output pixel, in the order of a filter's taps. `planes` starts at the group's first channel.
Floats window_at(const ModelRun& run, const Convolution& layer, const float* planes, int64_t y, int64_t x) {
  const Pair dilation = run.has(Quirk::dilation_ignored) ? Pair{1, 1} : layer.dilation;
  const int64_t top = y * layer.stride[0] - layer.pad[0];
  const int64_t left = x * layer.stride[1] - layer.pad[1] + (run.has(Quirk::pad_off_by_one) ? 1 : 0);
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  Floats window(layer.shape[1] / layer.groups * taps);
  for (int64_t i = 0; i < std::ssize(window); ++i) {
    const int64_t tap = run.has(Quirk::flipped_filter) ? taps - 1 - i % taps : i % taps;
    window[i] = padded_pixel(run, layer.shape, planes + i / taps * layer.shape[2] * layer.shape[3],
                             top + tap / layer.kernel[1] * dilation[0], left + tap % layer.kernel[1] * dilation[1]);
  }
  return window;
}

}  // namespace

Floats model_fully_connected(const ModelRun& run) {
  const auto& layer = run.problem.as<FullyConnected>();
  if (has_low_bit_weights(run.problem)) return model_low_bit_product(run);
  const Floats src = run.has(Quirk::nhwc_flattening) ? channels_last(run.inputs[0], layer.shape) : run.inputs[0];
  Floats dst;
  for (int64_t row = 0; row < layer.rows(); ++row) {
    const auto features = std::span(src).subspan(row * layer.in_features(), layer.in_features());
    for (int64_t out = 0; out < layer.out_features; ++out)
      dst.push_back(channel_output(run, features, out, layer.activation));
  }
  return dst;
}

Floats model_gemm(const ModelRun& run) {
  constexpr int64_t kTileWidth = 4;
  const auto& layer = run.problem.as<Gemm>();
  const auto passed = [&](float scalar) { return run.has(Quirk::f16_scalars) ? as_f16(scalar) : scalar; };
  const float alpha = passed(layer.alpha);
  const float beta = passed(layer.beta) * (run.has(Quirk::alpha_on_c) ? alpha : 1);
  Floats dst;
  for (int64_t row = 0; row < layer.batch * layer.m; ++row) {
    const int64_t item = row / layer.m;
    const float* b = &run.inputs[1][run.has(Quirk::first_batch_of_b) ? 0 : item * layer.k * layer.n];
    const Floats left =
        matrix_line(&run.inputs[0][item * layer.m * layer.k], row % layer.m, layer.m, layer.k, layer.transpose_a);
    Floats sums(layer.n);
    for (int64_t column = 0; column < layer.n; ++column) {
      const bool is_column = !layer.transpose_b || run.has(Quirk::transpose_ignored);
      sums[column] = sum_of_products(run, left, matrix_line(b, column, layer.n, layer.k, is_column));
      if (run.has(Quirk::stale_tile) && column >= layer.n / kTileWidth * kTileWidth)
        sums[column] += sums[column - kTileWidth];
      dst.push_back(alpha * sums[column] + (beta == 0 ? 0 : beta * run.inputs[2][dst.size()]));
    }
  }
  return dst;
}

Floats model_convolution(const ModelRun& run) {
  if (run.problem.as<Convolution>().forces_winograd()) return model_winograd_convolution(run);
  const auto& layer = run.problem.as<Convolution>();
  const int64_t width = layer.output_size()[1];
  const int64_t pixels = layer.output_size()[0] * width;
  const int64_t group_size = element_count(layer.shape) / layer.shape[0] / layer.groups;
  const int64_t group_outputs = layer.out_channels / layer.groups;
  Floats dst(run.problem.output().elements());
  for (int64_t part = 0; part < layer.shape[0] * layer.groups; ++part) {
    const int64_t group = part % layer.groups;
    const float* planes = &run.inputs[0][(run.has(Quirk::first_group_only) ? part - group : part) * group_size];
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const Floats window = window_at(run, layer, planes, pixel / width, pixel % width);
      for (int64_t out = 0; out < group_outputs; ++out) {
        dst[(part * group_outputs + out) * pixels + pixel] =
            channel_output(run, window, group * group_outputs + out, layer.activation);
      }
    }
  }
  return dst;
}

const bool kModelsConvolution = Models::add<Convolution>(model_convolution);

const bool kModelsFullyConnected = Models::add<FullyConnected>(model_fully_connected);

const bool kModelsGemm = Models::add<Gemm>(model_gemm);

}  // namespace layercheck::selftest
