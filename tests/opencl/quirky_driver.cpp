// A layer that makes any OpenCL driver play the quirks of those that we cannot run. Name it in OPENCL_LAYERS, and set:
//   QUIRK_GPU=1               the device is a GPU
//   QUIRK_NAME=TEXT           its name
//   QUIRK_RELEASE=TEXT        its version, while the driver's is a bare "2.0" (Mali)
//   QUIRK_KERNEL_GROUP=N      no kernel takes more work-items, whatever the device says (Mali)
//   QUIRK_KERNEL_LOCAL=N      the driver adds so many bytes to each kernel's local memory
//   QUIRK_REFUSED_KERNEL=NAME this kernel never starts
//   QUIRK_FLUSH=1             subnormals count as zero (Adreno)
//   QUIRK_HALF_SUBNORMALS=1   the device says that its `half` has subnormals
//   QUIRK_LARGEST_BUFFER=N    the bytes that the device says a buffer may have
//   QUIRK_MEMORY=N            a buffer of more bytes cannot be created
//   QUIRK_LATE_MEMORY=N       it can, but fails when first written
//   QUIRK_STAMPS=WORD         see `distorted`
//   QUIRK_EDITS=LINES         pairs of lines: a text in a program's source, and what the compiler gets in its place

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>

namespace {

const cl_icd_dispatch* driver = nullptr;

std::string quirk(const std::string& name) {
  const char* value = std::getenv(("QUIRK_" + name).c_str());
  return value == nullptr ? "" : value;
}

size_t quirk_number(const std::string& name, size_t otherwise) {
  return quirk(name).empty() ? otherwise : std::stoull(quirk(name));
}

cl_int answer(const void* data, size_t bytes, size_t room, void* value, size_t* size) {
  if (size != nullptr) *size = bytes;
  if (value == nullptr) return CL_SUCCESS;
  if (room < bytes) return CL_INVALID_VALUE;
  std::memcpy(value, data, bytes);
  return CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size) {
  std::string text;
  if (name == CL_DEVICE_NAME) text = quirk("NAME");
  if (name == CL_DEVICE_VERSION) text = quirk("RELEASE");
  if (name == CL_DRIVER_VERSION && !quirk("RELEASE").empty()) text = "2.0";
  if (!text.empty()) return answer(text.c_str(), text.size() + 1, room, value, size);
  const cl_int status = driver->clGetDeviceInfo(device, name, room, value, size);
  if (status != CL_SUCCESS || value == nullptr) return status;
  if (name == CL_DEVICE_TYPE && !quirk("GPU").empty()) *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
    cl_ulong& bytes = *static_cast<cl_ulong*>(value);
    bytes = quirk_number("LARGEST_BUFFER", bytes);
  }
  if (name == CL_DEVICE_HALF_FP_CONFIG && !quirk("HALF_SUBNORMALS").empty())
    *static_cast<cl_device_fp_config*>(value) |= CL_FP_DENORM;
  if (name == CL_DEVICE_SINGLE_FP_CONFIG && !quirk("FLUSH").empty()) {
    *static_cast<cl_device_fp_config*>(value) &= ~cl_device_fp_config{CL_FP_DENORM};
  }
  return status;
}

cl_program create_program(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                          cl_int* status) {
  if (count != 1 || lengths != nullptr)
    return driver->clCreateProgramWithSource(context, count, texts, lengths, status);
  std::string source = texts[0];
  std::istringstream edits(quirk("EDITS"));
  for (std::string before, after; std::getline(edits, before) && std::getline(edits, after);) {
    if (const size_t at = source.find(before); at != std::string::npos) source.replace(at, before.size(), after);
  }
  const char* text = source.c_str();
  return driver->clCreateProgramWithSource(context, 1, &text, nullptr, status);
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                     void (*notify)(cl_program, void*), void* data) {
  std::string all = options == nullptr ? "" : options;
  if (!quirk("FLUSH").empty()) all += " -cl-denorms-are-zero";
  return driver->clBuildProgram(program, count, devices, all.c_str(), notify, data);
}

cl_int kernel_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room,
                         void* value, size_t* size) {
  const cl_int status = driver->clGetKernelWorkGroupInfo(kernel, device, name, room, value, size);
  if (status != CL_SUCCESS || value == nullptr) return status;
  if (name == CL_KERNEL_WORK_GROUP_SIZE) {
    size_t& items = *static_cast<size_t*>(value);
    items = std::min(items, quirk_number("KERNEL_GROUP", items));
  }
  if (name == CL_KERNEL_LOCAL_MEM_SIZE) *static_cast<cl_ulong*>(value) += quirk_number("KERNEL_LOCAL", 0);
  return status;
}

cl_int start_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset, const size_t* global,
                    const size_t* local, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  size_t items = 1;
  for (cl_uint i = 0; i < rank && local != nullptr; ++i) items *= local[i];
  if (items > quirk_number("KERNEL_GROUP", items)) return CL_INVALID_WORK_GROUP_SIZE;
  std::array<char, 256> name{};
  driver->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (quirk("REFUSED_KERNEL") == name.data()) return CL_OUT_OF_RESOURCES;
  return driver->clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, waits, wait_list, event);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
  if (bytes <= quirk_number("MEMORY", bytes)) return driver->clCreateBuffer(context, flags, bytes, host, status);
  if (status != nullptr) *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                    const void* data, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  size_t whole = 0;
  driver->clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof whole, &whole, nullptr);
  if (whole > quirk_number("LATE_MEMORY", whole)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return driver->clEnqueueWriteBuffer(queue, buffer, blocks, offset, bytes, data, waits, wait_list, event);
}

cl_ulong distorted(cl_ulong stamp, cl_event event) {
  static int reads = 0;
  cl_command_type command = 0;
  driver->clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof command, &command, nullptr);
  const bool is_marker = command == CL_COMMAND_MARKER || command == CL_COMMAND_BARRIER;
  const std::string how = quirk("STAMPS");
  if (how == "reversed" || (how == "reversed_markers" && is_marker)) return ~stamp;  // Markers: Intel.
  if (how == "glitching" && ++reads % 7 == 0) return 0;
  if (how == "frozen") return 1;
  if (how == "slow") return stamp / 42;  // Ticks in the place of nanoseconds.
  if (how == "fast") return stamp * 42;
  return stamp;
}

cl_int profiling_info(cl_event event, cl_profiling_info name, size_t room, void* value, size_t* size) {
  if (quirk("STAMPS") == "absent") return CL_PROFILING_INFO_NOT_AVAILABLE;
  const cl_int status = driver->clGetEventProfilingInfo(event, name, room, value, size);
  auto* stamp = static_cast<cl_ulong*>(value);
  if (status == CL_SUCCESS && stamp != nullptr) *stamp = distorted(*stamp, event);
  return status;
}

}  // namespace

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* value, size_t* size) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  return name == CL_LAYER_API_VERSION ? answer(&version, sizeof version, room, value, size) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint /*entries*/, const cl_icd_dispatch* target, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  static cl_icd_dispatch layer{};  // The loader passes on the calls that are null here.
  driver = target;
  layer.clGetDeviceInfo = device_info;
  layer.clCreateProgramWithSource = create_program;
  layer.clBuildProgram = build_program;
  layer.clGetKernelWorkGroupInfo = kernel_group_info;
  layer.clEnqueueNDRangeKernel = start_kernel;
  layer.clCreateBuffer = create_buffer;
  layer.clEnqueueWriteBuffer = write_buffer;
  layer.clGetEventProfilingInfo = profiling_info;
  *own_entries = sizeof layer / sizeof(void*);
  *own = &layer;
  return CL_SUCCESS;
}
