// gemm and fully_connected.

#include "backends/opencl/planners.hpp"
#include "backends/opencl/strip_tile.hpp"
#include "backends/opencl/weights.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"

namespace layercheck::opencl {
namespace {

/// With three strides, of which the first is the batch's.
View as_batched(View matrix, bool swap_sides = false) {
  matrix.strides.insert(matrix.strides.begin(), 3 - matrix.strides.size(), 0);
  if (swap_sides) std::swap(matrix.strides[1], matrix.strides[2]);
  return matrix;
}

/// [rows, columns], if one stride steps through all the leading axes and one through the others.
std::optional<View> as_matrix(const Shape& shape, View view, std::size_t row_axes) {
  Shape strides{0, 1};
  for (const auto& [first, end, stride] :
       {std::tuple{std::size_t{0}, row_axes, &strides[0]}, {row_axes, shape.size(), &strides[1]}}) {
    int64_t passed = 1;
    for (std::size_t axis = end; axis-- > first; passed *= shape[axis]) {
      if (shape[axis] > 1 && passed == 1) *stride = view.strides[axis];
      if (shape[axis] > 1 && view.strides[axis] != *stride * passed) return std::nullopt;
    }
  }
  view.strides = strides;
  return as_batched(view);
}

/// The input as one row of features for each row of the output. With `channels_last`, they are in the order of NHWC.
View feature_rows(Plan& plan, const Problem& problem, bool channels_last) {
  const std::size_t row_axes = problem.as<FullyConnected>().row_axes();
  const Shape order = channels_last ? problem.input().memory_order() : problem.input().logical().memory_order();
  const View given = input_view(problem);
  View src = given;
  Shape shape;
  for (std::size_t i = 0; i < order.size(); ++i) {
    shape.push_back(problem.input().shape[order[i]]);
    src.strides[i] = given.strides[order[i]];
  }
  const std::optional<View> matrix = as_matrix(shape, src, row_axes);
  if (matrix && matrix->strides[2] == 1) return *matrix;
  return *as_matrix(shape, stage(plan, shape, src, problem.input().logical().memory_order()), row_axes);
}

ProductSize fully_connected_size(const Problem& problem) {
  const auto& layer = problem.as<FullyConnected>();
  return {1, layer.rows(), layer.out_features, layer.in_features()};
}

Product gemm_product(const Problem& problem) {
  const auto& layer = problem.as<Gemm>();
  Product product{
      .size = {layer.batch, layer.m, layer.n, layer.k},
      .a = as_batched(input_view(problem, 0), layer.transpose_a),
      .b = as_batched(input_view(problem, 1), !layer.transpose_b),
      .dst = as_batched(output_view(problem)),
      .epilogue = {
          .is_wide = !is_float(problem.dtype) && layer.k > kLongest32BitSum, .alpha = layer.alpha, .beta = layer.beta}};
  if (layer.beta != 0) product.epilogue.c = as_batched(input_view(problem, 2));
  return product;
}

Planner prepare_gemm(Target& target, const Problem& problem, const Constants& /*constants*/) {
  const Product first = gemm_product(problem);
  const ProductChoice choice = choose_product(target, factor_type(problem), first.size, first.b.strides[2] == 1, false);
  return [choice](Plan& plan, const Problem& sized) { plan_product(plan, choice, gemm_product(sized)); };
}

Planner prepare_fully_connected(Target& target, const Problem& problem, const Constants& constants) {
  const ProductSize size = fully_connected_size(problem);
  const TensorDesc& src = problem.input();
  const bool in_strips = suits_strips(target, problem, size);
  const bool channels_last = src.layout == Layout::nhwc && !in_strips && !is_block_scaled(problem.input(1).dtype);
  ProductChoice choice =
      in_strips ? ProductChoice{Engine::strips} : choose_product(target, factor_type(problem), size, true);
  PackedWeights packed = pack_for_product(target, problem, constants, choice.engine,
                                          {.taps = channels_last ? src.shape[2] * src.shape[3] : 1});
  if (in_strips) choice = choose_strips(target, size, packed.strip_format);
  packed.epilogue.function = problem.as<FullyConnected>().activation;
  return [choice, packed, channels_last](Plan& plan, const Problem& sized) {
    const TensorDesc& desc = sized.output();
    View dst = output_view(sized);
    const bool is_matrix = as_matrix(desc.shape, dst, desc.rank() - 1).has_value();
    if (!is_matrix) {
      const View dense = plan.reserve(desc.dtype, desc.shape, desc.logical().memory_order());
      dst = {dense.buffer, dense.dtype, dense.offset, dense.strides, dst.zero_point, dst.scale};
    }
    plan_product(plan, choice,
                 {.size = fully_connected_size(sized),
                  .a = feature_rows(plan, sized, channels_last),
                  .b = packed.b,
                  .dst = *as_matrix(desc.shape, dst, desc.rank() - 1),
                  .epilogue = packed.epilogue,
                  .b_is_packed = true,
                  .strip_format = packed.strip_format});
    if (!is_matrix) plan_elements(plan, desc.shape, dst, output_view(sized));
  };
}

const bool kHasGemm = Planners::add<Gemm>({prepare_gemm, Mixing::any_formats});
const bool kHasFullyConnected = Planners::add<FullyConnected>({prepare_fully_connected, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
