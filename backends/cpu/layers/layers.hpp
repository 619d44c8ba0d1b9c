#pragma once

// Each layer's kernel, not yet planned.

#include "backends/cpu/cpu_kernel.hpp"

namespace layercheck::cpu {

using KernelPointer = std::unique_ptr<CpuKernel>;

KernelPointer make_activation(const Target& target);
KernelPointer make_softmax(const Target& target);
KernelPointer make_concatenate(const Target& target);
KernelPointer make_permute(const Target& target);
KernelPointer make_fully_connected(const Target& target, const Problem& problem, const Constants& constants);
KernelPointer make_roi_align(const Target& target);
KernelPointer make_winograd_input_transform(const Target& target, const Problem& problem);
KernelPointer make_winograd_filter_transform(const Target& target);
KernelPointer make_winograd_output_transform(const Target& target, const Problem& problem, const Constants& constants);

/// Chooses the thin one where it suits.
KernelPointer make_gemm(const Target& target, const Problem& problem);
bool suits_thin_gemm(const Isa& isa, const Problem& problem);
KernelPointer make_thin_gemm(const Target& target);

/// Chooses among the next three.
KernelPointer make_convolution(const Target& target, const Problem& problem, const Constants& constants);
KernelPointer make_gemm_convolution(const Target& target, const Problem& problem, const Constants& constants);
KernelPointer make_depthwise_convolution(const Target& target, const Problem& problem, const Constants& constants);
KernelPointer make_winograd_convolution(const Target& target, const Problem& problem, const Constants& constants,
                                        const Pair& tile);

}  // namespace layercheck::cpu
