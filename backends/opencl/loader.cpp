#include "backends/opencl/loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

namespace layercheck::opencl {

const Loader& open_loader() {
  static const Loader loader = [] {
    std::string failure;
    // Vendors' drivers for boards often come under the second name only.
    for (const std::string name : {"libOpenCL.so.1", "libOpenCL.so"}) {
      if (dlopen(name.c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return Loader{true, ""};
      const std::string error = dlerror();
      if (!error.starts_with(name + ": cannot open")) failure = error;
    }
    return Loader{false, failure};
  }();
  return loader;
}

void* find_function(const char* name) {
  open_loader();
  void* function = dlsym(RTLD_DEFAULT, name);  // A preloaded library, such as Oclgrind's, comes first.
  if (function == nullptr) throw std::runtime_error(fmt::format("the OpenCL library lacks {}", name));
  return function;
}

}  // namespace layercheck::opencl
