#pragma once

#include "backends/opencl/plan.hpp"
#include "layers/attention.hpp"

namespace layercheck::opencl {

/// The main kernel of an attention, before it is specialized.
struct AttentionKernel {
  KernelSpec spec;
  std::string name;
  int64_t rows;  ///< That a work-group takes at a time, as are the next two.
  int64_t keys;
  int64_t channels;
  int64_t groups_per_unit;  ///< That keep a compute unit busy.
  int64_t fewest_keys;      ///< In a part that is worth its join.
  bool stays = false;       ///< There is one work-group for each compute unit, which takes stretch after stretch.
  bool uses_tensor_cores = false;
};

AttentionKernel attention_kernel(const Target& target, const Problem& problem);

}  // namespace layercheck::opencl
