#pragma once

// Each layer's kernel, not yet planned.

#include "backends/cpu/cpu_kernel.hpp"
#include "backends/layer_entry.hpp"

namespace layercheck::cpu {

using KernelPointer = std::unique_ptr<CpuKernel>;

using KernelEntry = LayerEntry<KernelPointer(const Target&, const Problem&, const Constants&)>;
using Kernels = LayerTable<KernelEntry>;

/// An entry's function, for a kernel whose constructor takes the first one, two or three of its arguments.
template <class KernelType>
KernelPointer construct(const Target& target, const Problem& problem, const Constants& constants) {
  if constexpr (std::is_constructible_v<KernelType, Target>) {
    return std::make_unique<KernelType>(target);
  } else if constexpr (std::is_constructible_v<KernelType, Target, Problem>) {
    return std::make_unique<KernelType>(target, problem);
  } else {
    return std::make_unique<KernelType>(target, problem, constants);
  }
}

// The kernels that a layer chooses among.
bool suits_thin_gemm(const Isa& isa, const Problem& problem);
KernelPointer make_global_pooling(const Target& target, const Problem& problem);
KernelPointer make_thin_gemm(const Target& target);
KernelPointer make_integer_gemm(const Target& target, const Problem& problem);
KernelPointer make_gemm_convolution(const Target& target, const Problem& problem, const Constants& constants);
KernelPointer make_depthwise_convolution(const Target& target, const Problem& problem, const Constants& constants);
KernelPointer make_winograd_convolution(const Target& target, const Problem& problem, const Constants& constants,
                                        const Pair& tile);

}  // namespace layercheck::cpu
