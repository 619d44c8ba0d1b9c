#pragma once

// Why a driver that is installed does not work. OpenCL itself only says that there is no device.

#include "backends/opencl/api.hpp"

namespace layercheck::opencl {

/// What is known to keep this platform from working here; else empty.
std::string platform_obstacle(cl_platform_id platform);

}  // namespace layercheck::opencl
