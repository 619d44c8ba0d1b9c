#pragma once

// A group norm whose groups are too long for registers, with one read.

#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {

/// `scale` and `bias` are dense by channel, and `dst` lies like `src`. False if the kernel does not suit the problem.
bool try_held_norm(Plan& plan, const Problem& problem, const View& scale, const View& bias);

}  // namespace layercheck::opencl
