// gemm, fully_connected and convolution.

#include "backends/adapters/onednn/layers.hpp"

namespace layercheck::adapter {
namespace {

using Tag = dnnl::memory::format_tag;

Desc matrix_desc(const lc_tensor& tensor, bool transposed) {
  Extents shape = shape_of(tensor);
  Extents strides = strides_of(tensor);
  if (transposed) {
    std::iter_swap(shape.end() - 1, shape.end() - 2);
    std::iter_swap(strides.end() - 1, strides.end() - 2);
  }
  return {shape, data_type(tensor), strides};
}

/// What the layers with weights share: quantization, packed constants and the fused activation.
class WeightedSum {
 public:
  /// `channel_mask` marks the output channels among the axes that the primitive's weights have.
  WeightedSum(const lc_problem& problem, Pipeline& pipeline, int channel_mask)
      : problem_(problem), pipeline_(pipeline), weights_(*lc_input(&problem, "weights")) {
    need(element_count(weights_) > 0, "oneDNN defines no empty sum");
    call.attributes.set_post_ops(activation_post_ops(problem));
    lc_tensor signed_weights = weights_;
    signed_weights.zero_point = weight_zero_point();
    call.quantize(DNNL_ARG_SRC, *problem.inputs[0])
        .quantize(DNNL_ARG_WEIGHTS, signed_weights, channel_mask)
        .quantize(DNNL_ARG_DST, *problem.output);
  }

  DataType weight_type() const { return is_quantized(weights_) ? DataType::s8 : data_type(weights_); }
  int32_t weight_zero_point() const { return weights_.zero_point - weight_shift(); }

  /// A copy of the weights in weight_type(), with `strides`. `shape` may split or merge their axes.
  dnnl::memory plain_weights(const Extents& shape, const Extents& strides) {
    const Desc given(shape, data_type(weights_), packed_strides(shape, false));
    return pipeline_.pack(pipeline_.tensor(problem_, weights_, given), {shape, weight_type(), strides},
                          Call().set_zero_point(DNNL_ARG_FROM, weight_shift()));
  }

  /// Passes the bias, if there is one, as real numbers. Gives its descriptor.
  Desc add_bias(const Extents& shape) {
    const lc_tensor* bias = lc_input(&problem_, "bias");
    if (bias == nullptr) return {};
    call.arguments[DNNL_ARG_BIAS] = real_constant(problem_, pipeline_, *bias, shape);
    return call.arguments[DNNL_ARG_BIAS].get_desc();
  }

  Call call;

 private:
  /// oneDNN wants signed weights. Moving the values and the zero point together changes nothing.
  int32_t weight_shift() const { return weights_.dl.dtype.code == kDLUInt ? 128 : 0; }

  const lc_problem& problem_;
  Pipeline& pipeline_;
  const lc_tensor& weights_;
};

/// A tensor as [rows, columns], with the columns in the order that they have in memory.
dnnl::memory as_rows(const lc_problem& problem, Pipeline& pipeline, const lc_tensor& tensor) {
  if (tensor.dl.ndim == 2) return pipeline.tensor(problem, tensor);
  const Extents shape = shape_of(tensor);
  if (shape.size() == 1) {
    const int64_t stride = tensor.dl.strides[0];
    return pipeline.tensor(problem, tensor, {{1, shape[0]}, data_type(tensor), Extents{shape[0] * stride, stride}});
  }
  const Desc flat({shape[0], lc_input(&problem, "weights")->dl.shape[1]}, data_type(tensor), Tag::ab);
  if (!is_padded(problem, tensor)) return pipeline.tensor(problem, tensor, flat);
  const Desc unpadded(shape, data_type(tensor), packed_strides(shape, is_channels_last(problem)));
  return pipeline.alias(pipeline.reorder(pipeline.tensor(problem, tensor), pipeline.temporary(unpadded)), flat);
}

/// oneDNN convolves unpadded channels-last images in place. For others it is fastest in a format of its own choice,
/// even with the reorders there and back.
Desc image_desc(const lc_problem& problem, const lc_tensor& tensor) {
  return {shape_of(tensor), data_type(tensor), is_channels_last(problem) ? Tag::nhwc : Tag::any};
}

}  // namespace

void add_gemm(const lc_problem& problem, Pipeline& pipeline) {
  need(integer(problem, "k") > 0, "oneDNN defines no empty sum");
  const Desc a = matrix_desc(*problem.inputs[0], integer(problem, "transpose_a") != 0);
  const Desc b = matrix_desc(*problem.inputs[1], integer(problem, "transpose_b") != 0);
  const dnnl::memory dst = pipeline.tensor(problem, *problem.output);
  dnnl::post_ops scaling;
  if (real(problem, "alpha") != 1) scaling.append_eltwise(dnnl::algorithm::eltwise_linear, real(problem, "alpha"), 0);
  if (const lc_tensor* c = lc_input(&problem, "c")) {
    need(data_type(*c) == data_type(*problem.output) || data_type(*problem.output) == DataType::f32,
         "oneDNN adds c from dst, whose format would round it");
    pipeline.reorder(pipeline.tensor(problem, *c), dst);
    scaling.append_sum(real(problem, "beta"));
  }
  Call call;
  call.attributes.set_post_ops(scaling);
  call.arguments = {{DNNL_ARG_SRC, pipeline.tensor(problem, *problem.inputs[0], a)},
                    {DNNL_ARG_WEIGHTS, pipeline.tensor(problem, *problem.inputs[1], b)},
                    {DNNL_ARG_DST, dst}};
  pipeline.add(dnnl::matmul::primitive_desc(cpu_engine(), a, b, dst.get_desc(), call.attributes), call);
}

// By matmul, which unlike inner_product takes zero points.
void add_fully_connected(const lc_problem& problem, Pipeline& pipeline) {
  const lc_tensor& input = *problem.inputs[0];
  const Extents weight_shape = shape_of(*lc_input(&problem, "weights"));
  const Extents columns{weight_shape[1], weight_shape[0]};
  WeightedSum sum(problem, pipeline, 0b10);
  const dnnl::memory src = as_rows(problem, pipeline, input);
  const dnnl::memory dst = as_rows(problem, pipeline, *problem.output);
  const dnnl::matmul::primitive_desc primitive(cpu_engine(), src.get_desc(), {columns, sum.weight_type(), Tag::any},
                                               sum.add_bias({1, columns[1]}), dst.get_desc(), sum.call.attributes);

  Extents like_input = input.dl.ndim == 4 ? shape_of(input) : weight_shape;
  like_input[0] = weight_shape[0];
  const dnnl::memory rows = sum.plain_weights(like_input, packed_strides(like_input, is_channels_last(problem)));
  const dnnl::memory weights =
      pipeline.pack(pipeline.alias(rows, {columns, sum.weight_type(), Tag::ba}), primitive.weights_desc());
  sum.call.arguments.insert({{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, dst}});
  pipeline.add(primitive, sum.call);
}

void add_convolution(const lc_problem& problem, Pipeline& pipeline) {
  need(!forces_winograd(problem), "oneDNN has no Winograd convolution of its own for CPUs");
  const int64_t groups = integer(problem, "groups");
  Extents weight_shape = shape_of(*lc_input(&problem, "weights"));
  weight_shape[0] /= groups;
  if (groups > 1) weight_shape.insert(weight_shape.begin(), groups);
  WeightedSum sum(problem, pipeline, groups > 1 ? 0b11 : 0b1);
  need(sum.weight_zero_point() == 0,
       "oneDNN's CPU convolutions need symmetric weights: zero point 128, or 0 if signed");
  const dnnl::convolution_forward::primitive_desc primitive(
      cpu_engine(), kInference, dnnl::algorithm::convolution_direct, image_desc(problem, *problem.inputs[0]),
      {weight_shape, sum.weight_type(), Tag::any}, sum.add_bias({integer(problem, "out_channels")}),
      image_desc(problem, *problem.output), pair(problem, "stride"), dilation_gaps(problem), pair(problem, "pad"),
      pair(problem, "pad", 2), sum.call.attributes);

  dnnl::memory src = pipeline.tensor(problem, *problem.inputs[0]);
  if (src.get_desc() != primitive.src_desc()) src = pipeline.reorder(src, pipeline.temporary(primitive.src_desc()));
  const dnnl::memory dst = pipeline.tensor(problem, *problem.output);
  const dnnl::memory result = dst.get_desc() == primitive.dst_desc() ? dst : pipeline.temporary(primitive.dst_desc());
  const dnnl::memory weights =
      pipeline.pack(sum.plain_weights(weight_shape, packed_strides(weight_shape, false)), primitive.weights_desc());
  sum.call.arguments.insert({{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, result}});
  pipeline.add(primitive, sum.call);
  if (result != dst) pipeline.reorder(result, dst);
}

}  // namespace layercheck::adapter
