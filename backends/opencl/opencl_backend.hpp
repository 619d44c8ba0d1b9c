#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "backends/options.hpp"

namespace layercheck::opencl {

/// Every device of every platform; empty if there is no platform.
std::vector<DeviceInfo> list_devices();
/// Why drivers that are installed give no device, a line for each; empty if nothing seems amiss.
std::string missing_driver_hint();
/// The position in list_devices() that `selector` means: empty is the first GPU or else the first device, and anything
/// else is an index or part of a name. Throws NothingToRun.
std::size_t select_device(const std::string& selector);
std::unique_ptr<Backend> make_backend(std::size_t device_index, const BackendOptions& options);

/// A device with its handles, for backends whose kernels come from elsewhere. Its `time` covers whatever they put on
/// the queue, which is in order and has profiling on.
struct SharedDevice {
  std::unique_ptr<Device> device;
  void* context;    ///< cl_context
  void* device_id;  ///< cl_device_id
  void* queue;      ///< cl_command_queue
};
SharedDevice make_shared_device(std::size_t device_index, const BackendOptions& options);

}  // namespace layercheck::opencl
