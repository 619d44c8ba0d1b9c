// Winograd convolution, and its transforms as layers of their own.

#include "layers/winograd.hpp"

#include <algorithm>

#include "backends/opencl/planners.hpp"
#include "backends/opencl/weights.hpp"
#include "backends/winograd_matrices.hpp"

namespace layercheck::opencl {
namespace {

enum class WinogradStage : uint8_t { input, filter, output };

/// One launch of a transform. The strides of `points` are by (image, point, tile, channel).
struct TransformPass {
  WinogradStage stage;
  WinogradTiling tiling;
  Shape image_shape;
  View image;
  View points;
  Sides pad{};
  Memory bias{};
  ActivationFunction function{};
  int64_t first_tile = 0;  ///< Counted through all images. `points` starts with this one.
  int64_t tile_count = 0;  ///< Zero for all.
};

Transform side_transform(const TransformPass& pass, std::size_t side) {
  const int outputs = narrow(pass.tiling.tile[side]);
  const int taps = narrow(pass.tiling.kernel[side]);
  const WinogradMatrices matrices(outputs, taps);
  Transform transform{.inputs = pass.stage == WinogradStage::filter ? taps : matrices.points,
                      .outputs = pass.stage == WinogradStage::output ? outputs : matrices.points};
  const std::array by_stage{&matrices.input, &matrices.filter, &matrices.output};
  for (int i = 0; i < kWinogradSide * kWinogradSide; ++i) {
    const WinogradMatrices::Matrix& matrix = *by_stage[static_cast<std::size_t>(pass.stage)];
    transform.matrix[i] = static_cast<float>(matrix[i / kWinogradSide][i % kWinogradSide]);
  }
  return transform;
}

void fix_transform(KernelSpec& spec, const std::string& member, const Transform& transform) {
  for (int i = 0; i < transform.outputs * transform.inputs; ++i) {
    const int at = i / transform.inputs * kWinogradSide + i % transform.inputs;
    spec.specialization += fmt::format("p.{}.matrix[{}] = {:a}f; ", member, at, transform.matrix[at]);
  }
}

void launch_transform(Plan& plan, const TransformPass& pass) {
  const bool to_points = pass.stage != WinogradStage::output;
  const WinogradTiling& tiling = pass.tiling;
  const int64_t channels = pass.image_shape[1];
  const int64_t tiles = pass.tile_count > 0 ? pass.tile_count : pass.image_shape[0] * tiling.tiles();
  const Shape& strides = pass.points.strides;
  const bool channels_first = strides[3] == 1;
  const bool whole_rows = !to_points && tiling.tile[1] == 4 && pass.image.is_aligned(3) && pass.image_shape[3] % 4 == 0;
  const WinogradParams params{.image = pass.image.access(whole_rows),
                              .points = pass.points.access(false),
                              .down = side_transform(pass, 0),
                              .across = side_transform(pass, 1),
                              .image_strides = pass.image.image_strides(),
                              .height = narrow(pass.image_shape[2]),
                              .width = narrow(pass.image_shape[3]),
                              .step_y = narrow(tiling.tile[0]),
                              .step_x = narrow(tiling.tile[1]),
                              .top = narrow(pass.pad[0]),
                              .left = narrow(pass.pad[1]),
                              .point_image_stride = narrow(strides[0]),
                              .point_stride = narrow(strides[1]),
                              .point_tile_stride = narrow(strides[2]),
                              .point_channel_stride = narrow(strides[3]),
                              .point_origin = static_cast<unsigned>(pass.first_tile * strides[2]),
                              .channels_first = channels_first,
                              .count = narrow(tiles * channels),
                              .first_tile = narrow(pass.first_tile),
                              .fastest = divider(channels_first ? channels : tiles),
                              .image_tiles = divider(tiling.tiles()),
                              .tiles_across = divider(tiling.grid()[1]),
                              .has_bias = pass.bias != nullptr,
                              .function = function_params(pass.function)};
  KernelSpec spec{"winograd.cl", to_points ? "to_points" : "from_points", plan.target().tuning["elementwise"][0]};
  spec.define("TO_POINTS", to_points);
  fix_function(spec, params.function);
  fix_access(spec, "image", params.image);
  const auto define_member = [&](const char* name, const std::string& member, int value) {
    spec.define(name, plan.fit() == Fit::general ? "p." + member : std::to_string(value));
  };
  define_member("IMAGE_TYPE", "image.type", params.image.type);
  define_member("POINTS_TYPE", "points.type", params.points.type);
  define_member("DOWN_INPUTS", "down.inputs", params.down.inputs);
  define_member("DOWN_OUTPUTS", "down.outputs", params.down.outputs);
  define_member("ACROSS_INPUTS", "across.inputs", params.across.inputs);
  define_member("ACROSS_OUTPUTS", "across.outputs", params.across.outputs);
  fix_transform(spec, "down", params.down);
  fix_transform(spec, "across", params.across);
  plan.describe(fmt::format("winograd[{}]", to_string(tiling.tile)));
  plan.launch(spec,
              to_points ? std::vector<Binding>{pass.image.buffer, pass.points.buffer}
                        : std::vector<Binding>{pass.points.buffer, pass.bias, pass.image.buffer},
              params, ceil_div(params.count, spec.group));
}

/// Each filter is an image of one tile. The strides of `dst` are by (point, input channel, output channel).
void launch_filter_transform(Plan& plan, const Shape& shape, const Pair& tile, View weights, View dst) {
  // With output channels in the place of channels, neighbouring work-items write neighbouring elements.
  std::swap(weights.strides[0], weights.strides[1]);
  dst.strides = {dst.strides[1], dst.strides[0], 0, dst.strides[2]};
  launch_transform(plan, {WinogradStage::filter,
                          {{shape[2], shape[3]}, tile, tile},
                          {shape[1], shape[0], shape[2], shape[3]},
                          weights,
                          dst});
}

/// As the `b` of a product with one batch entry for each point.
View transformed_weights(Target& target, const Tensor& weights, const WinogradTiling& tiling) {
  const Shape& shape = weights.shape();
  const int64_t pitch = round_up(shape[0], 4);
  const std::vector<float> zeros(narrow(tiling.points() * shape[1] * pitch));
  const View given{target.device.make_memory(std::ssize(weights.bytes()), weights.bytes().data()), weights.desc().dtype,
                   0, row_major_strides(shape)};
  View result{
      target.device.make_memory(std::ssize(zeros) * 4, zeros.data()), DType::f32, 0, {shape[1] * pitch, pitch, 1}};
  Plan plan(target, Fit::general);
  launch_filter_transform(plan, shape, tiling.tile, given, result);
  plan.run({});
  target.device.finish();
  std::swap(result.strides[1], result.strides[2]);
  return result;
}

/// The product of one round. Large images go in several rounds, which bounds the workspace.
ProductSize round_size(const Target& target, const Convolution& layer, const WinogradTiling& tiling) {
  const int64_t most_bytes = std::min(int64_t{1} << 30, target.device.hardware().largest_buffer / 2);
  const int64_t tile_bytes = 4 * tiling.points() * (layer.shape[1] + layer.out_channels);
  const int64_t tiles = std::min(layer.shape[0] * tiling.tiles(), std::max<int64_t>(most_bytes / tile_bytes, 1));
  return {tiling.points(), round_up(tiles, 4), layer.out_channels, layer.shape[1]};
}

void plan_winograd(Plan& plan, const Problem& problem, const WinogradTiling& tiling, const ProductChoice& choice,
                   const PackedWeights& packed) {
  const auto& layer = problem.as<Convolution>();
  ProductSize size = round_size(plan.target(), layer, tiling);
  const int64_t round_tiles = size.rows;
  // The points lie like the image, with channels or tiles innermost, so that both transforms move contiguous runs.
  const Shape order = problem.input().layout == Layout::nhwc ? Shape{0, 1, 2} : Shape{0, 2, 1};
  const View inputs = plan.reserve(DType::f32, {size.batch, round_tiles, size.depth}, order);
  const View outputs = plan.reserve(DType::f32, {size.batch, round_tiles, size.columns}, order);
  const auto by_images = [&](View points) {
    points.strides.insert(points.strides.begin(), tiling.tiles() * points.strides[1]);
    return points;
  };
  const int64_t tiles = layer.shape[0] * tiling.tiles();
  for (int64_t first = 0; first < tiles; first += round_tiles) {
    size.rows = std::min(round_tiles, tiles - first);
    launch_transform(plan, {WinogradStage::input,
                            tiling,
                            layer.shape,
                            input_view(problem),
                            by_images(inputs),
                            layer.pad,
                            {},
                            {},
                            first,
                            size.rows});
    plan_product(plan, choice, {.size = size, .a = inputs, .b = packed.b, .dst = outputs, .b_is_packed = true});
    launch_transform(plan, {WinogradStage::output,
                            tiling,
                            problem.output().shape,
                            output_view(problem),
                            by_images(outputs),
                            {},
                            packed.epilogue.bias,
                            layer.activation,
                            first,
                            size.rows});
  }
  plan.declarations.winograd_tile = tiling.tile;
}

}  // namespace

double winograd_cost(const Target& target, const Problem& problem, const Pair& tile) {
  const auto& layer = problem.as<Convolution>();
  const WinogradTiling tiling{layer.kernel, tile, layer.output_size()};
  const ProductSize size{tiling.points(), layer.shape[0] * tiling.tiles(), layer.out_channels, layer.shape[1]};
  const auto transform = [&](const TensorDesc& image) {
    return traffic_cost(target,
                        static_cast<double>(image.storage_bytes() + 4 * size.batch * size.rows * image.shape[1]));
  };
  return transform(problem.input()) + choose_product(target, DType::f32, size, false).cost +
         transform(problem.output());
}

Planner prepare_winograd(Target& target, const Problem& problem, const Constants& constants, const Pair& tile) {
  const auto& layer = problem.as<Convolution>();
  const WinogradTiling tiling{layer.kernel, tile, layer.output_size()};
  const ProductChoice choice = choose_product(target, DType::f32, round_size(target, layer, tiling), false);
  const PackedWeights packed{transformed_weights(target, constants.at("weights"), tiling),
                             {upload_bias(target, constants)}};
  return [tiling, choice, packed](Plan& plan, const Problem& sized) {
    plan_winograd(plan, sized, tiling, choice, packed);
  };
}

namespace {

void plan_input_transform(Plan& plan, const Problem& problem) {
  const auto& layer = problem.as<WinogradInputTransform>();
  launch_transform(
      plan, {WinogradStage::input, layer.tiling(), layer.shape, input_view(problem), output_view(problem), layer.pad});
}

void plan_filter_transform(Plan& plan, const Problem& problem) {
  const auto& layer = problem.as<WinogradFilterTransform>();
  launch_filter_transform(plan, layer.shape, layer.tile, input_view(problem), output_view(problem));
}

Planner prepare_output_transform(Target& target, const Problem& /*problem*/, const Constants& constants) {
  return [bias = upload_bias(target, constants)](Plan& plan, const Problem& problem) {
    const auto& layer = problem.as<WinogradOutputTransform>();
    launch_transform(plan, {WinogradStage::output,
                            layer.tiling(),
                            layer.shape,
                            output_view(problem),
                            input_view(problem),
                            {},
                            bias,
                            layer.activation});
  };
}

const bool kHasWinogradInputTransform =
    Planners::add<WinogradInputTransform>({unprepared<plan_input_transform>, Mixing::any_formats});
const bool kHasWinogradFilterTransform =
    Planners::add<WinogradFilterTransform>({unprepared<plan_filter_transform>, Mixing::any_formats});
const bool kHasWinogradOutputTransform =
    Planners::add<WinogradOutputTransform>({prepare_output_transform, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
