#pragma once

// The case's tensors in the form that a primitive needs: as they are where they have it, or else through a reorder.

#include <functional>

#include "backends/adapters/onednn/pipeline.hpp"

namespace layercheck::adapter {

/// Adds the primitives that fill `result`.
using Producer = std::function<void(const dnnl::memory& result)>;

/// Most primitives read integers without their quantization, so 8-bit data goes through f32.
dnnl::memory real_input(const lc_problem& problem, Pipeline& pipeline, const lc_tensor& tensor);
void real_output(const lc_problem& problem, Pipeline& pipeline, const Producer& produce);

/// Calls `add(src, dst)` with the first input and the output, as real numbers. If the layer `commutes` with scaling and
/// shifting, and both are quantized alike, they stay as they are stored.
void on_real_values(const lc_problem& problem, Pipeline& pipeline, bool commutes,
                    const std::function<void(const dnnl::memory& src, const dnnl::memory& dst)>& add);

/// The elements in logical order, as `shape`.
dnnl::memory reshaped_input(Pipeline& pipeline, const dnnl::memory& input, const Extents& shape);
void reshaped_output(Pipeline& pipeline, const dnnl::memory& output, const Extents& shape, const Producer& produce);

/// A constant as real numbers, made once. Its scales run along the last axis of `shape`.
dnnl::memory real_constant(const lc_problem& problem, Pipeline& pipeline, const lc_tensor& tensor,
                           const Extents& shape);

}  // namespace layercheck::adapter
