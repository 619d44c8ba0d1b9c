#pragma once

#include <string>

#include "core/text.hpp"

namespace layercheck {

/// A user's lone OpenCL kernel: the config's `opencl_kernel`. Arguments and sizes are expressions over the problem.
struct UserKernel {
  std::string file;
  std::string entry;
  Words arguments;
  Words global;
  Words local;  ///< Empty leaves it to the driver.
  std::string build_options;

  bool operator==(const UserKernel&) const = default;
};

}  // namespace layercheck
