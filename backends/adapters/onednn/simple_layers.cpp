// The layers that copy, or that compute each element from a few others.

#include <algorithm>
#include <map>

#include "backends/adapters/onednn/layers.hpp"

namespace layercheck::adapter {
namespace {

Call requantizing(const lc_tensor& from, const lc_tensor& to) {
  return same_quantization(from, to) ? Call() : Call().quantize(DNNL_ARG_FROM, from).quantize(DNNL_ARG_TO, to);
}

/// oneDNN's concat takes no zero points.
void add_requantizing_concatenate(const lc_problem& problem, Pipeline& pipeline, int axis) {
  const lc_tensor& output = *problem.output;
  int64_t byte_offset = 0;
  for (int64_t i = 0; i < problem.input_count; ++i) {
    const lc_tensor& input = *problem.inputs[i];
    const Desc part(shape_of(input), data_type(output), strides_of(output));
    pipeline.reorder(pipeline.tensor(problem, input), pipeline.tensor(problem, output, part, byte_offset),
                     requantizing(input, output));
    byte_offset += input.dl.shape[axis] * output.dl.strides[axis] * element_bytes(output);
  }
}

}  // namespace

std::vector<Eltwise> eltwise_steps(const lc_problem& problem) {
  using enum dnnl::algorithm;
  const float a = real(problem, "activation_a");
  const float b = real(problem, "activation_b");
  std::vector<Eltwise> tanh_steps{{eltwise_tanh}};
  if (b != 1) tanh_steps.insert(tanh_steps.begin(), {eltwise_linear, b});
  if (a != 1) tanh_steps.push_back({eltwise_linear, a});
  const std::map<std::string_view, std::vector<Eltwise>> functions{
      {"identity", {}},
      {"relu", {{eltwise_relu}}},
      {"clip", {{eltwise_clip, a, b}}},
      {"leaky_relu", {{eltwise_relu, a}}},
      {"elu", {{eltwise_elu, a}}},
      {"sigmoid", {{eltwise_logistic}}},
      {"tanh", tanh_steps},
      {"softplus", {{eltwise_soft_relu, 1}}},
      {"swish", {{eltwise_swish, a}}},
      {"hard_swish", {{eltwise_hardswish, 1.0F / 6, 0.5F}}},
      {"gelu", {{eltwise_gelu_erf}}},
      {"abs", {{eltwise_abs}}},
      {"square", {{eltwise_square}}},
      {"sqrt", {{eltwise_sqrt}}},
      {"linear", {{eltwise_linear, a, b}}},
      {"gelu_tanh", {{eltwise_gelu_tanh}}},
      {"hard_sigmoid", {{eltwise_hardsigmoid, a, b}}},
      {"exp", {{eltwise_exp}}},
      {"log", {{eltwise_log}}},
      {"rsqrt", {{eltwise_sqrt}, {eltwise_pow, 1, -1}}},
  };
  need(functions.contains(word(problem, "activation")), "oneDNN lacks this activation");
  return functions.at(word(problem, "activation"));
}

dnnl::post_ops activation_post_ops(const lc_problem& problem) {
  dnnl::post_ops post_ops;
  for (const Eltwise& step : eltwise_steps(problem)) post_ops.append_eltwise(step.algorithm, step.alpha, step.beta);
  return post_ops;
}

void add_binary(Pipeline& pipeline, dnnl::algorithm algorithm, const dnnl::memory& a, const dnnl::memory& b,
                const dnnl::memory& dst, const dnnl::post_ops& post_ops) {
  Call call;
  call.attributes.set_post_ops(post_ops);
  call.arguments[DNNL_ARG_SRC_1] = b;
  pipeline.add(dnnl::binary::primitive_desc(cpu_engine(), algorithm, a.get_desc(), b.get_desc(), dst.get_desc(),
                                            call.attributes),
               call.between(a, dst));
}

void add_activation(const lc_problem& problem, Pipeline& pipeline) {
  const std::vector<Eltwise> steps = eltwise_steps(problem);
  need(steps.size() <= 1, "oneDNN has this activation only as a chain of post-ops");
  const Eltwise step = steps.empty() ? Eltwise{dnnl::algorithm::eltwise_linear, 1} : steps.front();
  on_real_values(problem, pipeline, /*commutes=*/false, [&](const dnnl::memory& src, const dnnl::memory& dst) {
    Call call;
    pipeline.add(dnnl::eltwise_forward::primitive_desc(cpu_engine(), kInference, step.algorithm, src.get_desc(),
                                                       dst.get_desc(), step.alpha, step.beta, call.attributes),
                 call.between(src, dst));
  });
}

void add_softmax(const lc_problem& problem, Pipeline& pipeline) {
  need(real(problem, "beta") == 1, "oneDNN's softmax has no beta");
  if (integer(problem, "log") != 0) pipeline.roundings = "approximate_functions";
  const auto algorithm =
      integer(problem, "log") != 0 ? dnnl::algorithm::softmax_log : dnnl::algorithm::softmax_accurate;
  on_real_values(problem, pipeline, /*commutes=*/false, [&](const dnnl::memory& src, const dnnl::memory& dst) {
    Call call;
    pipeline.add(
        dnnl::softmax_forward::primitive_desc(cpu_engine(), kInference, algorithm, src.get_desc(), dst.get_desc(),
                                              static_cast<int>(integer(problem, "axis")), call.attributes),
        call.between(src, dst));
  });
}

void add_elementwise(const lc_problem& problem, Pipeline& pipeline) {
  using enum dnnl::algorithm;
  static const std::map<std::string_view, dnnl::algorithm> operations{{"add", binary_add}, {"sub", binary_sub},
                                                                      {"mul", binary_mul}, {"div", binary_div},
                                                                      {"min", binary_min}, {"max", binary_max}};
  need(operations.contains(word(problem, "op")), "oneDNN lacks this operation");
  const auto of_full_rank = [&](const lc_tensor& input) {
    Extents shape = shape_of(input);
    shape.insert(shape.begin(), problem.output->dl.ndim - input.dl.ndim, 1);
    return reshaped_input(pipeline, real_input(problem, pipeline, input), shape);
  };
  const dnnl::memory a = of_full_rank(*problem.inputs[0]);
  const dnnl::memory b = of_full_rank(*problem.inputs[1]);
  real_output(problem, pipeline, [&](const dnnl::memory& dst) {
    add_binary(pipeline, operations.at(word(problem, "op")), a, b, dst, activation_post_ops(problem));
  });
}

void add_resize(const lc_problem& problem, Pipeline& pipeline) {
  need(word(problem, "coordinates") == "half_pixel", "oneDNN resamples only with half_pixel coordinates");
  const auto algorithm =
      word(problem, "mode") == "nearest" ? dnnl::algorithm::resampling_nearest : dnnl::algorithm::resampling_linear;
  on_real_values(problem, pipeline, /*commutes=*/true, [&](const dnnl::memory& src, const dnnl::memory& dst) {
    Call call;
    pipeline.add(dnnl::resampling_forward::primitive_desc(cpu_engine(), kInference, algorithm, src.get_desc(),
                                                          dst.get_desc(), call.attributes),
                 call.between(src, dst));
  });
}

void add_convert(const lc_problem& problem, Pipeline& pipeline) {
  pipeline.reorder(pipeline.tensor(problem, *problem.inputs[0]), pipeline.tensor(problem, *problem.output),
                   requantizing(*problem.inputs[0], *problem.output));
}

void add_slice(const lc_problem& problem, Pipeline& pipeline) {
  const lc_tensor& input = *problem.inputs[0];
  need(!has_empty_operand(problem), "an empty slice starts nowhere");
  Extents strides = strides_of(input);
  int64_t start = 0;
  for (int axis = 0; axis < input.dl.ndim; ++axis) {
    const auto [first, step] = slice_along(problem, axis);
    need(step > 0, "oneDNN has no negative strides");
    start += first * strides[axis];
    strides[axis] *= step;
  }
  const Desc part(shape_of(*problem.output), data_type(input), strides);
  pipeline.reorder(pipeline.tensor(problem, input, part, start * element_bytes(input)),
                   pipeline.tensor(problem, *problem.output), requantizing(input, *problem.output));
}

void add_concatenate(const lc_problem& problem, Pipeline& pipeline) {
  const auto axis = static_cast<int>(integer(problem, "axis"));
  const auto is_copied = [&](const lc_tensor* input) { return same_quantization(*input, *problem.output); };
  if (!std::all_of(problem.inputs, problem.inputs + problem.input_count, is_copied)) {
    return add_requantizing_concatenate(problem, pipeline, axis);
  }
  need(problem.input_count <= DNNL_ARG_MULTIPLE_DST - DNNL_ARG_MULTIPLE_SRC, "oneDNN can name only 1,024 inputs");
  Call call;
  std::vector<Desc> sources;
  for (int i = 0; i < problem.input_count; ++i) {
    sources.push_back(describe(*problem.inputs[i]));
    call.arguments[DNNL_ARG_MULTIPLE_SRC + i] = pipeline.tensor(problem, *problem.inputs[i]);
  }
  call.arguments[DNNL_ARG_DST] = pipeline.tensor(problem, *problem.output);
  pipeline.add(dnnl::concat::primitive_desc(cpu_engine(), describe(*problem.output), axis, sources, call.attributes),
               call);
}

void add_permute(const lc_problem& problem, Pipeline& pipeline) {
  const lc_tensor& input = *problem.inputs[0];
  Extents strides;
  for (int axis = 0; axis < input.dl.ndim; ++axis) strides.push_back(input.dl.strides[integer(problem, "order", axis)]);
  pipeline.reorder(pipeline.tensor(problem, input, {shape_of(*problem.output), data_type(input), strides}),
                   pipeline.tensor(problem, *problem.output), requantizing(input, *problem.output));
}

}  // namespace layercheck::adapter
