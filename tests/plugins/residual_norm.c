/* f32 rms_norm along the last axis, with or without a residual. With WRONG_SUM set, `sum` lacks its last residual. */
#include <layercheck/plugin.h>
#include <math.h>
#include <stdlib.h>

static const char* supports(const lc_problem* problem) {
  if (strcmp(problem->layer, "rms_norm") != 0 || strcmp(problem->dtype, "f32") != 0) return "only f32 rms_norm";
  if (lc_input(problem, "scale")->dl.ndim != 1) return "only the last axis";
  for (int64_t i = 0; i < problem->output_count; ++i) {
    if (!lc_is_dense(problem->outputs[i])) return "only dense row-major tensors";
  }
  return NULL;
}

static float* floats(const lc_tensor* tensor) {
  return tensor == NULL ? NULL : lc_data(tensor);
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state;
  (void)workspace;
  const float* src = floats(lc_input(problem, "src"));
  const float* residual = floats(lc_input(problem, "residual"));
  const float* scale = floats(lc_input(problem, "scale"));
  float* dst = floats(lc_output(problem, "dst"));
  float* sum = floats(lc_output(problem, "sum"));
  const int64_t length = lc_input(problem, "scale")->dl.shape[0];
  int64_t count = 1;
  for (int axis = 0; axis < problem->output->dl.ndim; ++axis) count *= problem->output->dl.shape[axis];

  for (int64_t i = 0; sum != NULL && i < count; ++i) sum[i] = src[i] + residual[i];
  const float* x = sum != NULL ? sum : src;
  for (int64_t row = 0; row < count; row += length) {
    float squares = 0;
    for (int64_t i = 0; i < length; ++i) squares += x[row + i] * x[row + i];
    const float factor = 1 / sqrtf(squares / (float)length + (float)lc_field(problem, "epsilon")->real);
    for (int64_t i = 0; i < length; ++i) dst[row + i] = x[row + i] * factor * scale[i];
  }
  if (sum != NULL && getenv("WRONG_SUM") != NULL) sum[count - 1] = src[count - 1];
  return NULL;
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {.size = sizeof(lc_plugin),
                                   .abi_version = LC_ABI_VERSION,
                                   .device_type = kDLCPU,
                                   .name = "residual_norm",
                                   .supports = supports,
                                   .run = run};
  return &plugin;
}
