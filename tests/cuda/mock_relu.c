/* A CUDA plugin for the mock driver: an f32 ReLU of 40 us. BEHAVIOUR names what else it does. */
#include <layercheck/plugin.h>
#include <stdlib.h>

#include "mock_driver.h"

static int behaves(const char* word) {
  const char* behaviour = getenv("BEHAVIOUR");
  return behaviour != NULL && strcmp(behaviour, word) == 0;
}

static void relu(const float* src, float* dst, int64_t count) {
  if (behaves("illegal_address") && count == 7) mock_illegal_address();
  if (behaves("writes_after")) dst[count] = 0;
  if (behaves("writes_before")) dst[-1] = 0;
  for (int64_t i = behaves("skips_first"); i < count; ++i) dst[i] = src[i] < 0 ? 0 : src[i];
}

static const char* supports(const lc_problem* problem) {
  return lc_is_dense(problem->output) && problem->output->dl.ndim == 1 ? NULL : "only vectors";
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  kernel->implementation = problem->device->cuda_device == 0 ? "first" : "second";
  kernel->workspace_bytes = behaves("greedy") ? INT64_C(1) << 31 : 0;
  return NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state;
  (void)workspace;
  const DLTensor* dst = &problem->output->dl;
  if (dst->device.device_type != kDLCUDA || dst->device.device_id != mock_current_device()) return "another device";
  void* stream = behaves("side_stream") ? (void*)2 : problem->device->cuda_stream;
  mock_launch(stream, 40, relu, lc_data(problem->inputs[0]), lc_data(problem->output), dst->shape[0]);
  if (behaves("synchronizes")) cuCtxSynchronize();
  return NULL;
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {sizeof(lc_plugin), LC_ABI_VERSION, kDLCUDA, "relu", NULL, supports, run, prepare};
  return &plugin;
}
