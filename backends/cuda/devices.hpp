#pragma once

// CUDA is a device for plugins' kernels. It has none of its own.

#include <memory>
#include <string>

#include "backends/backend.hpp"

namespace layercheck::cuda {

/// 0 without a driver that works.
int count_devices();
DeviceInfo describe_device(int ordinal);
/// The ordinal that `selector` means: empty is 0, and anything else an ordinal or part of a name. Throws NothingToRun.
int select_device(const std::string& selector);

/// Makes the device's primary context, which the CUDA runtime uses too, current on this thread. Returns it.
void* enter_context(int ordinal);
/// A buffer's handle is its address on the device. Waits, transfers and `time` cover every stream of that context.
std::unique_ptr<Device> make_device(int ordinal);
/// The stream on which the clock is most exact.
void* kernel_stream();

/// Describes the device, and declines every case.
std::unique_ptr<Backend> make_bare_backend(int ordinal);

}  // namespace layercheck::cuda
