#include "backends/opencl/api.hpp"

#include "backends/device.hpp"
#include "core/error.hpp"

namespace layercheck::opencl {
namespace {

const char* status_meaning(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return " (the device is not available)";
    case CL_OUT_OF_RESOURCES:
      return " (out of resources, or a kernel faulted)";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_INVALID_CONTEXT:
      return " (a kernel faulted, or the device was lost)";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      return " (the kernel or the device does not allow this local size)";
    default:
      return "";
  }
}

}  // namespace

void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  // Most drivers allocate a buffer at its first use, so any call can be the one that says so.
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    throw Unsupported(fmt::format("the device is out of memory: {} failed with OpenCL error {}", call, status));
  }
  throw std::runtime_error(fmt::format("{} failed with OpenCL error {}{}", call, status, status_meaning(status)));
}

}  // namespace layercheck::opencl
