/* Right kernels, in which PLANTED_FAULT=<name> switches on one fault of faults.json. */
#include <stdlib.h>

#include "function.h"
#include "kernels.h"
#include "scopes.h"

Fault active_fault = NO_FAULT;

static const struct {
  const char* name;
  const char* layer;
  Scope* scope;
} faults[] = {
#define FAULT(layer, name, scope) {#name, #layer, scope},
#include "faults.def"
#undef FAULT
};

static Fault chosen_fault = NO_FAULT;

static Fault fault_of(const lc_problem* problem) {
  return chosen_fault != NO_FAULT && strcmp(faults[chosen_fault].layer, problem->layer) == 0 ? chosen_fault : NO_FAULT;
}

static Kernel* kernel_of(const lc_problem* problem) {
  static const struct {
    const char* layer;
    Kernel* run;
  } kernels[] = {{"activation", run_activation},
                 {"concatenate", run_concatenate},
                 {"convolution", run_convolution},
                 {"fully_connected", run_fully_connected},
                 {"gemm", run_gemm},
                 {"permute", run_permute},
                 {"rms_norm", run_rms_norm},
                 {"roi_align", run_roi_align},
                 {"softmax", run_softmax}};
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; ++i) {
    if (strcmp(kernels[i].layer, problem->layer) == 0) return kernels[i].run;
  }
  return NULL;
}

static const char* supports(const lc_problem* problem) {
  Kernel* const kernel = kernel_of(problem);
  if (!kernel) return "no kernel for this layer";
  if (problem->dtype[0] == 'q' && strncmp(problem->dtype, "qasymm8", 7) != 0) return "no fixed-point or block formats";
  for (int64_t i = 0; i < problem->input_count + problem->output_count; ++i) {
    const Tensor tensor =
        tensor_of(i < problem->input_count ? problem->inputs[i] : problem->outputs[i - problem->input_count]);
    const bool is_output = i >= problem->input_count;
    if (tensor.format == UNKNOWN_FORMAT || (is_output && !is_float(&tensor) && tensor.element_bytes != 1))
      return "unknown format";
    const char* const format = tensor.source->format;
    if (tensor.format == U8 && strcmp(format, "qasymm8") != 0) return "no fixed-point or block formats";
    if (kernel != run_activation && tensor.elements > 1 << 28) return "too large to copy as doubles";
  }
  if (function_of(problem).kind == UNKNOWN_FUNCTION) return "unknown activation";
  if (kernel == run_convolution &&
      (strcmp(lc_field(problem, "algorithm")->text, "winograd") == 0 || int_field(problem, "tile") != 0))
    return "no Winograd";
  const char* const corner = getenv("PLANTED_CORNER");
  if (corner && !is_in_corner(problem, corner)) return "outside the corner";
  const Fault fault = fault_of(problem);
  return fault == NO_FAULT || faults[fault].scope(problem) ? NULL : "not a case for this kernel";
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  active_fault = fault_of(problem);
  if (kernel_of(problem) == run_convolution) kernel->workspace_bytes = convolution_workspace_bytes(problem);
  return NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state;
  active_fault = fault_of(problem);
  return kernel_of(problem)(problem, workspace);
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {.size = sizeof plugin,
                                   .abi_version = LC_ABI_VERSION,
                                   .device_type = kDLCPU,
                                   .name = "planted",
                                   .supports = supports,
                                   .run = run,
                                   .prepare = prepare};
  const char* name = getenv("PLANTED_FAULT");
  if (!name || !*name) return &plugin;
  for (int fault = 0; fault < NO_FAULT; ++fault) {
    if (strcmp(faults[fault].name, name) == 0) chosen_fault = fault;
  }
  /* A misspelt name must not pass for a fault that nothing finds. */
  return chosen_fault == NO_FAULT ? NULL : &plugin;
}
