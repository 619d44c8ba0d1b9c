/* An OpenCL plugin around a variant of examples/opencl-kernel/softmax.cl, whose text is in $SOFTMAX_SOURCE. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <layercheck/plugin.h>
#include <stdlib.h>

static const char* supports(const lc_problem* problem) {
  return strcmp(problem->layer, "softmax") == 0 && problem->output->dl.ndim == 2 ? NULL : "only softmax of rows";
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  const char* source = getenv("SOFTMAX_SOURCE");
  cl_program program = clCreateProgramWithSource(problem->device->opencl_context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  kernel->state = clCreateKernel(program, "softmax", NULL);
  clReleaseProgram(program);
  kernel->workspace_bytes = sizeof(float);
  return kernel->state == NULL ? "the kernel does not build" : NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  const DLTensor* dst = &problem->output->dl;
  const size_t local[] = {64, 1};
  const size_t global[] = {64, dst->shape[0]};
  const cl_int length = (cl_int)dst->shape[1];
  const cl_float beta = 1;
  clSetKernelArg(state, 0, sizeof(cl_mem), &problem->inputs[0]->dl.data);
  clSetKernelArg(state, 1, sizeof(cl_mem), &dst->data);
  clSetKernelArg(state, 2, sizeof(length), &length);
  clSetKernelArg(state, 3, sizeof(beta), &beta);
  clSetKernelArg(state, 4, local[0] * sizeof(float), NULL);
  clSetKernelArg(state, 5, sizeof(cl_mem), &workspace); /* Only some variants take it. */
  const cl_int status =
      clEnqueueNDRangeKernel(problem->device->opencl_queue, state, 2, NULL, global, local, 0, NULL, NULL);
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
      .name = "softmax_opencl",
      .supports = supports,
      .run = run,
      .prepare = prepare,
      .release = release,
  };
  return &plugin;
}
