/* One scalar kernel for each layer, in double. Each returns NULL, or else why it failed. */
#pragma once

#include "faults.h"
#include "tensor.h"

typedef const char* Kernel(const lc_problem* problem, void* workspace);

Kernel run_activation, run_concatenate, run_convolution, run_fully_connected, run_gemm, run_permute, run_rms_norm,
    run_roi_align, run_softmax;

int64_t convolution_workspace_bytes(const lc_problem* problem);

static inline Tensor input(const lc_problem* problem, const char* name) {
  return tensor_of(lc_input(problem, name));
}

static inline int64_t int_field(const lc_problem* problem, const char* name) {
  return lc_field(problem, name)->ints[0];
}

static inline double real_field(const lc_problem* problem, const char* name) {
  return lc_field(problem, name)->real;
}
