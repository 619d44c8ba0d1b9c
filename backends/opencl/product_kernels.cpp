#include "backends/opencl/product_kernels.hpp"

#include "backends/opencl/low_bit_tile.hpp"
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
  // Left alone, NVIDIA's compiler takes a few registers too many for a second work-group to fit.
  if (target.device.hardware().device_class == DeviceClass::nvidia && tile.part_rows * tile.part_columns <= 64) {
    spec.define("LIMITS_REGISTERS", 1).options = "-cl-nv-maxrregcount=128";
  }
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

ProductKernel low_bit_kernel(const Target& target, const Shape& sizes, const Product& product) {
  const LowBitTile tile(sizes);
  const LowBitFormat& format = product.low_bit;
  KernelSpec spec{"product_low_bit.cl", "product_low_bit", tile.group()};
  spec.define("ROWS", tile.rows).define("STRIPS", tile.strips).define("ACROSS", tile.across).define("DEEP", tile.deep);
  spec.define("STAGES", tile.stages).define("MMA_TYPE", type_code(product.a.dtype));
  spec.define("CODES", format.codes).define("CODE_BITS", format.code_bits()).define("BLOCK", format.block);
  spec.define("OFFSETS", format.offsets).define("FACTOR_BITS", format.factor_bits);
  spec.define("FACTOR_WORDS", format.factor_words());
  spec.for_hopper = tile.stages * tile.stage_bytes(format) > target.device.hardware().local_bytes;
  return {spec, fmt::format("nvidia_low_bit[{}]", to_string(sizes)), tile.rows, tile.columns(),
          tile.deep * kLowBitUnit};
}

}  // namespace

ProductKernel product_kernel(const Target& target, const ProductChoice& choice, const Product& product) {
  switch (choice.engine) {
    case Engine::rows:
      return few_rows_kernel(choice.sizes, product);
    case Engine::warps:
      return warps_kernel(choice.sizes, product.a.dtype);
    case Engine::warpgroups:
      return warpgroups_kernel(target, choice.sizes, product);
    case Engine::low_bit:
      return low_bit_kernel(target, choice.sizes, product);
    default:
      return tiles_kernel(target, choice.sizes, product);
  }
}

}  // namespace layercheck::opencl
