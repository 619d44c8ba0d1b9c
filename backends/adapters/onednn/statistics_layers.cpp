// The layers that sum or compare many elements of one tensor.

#include <algorithm>
#include <map>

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
  // Pads that count would be raw zeros.
  const bool commutes = !counts_pad || input.zero_point == 0;
  on_real_values(problem, pipeline, commutes, [&](const dnnl::memory& src, const dnnl::memory& dst) {
    Call call;
    pipeline.add(
        dnnl::pooling_forward::primitive_desc(cpu_engine(), kInference, is_max ? pooling_max : average, src.get_desc(),
                                              dst.get_desc(), pair(problem, "stride"), pair(problem, "kernel"),
                                              dilation_gaps(problem), pair(problem, "pad"), end_pad, call.attributes),
        call.between(src, dst));
  });
}

void add_group_norm(const lc_problem& problem, Pipeline& pipeline) {
  const dnnl::memory src = pipeline.tensor(problem, *problem.inputs[0]);
  const dnnl::memory dst = pipeline.tensor(problem, *problem.output);
  Call call;
  call.attributes.set_post_ops(activation_post_ops(problem));
  const dnnl::normalization_flags flags = add_affine_part(problem, pipeline, call);
  pipeline.add(dnnl::group_normalization_forward::primitive_desc(cpu_engine(), kInference, src.get_desc(),
                                                                 dst.get_desc(), integer(problem, "groups"),
                                                                 real(problem, "epsilon"), flags, call.attributes),
               call.between(src, dst));
}

void add_reduce(const lc_problem& problem, Pipeline& pipeline) {
  using enum dnnl::algorithm;
  static const std::map<std::string_view, dnnl::algorithm> operations{
      {"sum", reduction_sum}, {"mean", reduction_mean}, {"max", reduction_max}, {"min", reduction_min}};
  const std::string_view op = word(problem, "op");
  need(operations.contains(op), "oneDNN lacks this operation");
  need(!has_empty_operand(problem), "oneDNN defines no empty sum");
  Extents kept = shape_of(*problem.inputs[0]);
  for (const int64_t axis : integers(problem, "axes")) kept[axis] = 1;
  need(kept != shape_of(*problem.inputs[0]), "oneDNN refuses a reduction that reduces nothing");
  on_real_values(problem, pipeline, op != "sum", [&](const dnnl::memory& src, const dnnl::memory& output) {
    reshaped_output(pipeline, output, kept, [&](const dnnl::memory& dst) {
      Call call;
      pipeline.add(dnnl::reduction::primitive_desc(cpu_engine(), operations.at(op), src.get_desc(), dst.get_desc(), 0,
                                                   0, call.attributes),
                   call.between(src, dst));
    });
  });
}

}  // namespace layercheck::adapter
