#pragma once

#include "backends/adapters/onednn/operands.hpp"

namespace layercheck::adapter {

constexpr dnnl::prop_kind kInference = dnnl::prop_kind::forward_inference;

struct Eltwise {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

/// The problem's activation as oneDNN's functions, in the order they apply; none for the identity.
std::vector<Eltwise> eltwise_steps(const lc_problem& problem);
dnnl::post_ops activation_post_ops(const lc_problem& problem);

inline Extents pair(const lc_problem& problem, const char* field, int first = 0) {
  return {integer(problem, field, first), integer(problem, field, first + 1)};
}
/// oneDNN counts the pixels between two taps.
inline Extents dilation_gaps(const lc_problem& problem) {
  return {integer(problem, "dilation", 0) - 1, integer(problem, "dilation", 1) - 1};
}

void add_binary(Pipeline& pipeline, dnnl::algorithm algorithm, const dnnl::memory& a, const dnnl::memory& b,
                const dnnl::memory& dst, const dnnl::post_ops& post_ops = {});

// Each adds one layer's primitives to an empty pipeline.
void add_activation(const lc_problem& problem, Pipeline& pipeline);
void add_softmax(const lc_problem& problem, Pipeline& pipeline);
void add_concatenate(const lc_problem& problem, Pipeline& pipeline);
void add_permute(const lc_problem& problem, Pipeline& pipeline);
void add_elementwise(const lc_problem& problem, Pipeline& pipeline);
void add_resize(const lc_problem& problem, Pipeline& pipeline);
void add_convert(const lc_problem& problem, Pipeline& pipeline);
void add_slice(const lc_problem& problem, Pipeline& pipeline);
void add_row_norm(const lc_problem& problem, Pipeline& pipeline);
void add_pooling(const lc_problem& problem, Pipeline& pipeline);
void add_group_norm(const lc_problem& problem, Pipeline& pipeline);
void add_reduce(const lc_problem& problem, Pipeline& pipeline);
void add_gemm(const lc_problem& problem, Pipeline& pipeline);
void add_fully_connected(const lc_problem& problem, Pipeline& pipeline);
void add_convolution(const lc_problem& problem, Pipeline& pipeline);
void add_transposed_convolution(const lc_problem& problem, Pipeline& pipeline);

}  // namespace layercheck::adapter
