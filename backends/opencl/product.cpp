#include "backends/opencl/product.hpp"

#include "backends/opencl/planners.hpp"
#include "backends/opencl/product_kernels.hpp"

namespace layercheck::opencl {
namespace {

/// Weights up to this size stay in a compute unit's own cache, as do the pixels that overlapping windows share.
constexpr int64_t kFirstCacheShare = 32 << 10;
constexpr int64_t kRereadPixelBytes = 32;

enum FactorAxis : uint8_t { kBatchAxis, kLineAxis, kDepthAxis };

/// Whether a factor lies in aligned runs of `width` elements, none of them cut off.
bool has_whole_fetches(const View& factor, int64_t lines, int64_t depth, int64_t width) {
  const bool along_lines = runs_along_lines(factor);
  return factor.is_aligned(along_lines ? kLineAxis : kDepthAxis, width) && (along_lines ? lines : depth) % width == 0;
}

/// The image, with strides by (image, group, channel in the group, y, x).
View by_groups(View image, const Convolution& layer) {
  image.strides.insert(image.strides.begin() + 1, layer.groups == 1 ? 0 : image.strides[1] * group_channels(layer));
  return image;
}

/// Tensor cores fetch 16 bytes at a time, so a factor that does not lie that way is copied first.
void stage_for_tensor_cores(Plan& plan, Product& product) {
  const ProductSize& size = product.size;
  const int64_t width = fetch_width(Engine::warps, product.a.dtype);
  const auto align = [&](View& factor, int64_t lines) {
    const bool along_lines = runs_along_lines(factor) && size_of(factor.dtype) == 2;  // They turn no other size around.
    if (along_lines == runs_along_lines(factor) && has_whole_fetches(factor, lines, size.depth, width)) return;
    factor = stage(plan, {size.batch, lines, size.depth}, factor, along_lines ? Shape{0, 2, 1} : Shape{0, 1, 2}, width);
  };
  if (const Convolution* layer = product.convolution) {
    if (!product.a.is_aligned(2, width) || group_channels(*layer) % width != 0) {
      const Shape shape{layer->shape[0], layer->groups, group_channels(*layer), layer->shape[2], layer->shape[3]};
      product.a = stage(plan, shape, product.a, {0, 3, 4, 1, 2}, width);
    }
  } else {
    align(product.a, size.rows);
  }
  if (!product.b_is_packed) align(product.b, size.columns);
}

Factor factor_params(const View& view, int64_t lines, bool aligned, bool along_lines) {
  return {.access = view.access(aligned),
          .lines = narrow(lines),
          .batch_stride = narrow(view.strides[kBatchAxis]),
          .line_stride = narrow(view.strides[kLineAxis]),
          .depth_stride = narrow(view.strides[kDepthAxis]),
          .along_lines = along_lines};
}

void set_factors(ProductParams& params, const Product& product, Engine engine) {
  const auto describe = [&](const View& view, int64_t lines, bool padded) {
    const bool along_lines = runs_along_lines(view);
    const bool aligned = padded || has_whole_fetches(view, lines, product.size.depth, 4);
    // The kernel for few rows takes its quads along the depth, however the factor lies.
    if (engine == Engine::rows) return factor_params(view, lines, aligned && !along_lines, false);
    return factor_params(view, lines, aligned, along_lines);
  };
  const bool staged = uses_tensor_cores(engine);
  params.b = describe(product.b, product.size.columns, staged || product.b_is_packed);
  params.b.reread = engine == Engine::warps &&
                    product.size.columns * product.size.depth * size_of(product.b.dtype) <= kFirstCacheShare;
  const Convolution* layer = product.convolution;
  if (layer == nullptr) {
    params.a = describe(product.a, product.size.rows, staged);
    return;
  }
  View image = product.a;
  image.strides.erase(image.strides.begin() + 1);
  params.a = {.access = image.access(staged || (product.a.is_aligned(2) && group_channels(*layer) % 4 == 0)),
              .lines = narrow(product.size.rows),
              .batch_stride = narrow(product.a.strides[1]),
              .lines_first = image.strides[1] != 1,
              .reread = staged && layer->kernel != Pair{1, 1} &&
                        group_channels(*layer) * size_of(image.dtype) <= kRereadPixelBytes};
  params.windowed = 1;
  params.windows = window_params(*layer, image, fetch_width(engine, image.dtype));
}

void set_output(ProductParams& params, const Product& product, Engine engine) {
  View dst = product.dst;
  int64_t run_of_rows = product.size.rows;
  if (const Convolution* layer = product.convolution) {
    const auto [height, width] = layer->output_size();
    const ImageStrides strides = params.dst_strides = dst.image_strides();
    const bool dense_planes = strides.y == width * strides.x;
    params.plane = divider(height * width);
    params.plane_width = divider(width);
    params.dst_has_pixels = !dense_planes || strides.image != height * strides.y;
    params.dst_batch_stride = layer->groups == 1 ? 0 : narrow(product.size.columns * strides.channel);
    run_of_rows = dense_planes ? height * width : width;
    dst.strides = {params.dst_batch_stride, strides.x, strides.channel, strides.image, dense_planes ? 0 : strides.y};
  } else {
    params.dst_batch_stride = narrow(dst.strides[0]);
    params.dst_strides = {.channel = narrow(dst.strides[2]), .x = narrow(dst.strides[1])};
  }
  params.dst_along_rows = engine != Engine::strips && dst.is_aligned(1) && run_of_rows % 4 == 0;
  params.dst = dst.access(params.dst_along_rows != 0 || (dst.is_aligned(2) && product.size.columns % 4 == 0));
}

void set_epilogue(ProductParams& params, const Product& product) {
  const Epilogue& epilogue = product.epilogue;
  params.has_bias = epilogue.bias != nullptr;
  params.has_scales = epilogue.scales != nullptr;
  params.scale = product.a.scale * product.b.scale;
  params.alpha = epilogue.alpha;
  params.function = function_params(epilogue.function);
  if (epilogue.beta == 0) return;
  params.has_c = 1;
  params.beta = epilogue.beta;
  params.c = epilogue.c.access(epilogue.c.is_aligned(2) && product.size.columns % 4 == 0);
  params.c_batch_stride = narrow(epilogue.c.strides[0]);
  params.c_row_stride = narrow(epilogue.c.strides[1]);
}

void fix_output(KernelSpec& spec, const ProductParams& params) {
  spec.refine("dst_has_pixels", params.dst_has_pixels).fix("dst_along_rows", params.dst_along_rows);
  spec.fix("has_c", params.has_c).fix("has_scales", params.has_scales);
  if (params.alpha == 1) spec.refine("alpha", 1);
  fix_function(spec, params.function);
  fix_access(spec, "dst", params.dst);
  fix_access(spec, "c", params.c);
}

void fix_factor(KernelSpec& spec, const std::string& member, const Factor& factor) {
  spec.fix(member + ".along_lines", factor.along_lines).refine(member + ".lines_first", factor.lines_first);
  spec.refine(member + ".reread", factor.reread);
  if (factor.depth_stride == 1) spec.refine(member + ".depth_stride", 1);
  fix_access(spec, member + ".access", factor.access);
}

/// Planes that are not made of aligned quads are stored one element at a time, which a GPU does far faster if
/// neighbouring work-items hold neighbouring pixels. This is SPREAD in product.cl.
int64_t row_spread(const Target& target, const ProductParams& params) {
  return target.is_gpu() && params.windowed != 0 && params.dst_strides.x == 1 && params.dst.aligned == 0 ? 8 : 1;
}

/// Whether the kernel's work-items can lie in the runs of 8 x 4 that spread rows need.
bool can_spread_rows(const ProductChoice& choice) {
  if (choice.engine != Engine::tiles) return false;
  const TileSizes tile(choice.sizes);
  return tile.rows / tile.part_rows % 8 == 0 && tile.columns / tile.part_columns % 4 == 0;
}

/// Whether the tensor-core kernels can store `dst` in whole chunks; STORES_PANELS in tensor_output.cl.
bool takes_panels(const Product& product, const ProductParams& params) {
  const View& dst = product.dst;
  return is_float16(dst.dtype) && params.has_c == 0 && params.is_split == 0 &&
         dst.is_aligned(product.convolution == nullptr ? 2 : 1, 8) && product.size.columns % 8 == 0;
}

void set_tile_order(ProductParams& params, const ProductSize& size, const ProductKernel& kernel) {
  // On an H100, bands of 4 to 11 tiles are about equally fast, and taller ones slow some deep products by up to 40%.
  constexpr int64_t kBandTiles = 8;
  const int64_t down = ceil_div(size.rows, kernel.tile_rows);
  const int64_t across = ceil_div(size.columns, kernel.tile_columns);
  // Each band reads all of `b`, so the rows are shared out among as few as that height needs.
  const int64_t bands = std::max<int64_t>((down + kBandTiles / 2) / kBandTiles, 1);
  const int64_t band = ceil_div(down, bands);
  params.tiles = narrow(size.batch * params.slices.divisor * down * across);
  params.layer_tiles = divider(down * across);
  params.band_tiles = divider(band * across);
  params.band_rows = divider(band);
  params.last_band = narrow((down - 1) / band);
  params.last_band_rows = divider(down - params.last_band * band);
}

}  // namespace

bool runs_along_lines(const View& factor) {
  return factor.strides[kDepthAxis] != 1 && factor.strides[kLineAxis] == 1;
}

Windows window_params(const Convolution& layer, const View& src, int64_t channel_step) {
  return {.strides = src.image_strides(),
          .height = narrow(layer.shape[2]),
          .width = narrow(layer.shape[3]),
          .channels = narrow(group_channels(layer)),
          .tap_depth = divider(round_up(group_channels(layer), channel_step)),
          .tap_columns = divider(layer.kernel[1]),
          .tap_rows = narrow(layer.kernel[0]),
          .stride_y = narrow(layer.stride[0]),
          .stride_x = narrow(layer.stride[1]),
          .dilation_y = narrow(layer.dilation[0]),
          .dilation_x = narrow(layer.dilation[1]),
          .top = narrow(layer.pad[0]),
          .left = narrow(layer.pad[1]),
          .pointwise = layer.kernel == Pair{1, 1} && layer.pad == Sides{},
          .whole_quads = group_channels(layer) % 4 == 0};
}

void plan_product(Plan& plan, const ProductChoice& choice, Product product) {
  const ProductSize size = product.size;
  const bool is_integer = !is_float(product.dst.dtype);
  if (product.convolution != nullptr) product.a = by_groups(product.a, *product.convolution);
  if (uses_tensor_cores(choice.engine)) {
    stage_for_tensor_cores(plan, product);
    if (!is_integer)
      plan.declarations.add(is_fp8(product.a.dtype) ? Rounding::fp8_accumulator : Rounding::truncating_accumulator);
  }
  ProductKernel kernel = product_kernel(plan, choice, product);
  ProductParams params{.depth = narrow(size.depth), .batch = narrow(size.batch)};
  set_factors(params, product, choice.engine);
  set_output(params, product, choice.engine);
  set_epilogue(params, product);
  // Wide sums are those of `join`. The main kernel keeps its 32 bits, on slices too short to pass them.
  const Epilogue& epilogue = product.epilogue;
  const int64_t longest = epilogue.is_wide ? kLongest32BitSum / kernel.depth_step * kernel.depth_step : size.depth;
  params.slice_depth = narrow(round_up(std::min(ceil_div(size.depth, choice.slices), longest), kernel.depth_step));
  const int64_t slices = ceil_div(size.depth, params.slice_depth);
  params.slices = divider(slices);
  params.is_split = slices > 1 || epilogue.is_wide;
  set_tile_order(params, size, kernel);

  View partials;
  if (params.is_split != 0) {
    partials = plan.reserve(DType::f32, {size.batch * slices * size.rows * round_up(size.columns, 4)}, {0});
    params.partials_offset = narrow(partials.offset / 4);
  }
  const std::vector<Binding> buffers{product.a.buffer, product.b.buffer, epilogue.c.buffer, epilogue.bias,
                                     epilogue.scales,  partials.buffer,  product.dst.buffer};
  kernel.spec.define("INTEGER", is_integer).fix("windowed", params.windowed).fix("is_split", params.is_split);
  const int64_t spread = row_spread(plan.target(), params);
  kernel.spec.define("SPREAD", params.is_split == 0 && can_spread_rows(choice) ? spread : 1);
  if (uses_tensor_cores(choice.engine)) kernel.spec.define("STORES_PANELS", takes_panels(product, params));
  kernel.spec.refine("windows.pointwise", params.windows.pointwise);
  kernel.spec.refine("windows.whole_quads", params.windows.whole_quads);
  fix_factor(kernel.spec, "a", params.a);
  fix_factor(kernel.spec, "b", params.b);
  if (params.is_split == 0) fix_output(kernel.spec, params);
  plan.describe(kernel.name);
  plan.launch(kernel.spec, buffers, params, std::min<int64_t>(params.tiles, kernel.most_groups));
  if (params.is_split == 0) return;

  KernelSpec join{"product_join.cl", "product_join", std::min<int64_t>(plan.target().tuning["elementwise"][0], 64)};
  fix_output(join.define("INTEGER", is_integer).define("WIDE", epilogue.is_wide).define("SPREAD", spread), params);
  plan.describe(fmt::format("join[{}]", slices));
  plan.launch(join, buffers, params,
              ceil_div(size.batch * ceil_div(size.rows, 4 * spread) * spread * ceil_div(size.columns, 4), join.group));
}

}  // namespace layercheck::opencl
