#include "backends/adapters/onednn/operands.hpp"

namespace layercheck::adapter {
namespace {

Desc row_major(const Extents& shape, DataType type) {
  return {shape, type, packed_strides(shape, false)};
}

dnnl::memory real_temporary(const lc_problem& problem, Pipeline& pipeline, const lc_tensor& tensor) {
  const Extents shape = shape_of(tensor);
  return pipeline.temporary({shape, DataType::f32, packed_strides(shape, is_channels_last(problem))});
}

/// Empty if the strides do not allow it.
Desc reshaped_in_place(const dnnl::memory& memory, const Extents& shape) {
  const Desc desc = memory.get_desc();
  return desc.get_dims() == shape ? desc : desc.reshape(shape, true);
}

}  // namespace

dnnl::memory real_input(const lc_problem& problem, Pipeline& pipeline, const lc_tensor& tensor) {
  dnnl::memory given = pipeline.tensor(problem, tensor);
  if (!is_quantized(tensor)) return given;
  return pipeline.reorder(given, real_temporary(problem, pipeline, tensor), Call().quantize(DNNL_ARG_FROM, tensor));
}

void real_output(const lc_problem& problem, Pipeline& pipeline, const Producer& produce) {
  const dnnl::memory dst = pipeline.tensor(problem, *problem.output);
  if (!is_quantized(*problem.output)) return produce(dst);
  const dnnl::memory reals = real_temporary(problem, pipeline, *problem.output);
  produce(reals);
  pipeline.reorder(reals, dst, Call().quantize(DNNL_ARG_TO, *problem.output));
}

void on_real_values(const lc_problem& problem, Pipeline& pipeline, bool commutes,
                    const std::function<void(const dnnl::memory& src, const dnnl::memory& dst)>& add) {
  const lc_tensor& input = *problem.inputs[0];
  if (commutes && same_quantization(input, *problem.output))
    return add(pipeline.tensor(problem, input), pipeline.tensor(problem, *problem.output));
  const dnnl::memory src = real_input(problem, pipeline, input);
  real_output(problem, pipeline, [&](const dnnl::memory& dst) { add(src, dst); });
}

dnnl::memory reshaped_input(Pipeline& pipeline, const dnnl::memory& input, const Extents& shape) {
  if (const Desc same = reshaped_in_place(input, shape)) return pipeline.alias(input, same);
  const DataType type = input.get_desc().get_data_type();
  const dnnl::memory copy = pipeline.temporary(row_major(input.get_desc().get_dims(), type));
  return pipeline.alias(pipeline.reorder(input, copy), row_major(shape, type));
}

void reshaped_output(Pipeline& pipeline, const dnnl::memory& output, const Extents& shape, const Producer& produce) {
  if (const Desc same = reshaped_in_place(output, shape)) return produce(pipeline.alias(output, same));
  const DataType type = output.get_desc().get_data_type();
  const dnnl::memory result = pipeline.temporary(row_major(shape, type));
  produce(result);
  pipeline.reorder(pipeline.alias(result, row_major(output.get_desc().get_dims(), type)), output);
}

dnnl::memory real_constant(const lc_problem& problem, Pipeline& pipeline, const lc_tensor& tensor,
                           const Extents& shape) {
  return pipeline.pack(pipeline.tensor(problem, tensor, row_major(shape, data_type(tensor))),
                       row_major(shape, DataType::f32),
                       Call().quantize(DNNL_ARG_FROM, tensor, 1 << (shape.size() - 1)));
}

}  // namespace layercheck::adapter
