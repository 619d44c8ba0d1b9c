#pragma once

// The OpenCL loader is opened at run time, so that a machine without one runs everything else.

#include <CL/cl.h>

#include <string>

namespace layercheck::opencl {

struct Loader {
  bool is_open = false;
  std::string failure;  ///< Why one that is installed does not load.
};
const Loader& open_loader();

/// Throws std::runtime_error if the loader lacks it.
void* find_function(const char* name);

template <const char* kName, class Function>
struct LateBound;
template <const char* kName, class Result, class... Args>
struct LateBound<kName, Result(Args...)> {
  static Result call(Args... args) {
    static const auto function = reinterpret_cast<Result (*)(Args...)>(find_function(kName));
    return function(args...);
  }
};

}  // namespace layercheck::opencl

namespace layercheck {

// Each hides the global function of its name. One that is missing here fails to link.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAYERCHECK_LATE_BOUND(name)            \
  inline constexpr char name##_name[] = #name; \
  inline constexpr auto name = &opencl::LateBound<name##_name, decltype(::name)>::call
// NOLINTEND(bugprone-macro-parentheses)

LAYERCHECK_LATE_BOUND(clBuildProgram);
LAYERCHECK_LATE_BOUND(clCreateBuffer);
LAYERCHECK_LATE_BOUND(clCreateCommandQueue);
LAYERCHECK_LATE_BOUND(clCreateContext);
LAYERCHECK_LATE_BOUND(clCreateKernel);
LAYERCHECK_LATE_BOUND(clCreateProgramWithBinary);
LAYERCHECK_LATE_BOUND(clCreateProgramWithSource);
LAYERCHECK_LATE_BOUND(clCreateSubBuffer);
LAYERCHECK_LATE_BOUND(clCreateUserEvent);
LAYERCHECK_LATE_BOUND(clEnqueueFillBuffer);
LAYERCHECK_LATE_BOUND(clEnqueueMarkerWithWaitList);
LAYERCHECK_LATE_BOUND(clEnqueueNDRangeKernel);
LAYERCHECK_LATE_BOUND(clEnqueueReadBuffer);
LAYERCHECK_LATE_BOUND(clEnqueueWriteBuffer);
LAYERCHECK_LATE_BOUND(clFinish);
LAYERCHECK_LATE_BOUND(clGetDeviceIDs);
LAYERCHECK_LATE_BOUND(clGetDeviceInfo);
LAYERCHECK_LATE_BOUND(clGetEventProfilingInfo);
LAYERCHECK_LATE_BOUND(clGetKernelArgInfo);
LAYERCHECK_LATE_BOUND(clGetKernelInfo);
LAYERCHECK_LATE_BOUND(clGetKernelWorkGroupInfo);
LAYERCHECK_LATE_BOUND(clGetPlatformIDs);
LAYERCHECK_LATE_BOUND(clGetPlatformInfo);
LAYERCHECK_LATE_BOUND(clGetProgramBuildInfo);
LAYERCHECK_LATE_BOUND(clGetProgramInfo);
LAYERCHECK_LATE_BOUND(clReleaseCommandQueue);
LAYERCHECK_LATE_BOUND(clReleaseContext);
LAYERCHECK_LATE_BOUND(clReleaseEvent);
LAYERCHECK_LATE_BOUND(clReleaseKernel);
LAYERCHECK_LATE_BOUND(clReleaseMemObject);
LAYERCHECK_LATE_BOUND(clReleaseProgram);
LAYERCHECK_LATE_BOUND(clSetKernelArg);
LAYERCHECK_LATE_BOUND(clSetUserEventStatus);

#undef LAYERCHECK_LATE_BOUND

}  // namespace layercheck
