#include "backends/opencl/product_kernels.hpp"

#include "backends/opencl/strip_tile.hpp"
#include "backends/opencl/wgmma.hpp"

namespace layercheck::opencl {
namespace {

ProductKernel few_rows_kernel(const Shape& sizes, const Product& product) {
  KernelSpec spec{"product_rows.cl", "product_rows", sizes[0]};
  spec.define("ROWS", product.size.rows == 1 ? 1 : 4).define("QUADS", sizes[1]);
  spec.define("LANES", spec.group).define("LANE_STEP", 1);
  return {spec, "few_rows", 4, 4, 4};
}

ProductKernel tiles_kernel(const Target& target, const Shape& sizes, const Product& product) {
  TileSizes tile(sizes);
  const bool dots = target.device.hardware().extensions.integer_dots && tile.group() > 1 &&
                    is_asymmetric8(product.a.dtype) && is_asymmetric8(product.b.dtype) && !is_float(product.dst.dtype);
  if (dots) tile.depth *= 2;
  KernelSpec spec{"product_tiles.cl", "product_tiles", tile.group()};
  spec.define("DOTS", dots);
  spec.define("ROWS", tile.rows).define("COLUMNS", tile.columns);
  spec.define("DEPTH", tile.depth).define("ITEM_ROWS", tile.part_rows).define("ITEM_COLUMNS", tile.part_columns);
  if (target.device.hardware().device_class == DeviceClass::nvidia && tile.part_rows * tile.part_columns <= 64)
    spec.limit_registers(128);
  return {spec, fmt::format("{}[{}]", dots ? "dots" : "tiles", to_string(sizes)), tile.rows, tile.columns, tile.depth};
}

ProductKernel warps_kernel(const Shape& sizes, DType dtype) {
  const TileSizes tile(sizes);
  KernelSpec spec{"product_mma.cl", "product_mma", tile.group()};
  spec.define("ROWS", tile.rows).define("COLUMNS", tile.columns).define("DEPTH_BYTES", tile.depth);
  spec.define("WARP_ROWS", tile.part_rows).define("WARP_COLUMNS", tile.part_columns);
  spec.define("STAGES", tile.stages).define("MMA_TYPE", type_code(dtype));
  return {spec, fmt::format("nvidia_mma[{}]", to_string(sizes)), tile.rows, tile.columns, tile.depth / size_of(dtype)};
}

ProductKernel warpgroups_kernel(const Target& target, const Shape& sizes, const Product& product) {
  const WarpgroupTile tile(sizes);
  const DType dtype = product.a.dtype;
  KernelSpec spec{"product_wgmma.cl", "product_wgmma", kWgmmaGroup};
  spec.define("ROWS", tile.rows).define("COLUMNS", tile.columns).define("STAGES", tile.stages);
  spec.define("ALTERNATES", tile.alternates).define("PACKED", product.b_is_packed).define("MMA_TYPE", type_code(dtype));
  define_wgmma(spec, "MULTIPLY",
               {dtype, tile.columns, product.convolution == nullptr && runs_along_lines(product.a),
                runs_along_lines(product.b)});
  return {spec,
          fmt::format("nvidia_wgmma[{}x{}x{}{}]", tile.rows, tile.columns, tile.stages, tile.alternates ? "x2" : ""),
          tile.rows,
          tile.columns,
          WarpgroupTile::kDepthBytes / size_of(dtype),
          target.device.hardware().compute_units};
}

ProductKernel strips_kernel(const Plan& plan, const Shape& sizes, const Product& product) {
  const StripTile tile(sizes);
  const StripFormat& format = product.strip_format;
  KernelSpec spec{"product_strips.cl", "product_strips", tile.group()};
  spec.define("ROWS", tile.rows).define("STRIPS", tile.strips).define("ACROSS", tile.across).define("DEEP", tile.deep);
  spec.define("MMA_TYPE", type_code(product.a.dtype)).define("UNIT", format.unit).define("SPAN", format.span());
  spec.define("AHEAD", tile.reads_ahead).limit_registers(tile.registers(format));
  spec.define("WHOLE_UNITS", plan.is_large() && product.size.depth % format.unit == 0);
  spec.define("CODES", format.codes).define("CODE_BITS", format.code_bits()).define("BLOCK", format.block);
  spec.define("OFFSETS", format.offsets).define("FACTOR_BITS", format.factor_bits);
  spec.define("FACTOR_WORDS", format.factor_words());
  spec.for_hopper = tile.local_bytes() > plan.target().device.hardware().local_bytes;
  return {spec, fmt::format("nvidia_strips[{}]", to_string(sizes)), tile.rows, tile.columns(), format.unit};
}

}  // namespace

ProductKernel product_kernel(const Plan& plan, const ProductChoice& choice, const Product& product) {
  const Target& target = plan.target();
  switch (choice.engine) {
    case Engine::rows:
      return few_rows_kernel(choice.sizes, product);
    case Engine::warps:
      return warps_kernel(choice.sizes, product.a.dtype);
    case Engine::warpgroups:
      return warpgroups_kernel(target, choice.sizes, product);
    case Engine::strips:
      return strips_kernel(plan, choice.sizes, product);
    default:
      return tiles_kernel(target, choice.sizes, product);
  }
}

}  // namespace layercheck::opencl
