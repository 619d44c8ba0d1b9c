#include "backends/opencl/cl_device.hpp"

#include <algorithm>

#include "backends/opencl/opencl_backend.hpp"
#include "core/error.hpp"

namespace layercheck::opencl {
namespace {

class ClBuffer final : public Buffer {
 public:
  ClBuffer(Owned<cl_command_queue> queue, Memory memory, int64_t bytes)
      : queue_(std::move(queue)), memory_(std::move(memory)), bytes_(bytes) {}

  ClBuffer(const ClBuffer&) = delete;
  ClBuffer& operator=(const ClBuffer&) = delete;
  /// NVIDIA's driver (580) can crash unless the sub-buffers of one buffer are released newest first.
  ~ClBuffer() override {
    while (!windows_.empty()) windows_.pop_back();
  }

  int64_t size() const override { return bytes_; }
  void* handle() const override { return memory_.get(); }

  void write(std::span<const std::byte> bytes, int64_t offset) override {
    if (bytes.empty()) return;
    check(clEnqueueWriteBuffer(queue_.get(), memory_.get(), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr,
                               nullptr),
          "writing a buffer");
  }

  void read(std::span<std::byte> bytes, int64_t offset) const override {
    if (bytes.empty()) return;
    check(clEnqueueReadBuffer(queue_.get(), memory_.get(), CL_TRUE, offset, bytes.size(), bytes.data(), 0, nullptr,
                              nullptr),
          "reading a buffer");
  }

  std::unique_ptr<Buffer> slice(int64_t offset, int64_t bytes) override {
    // OpenCL has no empty buffers.
    const cl_buffer_region region{static_cast<std::size_t>(offset),
                                  static_cast<std::size_t>(std::max<int64_t>(bytes, 1))};
    Memory window = create("clCreateSubBuffer", clReleaseMemObject, clCreateSubBuffer, memory_.get(), CL_MEM_READ_WRITE,
                           CL_BUFFER_CREATE_TYPE_REGION, &region);
    return std::make_unique<ClBuffer>(queue_, windows_.emplace_back(std::move(window)), bytes);
  }

 private:
  Owned<cl_command_queue> queue_;
  Memory memory_;
  int64_t bytes_;
  std::vector<Memory> windows_;
};

/// Without vendor paths, the device seems to have nothing but OpenCL 1.2.
Hardware usable_hardware(std::size_t index, const BackendOptions& options) {
  Hardware hardware = find_hardware().at(index);
  if (find_word("opencl.vendor_paths value", options.setting("opencl.vendor_paths", "on"), {"on", "off"}) == 1)
    hardware.extensions = {};
  return hardware;
}

/// No query says whether a driver takes retargeted PTX.
bool builds_wgmma(Programs& programs) {
  KernelSpec spec{.file = "probes.cl", .entry = "try_wgmma", .group = 128, .for_hopper = true};
  try {
    programs.kernel(spec.define("LOCAL_BYTES", kHopperLocalBytes));
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

ClDevice::ClDevice(std::size_t index, const BackendOptions& options)
    : hardware_(usable_hardware(index, options)),
      context_(
          create("clCreateContext", clReleaseContext, clCreateContext, nullptr, 1, &hardware_.id, nullptr, nullptr)),
      queue_(create("clCreateCommandQueue", clReleaseCommandQueue, clCreateCommandQueue, context_.get(), hardware_.id,
                    CL_QUEUE_PROFILING_ENABLE)),
      programs_(hardware_, context_) {
  hardware_.extensions.wgmma = hardware_.extensions.wgmma && builds_wgmma(programs_);
}

ClDevice::~ClDevice() {
  clFinish(queue());
}

Memory ClDevice::make_memory(int64_t bytes, const void* contents) const {
  check_buffer_size(bytes, "packing the constants");
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents == nullptr ? 0 : CL_MEM_COPY_HOST_PTR);
  cl_int status = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(context(), flags, std::max<int64_t>(bytes, 1), const_cast<void*>(contents), &status);
  if (status == CL_INVALID_BUFFER_SIZE || status == CL_OUT_OF_RESOURCES) {
    throw Unsupported(fmt::format("the device is out of memory: it refuses a buffer of {} bytes with OpenCL error {}",
                                  bytes, status));
  }
  check(status, "clCreateBuffer");
  return {memory, clReleaseMemObject};
}

void ClDevice::check_buffer_size(int64_t bytes, const std::string& label) const {
  if (bytes <= hardware_.largest_buffer) return;
  throw Unsupported(fmt::format("{} needs a buffer of {} bytes, and the device's have at most {}", label, bytes,
                                hardware_.largest_buffer));
}

std::unique_ptr<Buffer> ClDevice::allocate(int64_t bytes, Guard guard, const std::string& label) {
  check_buffer_size(bytes, guard == Guard::none ? label : label + " with the margins for memory checks");
  return std::make_unique<ClBuffer>(queue_, make_memory(bytes), bytes);
}

void ClDevice::enqueue(cl_kernel kernel, std::span<const cl_mem> buffers, std::span<const std::byte> value,
                       int64_t groups, int64_t group) const {
  cl_uint position = 0;
  for (const cl_mem& buffer : buffers) {
    check(clSetKernelArg(kernel, position++, sizeof(cl_mem), &buffer), "clSetKernelArg");
  }
  check(clSetKernelArg(kernel, position, value.size(), value.data()), "clSetKernelArg");
  const auto local = static_cast<std::size_t>(group);
  const auto global = static_cast<std::size_t>(groups * group);
  check(clEnqueueNDRangeKernel(queue(), kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr), "starting a kernel");
}

void ClDevice::finish() {
  check(clFinish(queue()), "clFinish");
}

SharedDevice make_shared_device(std::size_t device_index, const BackendOptions& options) {
  auto device = std::make_unique<ClDevice>(device_index, options);
  SharedDevice shared{nullptr, device->context(), device->hardware().id, device->queue()};
  shared.device = std::move(device);
  return shared;
}

}  // namespace layercheck::opencl
