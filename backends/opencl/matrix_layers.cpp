// gemm and fully_connected.

#include "backends/opencl/planners.hpp"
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

/// The input as one row of features for each batch entry, in the order of its memory.
View feature_rows(Plan& plan, const Problem& problem) {
  const TensorDesc& desc = problem.input();
  View src = input_view(problem);
  if (desc.rank() > 2 && desc.is_padded()) src = stage(plan, desc.shape, src, desc.memory_order());
  if (desc.rank() > 2) src.strides = {src.strides[0], 1};
  return as_batched(src);
}

ProductSize fully_connected_size(const Problem& problem) {
  const auto& layer = problem.as<FullyConnected>();
  return {1, layer.rows(), layer.out_features, layer.in_features()};
}

Product gemm_product(const Problem& problem) {
  const auto& layer = problem.as<Gemm>();
  Product product{.size = {layer.batch, layer.m, layer.n, layer.k},
                  .a = as_batched(input_view(problem, 0), layer.transpose_a),
                  .b = as_batched(input_view(problem, 1), !layer.transpose_b),
                  .dst = as_batched(output_view(problem)),
                  .epilogue = {.alpha = layer.alpha, .beta = layer.beta}};
  if (layer.beta != 0) product.epilogue.c = as_batched(input_view(problem, 2));
  return product;
}

Planner prepare_gemm(Target& target, const Problem& problem, const Constants& /*constants*/) {
  const Product first = gemm_product(problem);
  const ProductChoice choice = choose_product(target, factor_type(problem), first.size, first.b.strides[2] == 1);
  return [choice](Plan& plan, const Problem& sized) { plan_product(plan, choice, gemm_product(sized)); };
}

Planner prepare_fully_connected(Target& target, const Problem& problem, const Constants& constants) {
  const ProductChoice choice = choose_product(target, factor_type(problem), fully_connected_size(problem), true);
  const TensorDesc& src = problem.input();
  const bool channels_last = src.rank() == 4 && src.layout == Layout::nhwc;
  PackedWeights packed = pack_for_product(target, problem, constants, choice.engine,
                                          {.taps = channels_last ? src.shape[2] * src.shape[3] : 1});
  packed.epilogue.function = problem.as<FullyConnected>().activation;
  return [choice, packed](Plan& plan, const Problem& sized) {
    plan_product(plan, choice,
                 {.size = fully_connected_size(sized),
                  .a = feature_rows(plan, sized),
                  .b = packed.b,
                  .dst = as_batched(output_view(sized)),
                  .epilogue = packed.epilogue,
                  .b_is_packed = true});
  };
}

const bool kHasGemm = Planners::add<Gemm>({prepare_gemm, Mixing::any_formats});
const bool kHasFullyConnected = Planners::add<FullyConnected>({prepare_fully_connected, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
