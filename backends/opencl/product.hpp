#pragma once

// The batched matrix product behind gemm, fully_connected and convolution.

#include <optional>

#include "backends/opencl/plan.hpp"
#include "backends/opencl/strip_packing.hpp"
#include "layers/convolution.hpp"

namespace layercheck::opencl {

constexpr int64_t kLongest32BitSum = INT32_MAX / (255 * 255);

struct ProductSize {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

/// All from `warps` on use NVIDIA's tensor cores.
enum class Engine : uint8_t { tiles, rows, warps, warpgroups, strips };

inline bool uses_tensor_cores(Engine engine) {
  return engine >= Engine::warps;
}

struct ProductChoice {
  Engine engine = Engine::tiles;
  Shape sizes;         ///< The tuning's for `rows`; otherwise those of TileSizes, WarpgroupTile or StripTile.
  int64_t slices = 1;  ///< Of the depth.
  double cost = 0;     ///< Roughly the time, counted in f32 multiply-adds of one compute unit.
};

/// The type in which a problem's first two inputs are multiplied, as far as the choice of engine goes.
DType factor_type(const Problem& problem);
/// The engine for a type, unless there are few rows.
Engine tiled_engine(const Target& target, DType dtype);
/// The elements that one fetch of the engine takes.
int64_t fetch_width(Engine engine, DType dtype);
/// `b_along_depth` says that `b` is, or can be packed, contiguous along the depth.
ProductChoice choose_product(const Target& target, DType dtype, const ProductSize& size, bool b_along_depth,
                             bool b_is_packed = true);
/// The time of one more launch that moves so many bytes, in the unit of ProductChoice::cost.
double traffic_cost(const Target& target, double bytes);

/// What turns sums into outputs: function((sum + bias) * scale * alpha + beta * c). A float bias comes after the scale.
struct Epilogue {
  Memory bias;           ///< Of the sums' type, in whole quads for each batch entry; may be null.
  Memory scales;         ///< Likewise, in f32; null if the factors' own two scales serve.
  bool is_wide = false;  ///< An 8-bit sum with its bias could pass 32 bits, so it gets 64.
  ActivationFunction function;
  float alpha = 1;
  float beta = 0;
  View c;  ///< Like `dst`, if beta is not zero.
};

/// Strides are by (batch, row, depth) for `a`, (batch, column, depth) for `b` and (batch, row, column) for `dst`.
/// With a convolution, `a` and `dst` are its images, the batch is its groups and the rows are its output pixels.
struct Product {
  ProductSize size;
  View a;
  View b;
  View dst;
  Epilogue epilogue;
  const Convolution* convolution = nullptr;
  bool b_is_packed = false;    ///< It is padded to whole fetches.
  StripFormat strip_format{};  ///< Of `b`, for that engine.
};

/// Whether a factor's neighbours in memory are neighbouring lines, and not places along the depth.
bool runs_along_lines(const View& factor);

void plan_product(Plan& plan, const ProductChoice& choice, Product product);

/// The input channels of one group.
inline int64_t group_channels(const Convolution& layer) {
  return layer.shape[1] / layer.groups;
}

/// `channel_step` is how many channels one fetch takes.
Windows window_params(const Convolution& layer, const View& src, int64_t channel_step);

}  // namespace layercheck::opencl
