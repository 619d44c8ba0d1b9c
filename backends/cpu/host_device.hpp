#pragma once

#include <memory>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/device.hpp"

namespace layercheck::cpu {

/// The host, described and measured as `threads` cores that run `isa`.
std::unique_ptr<Device> make_host_device(const Isa& isa, int threads, KernelThreads kernel_threads);

}  // namespace layercheck::cpu
