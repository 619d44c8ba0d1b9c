#pragma once

// Ways to compute a convolution's direct sum that suit only some problems.

#include "backends/cpu/layers/layers.hpp"

namespace layercheck::cpu {

bool suits_planar_convolution(const Isa& isa, const Problem& problem);
KernelPointer make_planar_convolution(const Target& target, const Problem& problem, const Constants& constants);

bool suits_zoned_convolution(const Problem& problem);
KernelPointer make_zoned_convolution(const Target& target, const Problem& problem, const Constants& constants);

}  // namespace layercheck::cpu
