/* A relu that goes wrong on rows whose width is 3 modulo 4. RELU_FAULT says how: "tail", "crash" or "hang".
 * With "nan" it loses NaN instead, and with "high" it clips at 5. */
#include <layercheck/plugin.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static const char* supports(const lc_problem* problem) {
  return strcmp(problem->dtype, "f32") == 0 && lc_is_dense(problem->output) ? NULL : "only dense f32";
}

static int fault_is(const char* name) {
  const char* fault = getenv("RELU_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state;
  (void)workspace;
  const DLTensor* tensor = &problem->output->dl;
  const int64_t width = tensor->shape[tensor->ndim - 1];
  const int goes_wrong = width % 4 == 3;
  if (goes_wrong && fault_is("crash")) abort();
  if (goes_wrong && fault_is("hang")) pause();

  int64_t elements = 1;
  for (int axis = 0; axis < tensor->ndim; ++axis) elements *= tensor->shape[axis];
  const int64_t done = goes_wrong && fault_is("tail") ? width - 3 : width;
  const float* src = lc_data(problem->inputs[0]);
  float* dst = lc_data(problem->output);
  const int clips = fault_is("high");
  const int keeps_nan = !fault_is("nan");
  for (int64_t i = 0; i < elements; ++i) {
    if (i % width < done) dst[i] = src[i] > 0 || (keeps_nan && isnan(src[i])) ? src[i] : 0;
    if (clips && dst[i] > 5) dst[i] = 5;
  }
  return NULL;
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {.size = sizeof(lc_plugin),
                                   .abi_version = LC_ABI_VERSION,
                                   .device_type = kDLCPU,
                                   .name = "faulty_relu",
                                   .supports = supports,
                                   .run = run};
  return &plugin;
}
