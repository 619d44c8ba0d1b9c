#include "backends/opencl/missing_devices.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/opencl/hardware.hpp"
#include "backends/opencl/opencl_backend.hpp"
#include "core/error.hpp"

namespace layercheck::opencl {
namespace {

std::filesystem::path path_in_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path pocl_cache_folder() {
  if (auto folder = path_in_environment("POCL_CACHE_DIR"); !folder.empty()) return folder;
  if (const auto cache = path_in_environment("XDG_CACHE_HOME"); !cache.empty()) return cache / "pocl/kcache";
  const std::filesystem::path home = path_in_environment("HOME");
  return home.empty() ? "/tmp/pocl/kcache" : home / ".cache/pocl/kcache";
}

std::error_code try_writing_in(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return error;
  std::string trial = folder / "trial-XXXXXX";
  if (mkdtemp(trial.data()) == nullptr) return {errno, std::generic_category()};
  std::filesystem::remove(trial, error);
  return error;
}

std::filesystem::path vendors_folder() {
  const std::filesystem::path folder = path_in_environment("OCL_ICD_VENDORS");
  return folder.empty() ? "/etc/OpenCL/vendors" : folder;
}

/// A machine with neither a loader nor a driver lacks nothing.
std::string missing_loader_hint() {
  if (!open_loader().failure.empty()) return "The OpenCL library does not load: " + open_loader().failure;
  std::error_code absent;
  if (std::filesystem::is_empty(vendors_folder(), absent) || absent) return {};
  return "An OpenCL driver is registered, but its loader libOpenCL.so.1 is missing; install ocl-icd-libopencl1.";
}

/// The loader skips these without a word.
Words unloadable_drivers() {
  Words lines;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(vendors_folder(), absent)) {
    std::string library;
    if (entry.path().extension() != ".icd" || !std::getline(std::ifstream(entry.path()), library)) continue;
    if (dlopen(library.c_str(), RTLD_LAZY) != nullptr) continue;
    lines.push_back(fmt::format("The OpenCL driver of {} does not load: {}", entry.path().string(), dlerror()));
  }
  return lines;
}

bool has_unregistered_nvidia_gpu(const std::vector<Hardware>& devices) {
  return std::filesystem::exists("/dev/nvidiactl") &&
         std::none_of(devices.begin(), devices.end(),
                      [](const Hardware& each) { return each.device_class == DeviceClass::nvidia; });
}

}  // namespace

std::string platform_obstacle(cl_platform_id platform) {
  if (query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME) != "Portable Computing Language") return {};
  const std::filesystem::path folder = pocl_cache_folder();
  const std::error_code error = try_writing_in(folder);
  if (!error) return {};
  return fmt::format(
      "The OpenCL driver PoCL cannot write to its cache folder {}: {}. Set POCL_CACHE_DIR or XDG_CACHE_HOME to a "
      "writable folder.",
      folder.string(), error.message());
}

std::string missing_driver_hint() {
  if (!open_loader().is_open) return missing_loader_hint();
  const std::vector<Hardware> devices = find_hardware();
  Words lines = unloadable_drivers();
  for (cl_platform_id platform : find_platforms()) {
    if (std::string obstacle = platform_obstacle(platform); !obstacle.empty()) {
      lines.push_back(std::move(obstacle));
    } else if (devices.empty()) {  // Beside one that works, a driver for hardware that is absent is usual.
      lines.push_back(
          fmt::format("The OpenCL driver {} is installed, but finds no device that this user may use. pocl-opencl-icd "
                      "runs on any CPU.",
                      query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME)));
    }
  }
  if (has_unregistered_nvidia_gpu(devices)) {
    lines.emplace_back(
        "This machine has an NVIDIA GPU, but its OpenCL driver is not registered. To register it for this shell:\n"
        "  export OCL_ICD_VENDORS=$(mktemp -d); echo libnvidia-opencl.so.1 > $OCL_ICD_VENDORS/nvidia.icd");
  }
  return join(lines, "\n");
}

}  // namespace layercheck::opencl
