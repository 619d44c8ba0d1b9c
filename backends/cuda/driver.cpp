#include "backends/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "backends/device.hpp"

namespace layercheck::cuda {

void* find_driver_function(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : dlsym(library, name);
}

const Driver& driver() {
  static const Driver functions;
  return functions;
}

void check(int status, const char* call) {
  constexpr int kOutOfMemory = 2;
  if (status == 0) return;
  if (status == kOutOfMemory) throw Unsupported("the device is out of memory");
  const char* cause = nullptr;
  driver().describe_error.unchecked(status, &cause);
  throw std::runtime_error(fmt::format("CUDA error {} in {}: {}", status, call, cause == nullptr ? "unknown" : cause));
}

}  // namespace layercheck::cuda
