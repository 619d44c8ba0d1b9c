/* An OpenCL plugin: f32 fully connected, on layercheck's context and queue. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <layercheck/plugin.h>

static const char* source =
    "kernel void dense(global const float* src, global const float* weights, global const float* bias,\n"
    "                  global float* dst, int in_features) {\n"
    "  const size_t out = get_global_id(0), row = get_global_id(1);\n"
    "  float sum = 0;\n"
    "  for (int i = 0; i < in_features; ++i) sum += src[row * in_features + i] * weights[out * in_features + i];\n"
    "  dst[row * get_global_size(0) + out] = bias ? sum + bias[out] : sum;\n"
    "}\n";

static const char* supports(const lc_problem* problem) {
  if (strcmp(problem->layer, "fully_connected") != 0) return "only fully_connected";
  if (strcmp(problem->dtype, "f32") != 0) return "only f32";
  if (strcmp(lc_field(problem, "activation")->text, "identity") != 0) return "no fused activation";
  if (!lc_is_dense(problem->inputs[0]) || !lc_is_dense(problem->output)) return "only dense row-major tensors";
  if (lc_input(problem, "weights")->dl.shape[1] > INT32_MAX) return "only 32-bit row lengths";
  return NULL;
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  cl_device_id device = problem->device->opencl_device;
  cl_program program = clCreateProgramWithSource(problem->device->opencl_context, 1, &source, NULL, NULL);
  if (program == NULL) return "cannot create the program";
  if (clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS) {
    kernel->state = clCreateKernel(program, "dense", NULL);
  }
  clReleaseProgram(program);
  kernel->implementation = "dense/one_output_per_item";
  return kernel->state == NULL ? "the kernel does not build" : NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)workspace;
  const lc_tensor* weights = lc_input(problem, "weights");
  const lc_tensor* tensors[] = {lc_input(problem, "src"), weights, lc_input(problem, "bias"), problem->output};
  for (cl_uint i = 0; i < 4; ++i) clSetKernelArg(state, i, sizeof(cl_mem), tensors[i] ? &tensors[i]->dl.data : NULL);
  const cl_int in_features = (cl_int)weights->dl.shape[1];
  clSetKernelArg(state, 4, sizeof(in_features), &in_features);

  const DLTensor* dst = &problem->output->dl;
  const size_t global[] = {weights->dl.shape[0], dst->ndim == 1 ? 1 : dst->shape[0]};
  const cl_int status =
      clEnqueueNDRangeKernel(problem->device->opencl_queue, state, 2, NULL, global, NULL, 0, NULL, NULL);
  return status == CL_SUCCESS ? NULL : "cannot enqueue the kernel";
}

static void release(void* state) {
  clReleaseKernel(state);
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {
      .size = sizeof(lc_plugin),
      .abi_version = LC_ABI_VERSION,
      .device_type = kDLOpenCL,
      .name = "my_dense",
      .supports = supports,
      .run = run,
      .prepare = prepare,
      .release = release,
  };
  return &plugin;
}
