// gemm, fully_connected and the convolutions.

#include <algorithm>

#include "backends/adapters/onednn/layers.hpp"

namespace layercheck::adapter {
namespace {

using Tag = dnnl::memory::format_tag;

/// A factor that the batch shares gets a batch of 1.
Desc matrix_desc(const lc_tensor& tensor, bool transposed, int rank) {
  Extents shape = shape_of(tensor);
  Extents strides = strides_of(tensor);
  if (transposed) {
    std::iter_swap(shape.end() - 1, shape.end() - 2);
    std::iter_swap(strides.end() - 1, strides.end() - 2);
  }
  if (tensor.dl.ndim < rank) {
    strides.insert(strides.begin(), std::max(shape[0] * strides[0], shape[1] * strides[1]));
    shape.insert(shape.begin(), 1);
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

  DataType weight_type() const { return data_type(weights_) == DataType::u8 ? DataType::s8 : data_type(weights_); }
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

/// Channels-last images as [rows, columns], with the columns in the order that they have in memory.
dnnl::memory images_as_rows(const lc_problem& problem, Pipeline& pipeline, const Extents& shape) {
  const lc_tensor& images = *problem.inputs[0];
  const Desc flat(shape, data_type(images), Tag::ab);
  if (!is_padded(problem, images)) return pipeline.tensor(problem, images, flat);
  const Desc unpadded(shape_of(images), data_type(images), Tag::nhwc);
  return pipeline.alias(pipeline.reorder(pipeline.tensor(problem, images), pipeline.temporary(unpadded)), flat);
}

/// oneDNN convolves unpadded channels-last images in place. For others it is fastest in a format of its own choice,
/// even with the reorders there and back.
Desc image_desc(const lc_problem& problem, const lc_tensor& tensor) {
  return {shape_of(tensor), data_type(tensor), is_channels_last(problem) ? Tag::nhwc : Tag::any};
}

/// `weights` are plain, with the axes that the primitive has.
void add_on_images(const lc_problem& problem, Pipeline& pipeline, const dnnl::primitive_desc_base& primitive,
                   const dnnl::memory& weights, Call call) {
  dnnl::memory src = pipeline.tensor(problem, *problem.inputs[0]);
  if (src.get_desc() != primitive.src_desc()) src = pipeline.reorder(src, pipeline.temporary(primitive.src_desc()));
  const dnnl::memory dst = pipeline.tensor(problem, *problem.output);
  const dnnl::memory result = dst.get_desc() == primitive.dst_desc() ? dst : pipeline.temporary(primitive.dst_desc());
  call.arguments[DNNL_ARG_WEIGHTS] = pipeline.pack(weights, primitive.weights_desc());
  pipeline.add(primitive, call.between(src, result));
  if (result != dst) pipeline.reorder(result, dst);
}

/// With the groups as an axis of their own, if there are several.
Extents grouped_weight_shape(const lc_problem& problem) {
  const int64_t groups = integer(problem, "groups");
  Extents shape = shape_of(*lc_input(&problem, "weights"));
  shape[0] /= groups;
  if (groups > 1) shape.insert(shape.begin(), groups);
  return shape;
}

void need_symmetric_weights(const WeightedSum& sum) {
  need(sum.weight_zero_point() == 0,
       "oneDNN's CPU convolutions need symmetric weights: zero point 128, or 0 if signed");
}

}  // namespace

void add_gemm(const lc_problem& problem, Pipeline& pipeline) {
  need(integer(problem, "k") > 0, "oneDNN defines no empty sum");
  const Desc a = matrix_desc(*problem.inputs[0], integer(problem, "transpose_a") != 0, problem.output->dl.ndim);
  const Desc b = matrix_desc(*problem.inputs[1], integer(problem, "transpose_b") != 0, problem.output->dl.ndim);
  const dnnl::memory dst = pipeline.tensor(problem, *problem.output);
  dnnl::post_ops scaling;
  if (real(problem, "alpha") != 1) scaling.append_eltwise(dnnl::algorithm::eltwise_linear, real(problem, "alpha"), 0);
  if (const lc_tensor* c = lc_input(&problem, "c")) {
    need(!is_quantized(*c), "the adapter adds no 8-bit c");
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
  call.quantize(DNNL_ARG_SRC, *problem.inputs[0])
      .quantize(DNNL_ARG_WEIGHTS, *problem.inputs[1])
      .quantize(DNNL_ARG_DST, *problem.output);
  pipeline.add(dnnl::matmul::primitive_desc(cpu_engine(), a, b, dst.get_desc(), call.attributes), call);
}

// By matmul, which unlike inner_product takes zero points.
void add_fully_connected(const lc_problem& problem, Pipeline& pipeline) {
  const lc_tensor& input = *problem.inputs[0];
  const Extents weight_shape = shape_of(*lc_input(&problem, "weights"));
  const Extents columns{weight_shape[1], weight_shape[0]};
  WeightedSum sum(problem, pipeline, 0b10);
  const int64_t rows = element_count(*problem.output) / columns[1];
  const bool is_image = is_channels_last(problem) && integer(problem, "keep_dims") == 0;
  const dnnl::memory src = is_image ? images_as_rows(problem, pipeline, {rows, columns[0]})
                                    : reshaped_input(pipeline, pipeline.tensor(problem, input), {rows, columns[0]});
  Extents like_input = is_image ? shape_of(input) : weight_shape;
  like_input[0] = weight_shape[0];
  const dnnl::memory weights = pipeline.alias(sum.plain_weights(like_input, packed_strides(like_input, is_image)),
                                              {columns, sum.weight_type(), Tag::ba});
  reshaped_output(pipeline, pipeline.tensor(problem, *problem.output), {rows, columns[1]}, [&](const auto& dst) {
    const dnnl::matmul::primitive_desc primitive(cpu_engine(), src.get_desc(), {columns, sum.weight_type(), Tag::any},
                                                 sum.add_bias({1, columns[1]}), dst.get_desc(), sum.call.attributes);
    sum.call.arguments[DNNL_ARG_WEIGHTS] = pipeline.pack(weights, primitive.weights_desc());
    pipeline.add(primitive, sum.call.between(src, dst));
  });
}

void add_convolution(const lc_problem& problem, Pipeline& pipeline) {
  need(!forces_winograd(problem), "oneDNN has no Winograd convolution of its own for CPUs");
  const Extents shape = grouped_weight_shape(problem);
  WeightedSum sum(problem, pipeline, shape.size() > 4 ? 0b11 : 0b1);
  need_symmetric_weights(sum);
  const dnnl::convolution_forward::primitive_desc primitive(
      cpu_engine(), kInference, dnnl::algorithm::convolution_direct, image_desc(problem, *problem.inputs[0]),
      {shape, sum.weight_type(), Tag::any}, sum.add_bias({integer(problem, "out_channels")}),
      image_desc(problem, *problem.output), pair(problem, "stride"), dilation_gaps(problem), pair(problem, "pad"),
      pair(problem, "pad", 2), sum.call.attributes);
  add_on_images(problem, pipeline, primitive, sum.plain_weights(shape, packed_strides(shape, false)), sum.call);
}

void add_transposed_convolution(const lc_problem& problem, Pipeline& pipeline) {
  Extents shape = grouped_weight_shape(problem);
  Extents strides = packed_strides(shape, false);
  WeightedSum sum(problem, pipeline, shape.size() > 4 ? 0b11 : 0b1);
  need_symmetric_weights(sum);
  const dnnl::memory weights = sum.plain_weights(shape, strides);
  // oneDNN lists the output channels first.
  std::iter_swap(shape.end() - 4, shape.end() - 3);
  std::iter_swap(strides.end() - 4, strides.end() - 3);
  Extents end_pad = pair(problem, "pad", 2);
  for (const int side : {0, 1}) end_pad[side] -= integer(problem, "output_pad", side);
  const dnnl::deconvolution_forward::primitive_desc primitive(
      cpu_engine(), kInference, dnnl::algorithm::deconvolution_direct, image_desc(problem, *problem.inputs[0]),
      {shape, sum.weight_type(), Tag::any}, sum.add_bias({integer(problem, "out_channels")}),
      image_desc(problem, *problem.output), pair(problem, "stride"), dilation_gaps(problem), pair(problem, "pad"),
      end_pad, sum.call.attributes);
  add_on_images(problem, pipeline, primitive, pipeline.alias(weights, {shape, sum.weight_type(), strides}), sum.call);
}

}  // namespace layercheck::adapter
