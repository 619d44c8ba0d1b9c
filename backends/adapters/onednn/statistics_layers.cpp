// The layers that sum or compare many elements of one tensor.

#include <algorithm>

#include "backends/adapters/onednn/layers.hpp"

namespace layercheck::adapter {
namespace {

/// Passes `scale` and `bias`, and gives the flags that announce them.
dnnl::normalization_flags add_affine_part(const lc_problem& problem, Pipeline& pipeline, Call& call) {
  const lc_tensor& scale = *lc_input(&problem, "scale");
  const Extents flat{element_count(scale)};
  call.arguments[DNNL_ARG_SCALE] = real_constant(problem, pipeline, scale, flat);
  const lc_tensor* bias = lc_input(&problem, "bias");
  if (bias == nullptr) return dnnl::normalization_flags::use_scale;
  call.arguments[DNNL_ARG_SHIFT] = real_constant(problem, pipeline, *bias, flat);
  return dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift;
}

/// `src`, or its sum with `residual`.
dnnl::memory normalized_values(const lc_problem& problem, Pipeline& pipeline) {
  dnnl::memory src = pipeline.tensor(problem, *problem.inputs[0]);
  const lc_tensor* residual = lc_input(&problem, "residual");
  if (residual == nullptr) return src;
  dnnl::memory sum = pipeline.tensor(problem, *lc_output(&problem, "sum"));
  add_binary(pipeline, dnnl::algorithm::binary_add, src, pipeline.tensor(problem, *residual), sum);
  return sum;
}

}  // namespace

void add_row_norm(const lc_problem& problem, Pipeline& pipeline) {
  const int64_t length = element_count(*lc_input(&problem, "scale"));
  need(length > 0, "oneDNN defines no empty sum");
  const Extents rows{element_count(*problem.output) / length, length};
  const dnnl::memory src = reshaped_input(pipeline, normalized_values(problem, pipeline), rows);
  Call call;
  dnnl::normalization_flags flags = add_affine_part(problem, pipeline, call);
  if (std::string_view(problem.layer) == "rms_norm") flags |= dnnl::normalization_flags::rms_norm;
  reshaped_output(pipeline, pipeline.tensor(problem, *problem.output), rows, [&](const dnnl::memory& dst) {
    pipeline.add(
        dnnl::layer_normalization_forward::primitive_desc(cpu_engine(), kInference, src.get_desc(), dst.get_desc(),
                                                          real(problem, "epsilon"), flags, call.attributes),
        call.between(src, dst));
  });
}

void add_pooling(const lc_problem& problem, Pipeline& pipeline) {
  using enum dnnl::algorithm;
  const lc_tensor& input = *problem.inputs[0];
  const bool is_max = word(problem, "op") == "max";
  const bool counts_pad = !is_max && integer(problem, "count_pad") != 0;
  Extents end_pad = pair(problem, "pad", 2);
  for (int side = 0; side < 2 && integer(problem, "ceil_mode") != 0; ++side) {
    const int64_t last_tap = (problem.output->dl.shape[2 + side] - 1) * integer(problem, "stride", side) +
                             (integer(problem, "kernel", side) - 1) * integer(problem, "dilation", side);
    const int64_t overhang = last_tap + 1 - integer(problem, "pad", side) - input.dl.shape[2 + side];
    need(!counts_pad || overhang <= end_pad[side], "oneDNN would count what ceil_mode lets overhang the pads");
    end_pad[side] = std::max<int64_t>(overhang, 0);
  }
  const auto average = counts_pad ? pooling_avg_include_padding : pooling_avg_exclude_padding;
  const auto pool = [&](const dnnl::memory& src, const dnnl::memory& dst) {
    Call call;
    pipeline.add(
        dnnl::pooling_forward::primitive_desc(cpu_engine(), kInference, is_max ? pooling_max : average, src.get_desc(),
                                              dst.get_desc(), pair(problem, "stride"), pair(problem, "kernel"),
                                              dilation_gaps(problem), pair(problem, "pad"), end_pad, call.attributes),
        call.between(src, dst));
  };
  // Stored integers pool as their values do, unless pads count: those would be raw zeros.
  if (same_quantization(input, *problem.output) && (!counts_pad || input.zero_point == 0))
    return pool(pipeline.tensor(problem, input), pipeline.tensor(problem, *problem.output));
  const dnnl::memory src = real_input(problem, pipeline, input);
  real_output(problem, pipeline, [&](const dnnl::memory& dst) { pool(src, dst); });
}

}  // namespace layercheck::adapter
