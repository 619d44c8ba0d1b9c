#include "backends/opencl/channel_norm.hpp"

#include <algorithm>

namespace layercheck::opencl {

bool suits_channel_norm(const Norm& layer, const View& src) {
  constexpr int64_t kFewestPixels = 64;
  const Shape& shape = layer.shape;
  return layer.groups > 0 && !layer.residual && shape.size() == 4 && shape[1] > 1 && src.strides[1] == 1 &&
         src.strides[2] == shape[3] * src.strides[3] && shape[2] * shape[3] >= kFewestPixels;
}

void plan_channel_norm(Plan& plan, const Problem& problem, const View& scale, const View& bias) {
  constexpr int64_t kMostStrips = 2048;
  const auto& layer = problem.as<Norm>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const int64_t images = layer.shape[0];
  const int64_t quads = ceil_div(layer.shape[1], 4);
  const int64_t pixels = layer.shape[2] * layer.shape[3];
  const int64_t strip =
      round_up(std::max<int64_t>(ceil_div(pixels, kMostStrips), 4 * kChannelNormPass), kChannelNormPass);
  const int64_t strips = ceil_div(pixels, strip);
  const int64_t passes = ceil_div(pixels, kChannelNormPass);
  const bool aligned = layer.shape[1] % 4 == 0 && src.is_aligned(1);
  const View moments = plan.reserve(DType::f32, {images * strips * quads * 8}, {0});
  const View factors = plan.reserve(DType::f32, {images * quads * 8}, {0});
  const ChannelNormParams params{.src = src.access(aligned),
                                 .scale = scale.access(false),
                                 .bias = bias.access(false),
                                 .dst = dst.access(aligned),
                                 .function = function_params(layer.activation),
                                 .has_bias = layer.bias,
                                 .epsilon = layer.epsilon,
                                 .images = narrow(images),
                                 .channels = narrow(layer.shape[1]),
                                 .pixels = narrow(pixels),
                                 .image_stride = narrow(src.strides[0]),
                                 .pixel_stride = narrow(src.strides[3]),
                                 .strip = narrow(strip),
                                 .quads = divider(quads),
                                 .strips = divider(strips),
                                 .passes = divider(passes),
                                 .groups = divider(layer.groups),
                                 .group_channels = divider(layer.shape[1] / layer.groups),
                                 .moments_offset = narrow(moments.offset / 2),
                                 .factors_offset = narrow(factors.offset / 2)};
  KernelSpec spec{"channel_norm.cl", "measure_strips", plan.target().tuning["softmax.segments"][0]};
  fix_function(spec.define("LANES", spec.group).define("LANE_STEP", 1), params.function);
  fix_access(spec, "src", params.src);
  fix_access(spec, "scale", params.scale);
  fix_access(spec, "bias", params.bias);
  fix_access(spec, "dst", params.dst);
  plan.describe("channels");
  plan.launch(spec, {src.buffer, moments.buffer}, params, ceil_div(images * strips * quads, spec.group));
  spec.entry = "join_strips";
  plan.launch(spec, {scale.buffer, moments.buffer}, params, images * layer.groups);
  spec.entry = "normalize_pixels";
  plan.launch(spec, {src.buffer, bias.buffer, moments.buffer, dst.buffer}, params,
              ceil_div(narrow(images * passes * quads), spec.group));
}

}  // namespace layercheck::opencl
