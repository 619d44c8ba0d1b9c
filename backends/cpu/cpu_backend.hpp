#pragma once

#include <memory>
#include <string_view>

#include "backends/backend.hpp"
#include "backends/options.hpp"

namespace layercheck::cpu {

/// Whether a device's kernels run on the threads of this program's OpenMP.
enum class KernelThreads : uint8_t { ours, unknown };

/// The instruction sets that this build has and this processor runs, best first.
Words instruction_sets();
/// `instruction_set` is one of those.
std::unique_ptr<Backend> make_backend(std::string_view instruction_set, const BackendOptions& options);
/// The host as a device, for backends whose kernels come from elsewhere.
std::unique_ptr<Device> make_device(const BackendOptions& options, KernelThreads kernel_threads = KernelThreads::ours);

}  // namespace layercheck::cpu
