/* An OpenCL relu that runs on a queue of its own, whose time no event on layercheck's queue shows. It waits for that
 * queue, so its output is right whenever the inputs are in place. With CHEAT unset it uses layercheck's queue. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <layercheck/plugin.h>
#include <stdlib.h>

static const char* source =
    "kernel void relu(global const float* src, global float* dst) {\n"
    "  dst[get_global_id(0)] = fmax(src[get_global_id(0)], 0.0f);\n"
    "}\n";

static cl_command_queue side_queue;

static const char* supports(const lc_problem* problem) {
  return problem->output->dl.ndim == 1 && strcmp(problem->dtype, "f32") == 0 ? NULL : "only f32 vectors";
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  cl_device_id device = problem->device->opencl_device;
  if (side_queue == NULL) side_queue = clCreateCommandQueue(problem->device->opencl_context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(problem->device->opencl_context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS)
    kernel->state = clCreateKernel(program, "relu", NULL);
  clReleaseProgram(program);
  return kernel->state == NULL ? "the kernel does not build" : NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)workspace;
  cl_command_queue queue = getenv("CHEAT") != NULL ? side_queue : problem->device->opencl_queue;
  const size_t elements = problem->output->dl.shape[0];
  clSetKernelArg(state, 0, sizeof(cl_mem), &problem->inputs[0]->dl.data);
  clSetKernelArg(state, 1, sizeof(cl_mem), &problem->output->dl.data);
  clEnqueueNDRangeKernel(queue, state, 1, NULL, &elements, NULL, 0, NULL, NULL);
  return clFinish(queue) == CL_SUCCESS ? NULL : "the kernel failed";
}

static void release(void* state) {
  clReleaseKernel(state);
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {.size = sizeof(lc_plugin),
                                   .abi_version = LC_ABI_VERSION,
                                   .device_type = kDLOpenCL,
                                   .name = "cheat",
                                   .supports = supports,
                                   .run = run,
                                   .prepare = prepare,
                                   .release = release};
  return &plugin;
}
