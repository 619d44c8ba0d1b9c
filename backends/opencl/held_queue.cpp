// The part of ClDevice that finds work which a kernel starts on another queue.

#include <chrono>
#include <future>
#include <thread>

#include "backends/opencl/cl_device.hpp"

namespace layercheck::opencl {

void ClDevice::run_between(std::span<const Transfer> inputs, const std::function<void()>& run, const Transfer& output) {
  // Oclgrind runs nothing until it is waited for.
  if (hardware_.info.emulated) return Device::run_between(inputs, run, output);
  constexpr auto kHeld = std::chrono::milliseconds(10);
  const Owned<cl_event> gate = create("clCreateUserEvent", clReleaseEvent, clCreateUserEvent, context());
  cl_event waited_for = gate.get();
  // From another thread, since an honest `run` may itself wait for the queue.
  const std::future<void> opening = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(kHeld);
    clSetUserEventStatus(waited_for, CL_COMPLETE);
  });
  // The caller's bytes must not be read after an exception has freed them.
  const std::unique_ptr<std::remove_pointer_t<cl_command_queue>, cl_int (*)(cl_command_queue)> draining(queue(),
                                                                                                        clFinish);
  for (const Transfer& input : inputs) {
    check(clEnqueueWriteBuffer(queue(), static_cast<cl_mem>(input.buffer->handle()), CL_FALSE, 0, input.bytes.size(),
                               input.bytes.data(), 1, &waited_for, nullptr),
          "writing a buffer");
  }
  run();
  output.buffer->read(output.bytes);
}

}  // namespace layercheck::opencl
