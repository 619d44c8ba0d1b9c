#pragma once

// A group norm with the channels innermost, where a row's short runs would waste most of each read.

#include "backends/opencl/plan.hpp"
#include "layers/norms.hpp"

namespace layercheck::opencl {

bool suits_channel_norm(const Norm& layer, const View& src);
/// `scale` and `bias` are dense by channel, and `dst` lies like `src`.
void plan_channel_norm(Plan& plan, const Problem& problem, const View& scale, const View& bias);

}  // namespace layercheck::opencl
