/* A fully connected layer on int4 weights with zero points, and on no others. */
#include <layercheck/plugin.h>

static const char* supports(const lc_problem* problem) {
  if (strcmp(problem->layer, "fully_connected") != 0) return "another layer";
  if (strcmp(lc_input(problem, "weights")->format, "int4:32:zp") != 0) return "other weights";
  const lc_tensor* bias = lc_input(problem, "bias");
  const lc_tensor* floats[] = {lc_input(problem, "src"), problem->output, bias ? bias : problem->output};
  for (int i = 0; i < 3; ++i) {
    if (strcmp(floats[i]->format, "f32") != 0 || !lc_is_dense(floats[i])) return "not dense f32";
  }
  return strcmp(lc_field(problem, "activation")->text, "identity") == 0 ? NULL : "an activation";
}

static int nibble(const lc_tensor* tensor, int64_t row, int64_t index) {
  return ((const uint8_t*)lc_data(tensor))[row * tensor->dl.strides[0] + index / 2] >> index % 2 * 4 & 15;
}

static int64_t elements(const lc_tensor* tensor) {
  int64_t count = 1;
  for (int axis = 0; axis < tensor->dl.ndim; ++axis) count *= tensor->dl.shape[axis];
  return count;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state, (void)workspace;
  const lc_tensor* src = lc_input(problem, "src");
  const lc_tensor* bias = lc_input(problem, "bias");
  const lc_tensor* codes = lc_input(problem, "weights");
  const lc_tensor* scales = lc_input(problem, "weights_scales");
  const lc_tensor* zeros = lc_input(problem, "weights_zero_points");
  const int64_t outputs = codes->dl.shape[0], rows = elements(problem->output) / outputs;
  for (int64_t i = 0; i < rows * outputs; ++i) {
    const int64_t out = i % outputs, terms = elements(src) / rows;
    const float* x = (const float*)lc_data(src) + i / outputs * terms;
    const float* scale = (const float*)lc_data(scales) + out * scales->dl.strides[0];
    float sum = bias ? ((const float*)lc_data(bias))[out] : 0;
    for (int64_t k = 0; k < terms; ++k)
      sum += x[k] * (scale[k / 32] * (float)(nibble(codes, out, k) - nibble(zeros, out, k / 32)));
    ((float*)lc_data(problem->output))[i] = sum;
  }
  return NULL;
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin table = {.size = sizeof(lc_plugin),
                                  .abi_version = LC_ABI_VERSION,
                                  .device_type = kDLCPU,
                                  .name = "int4_dense",
                                  .supports = supports,
                                  .run = run};
  return &table;
}
