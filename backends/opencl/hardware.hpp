#pragma once

#include <vector>

#include "backends/device.hpp"
#include "backends/opencl/api.hpp"
#include "core/text.hpp"

namespace layercheck::opencl {

/// Decides the default tuning.
enum class DeviceClass : uint8_t { nvidia, other_gpu, cpu };

/// A work-group may have this much on Hopper, whose driver reports only 48 KB.
constexpr int64_t kHopperLocalBytes = 224 << 10;

/// Optional parts of OpenCL that the portable kernels use on a GPU.
struct Extensions {
  bool halves = false;  ///< cl_khr_fp16, with subnormals.
  bool sub_groups = false;
  bool integer_dots = false;
  std::string build_options;

  Words names() const;
};

/// What the queries say about one device.
struct Hardware {
  cl_device_id id = nullptr;
  DeviceInfo info;
  DeviceClass device_class = DeviceClass::cpu;
  bool has_ptx = false;  ///< An NVIDIA GPU from Ampere on.
  bool is_hopper = false;
  Extensions extensions;
  bool divides_exactly = false;
  int64_t compute_units = 0;
  int64_t largest_group = 0;
  int64_t local_bytes = 0;
  int64_t cache_bytes = 0;
  int64_t largest_buffer = 0;
  int64_t argument_bytes = 0;  ///< Of one kernel.
  int64_t alignment = 0;
  int64_t float_lanes = 0;

  bool is_gpu() const { return device_class != DeviceClass::cpu; }
  const std::string& driver_identity() const { return info.details.at("driver_identity"); }
};

std::vector<cl_platform_id> find_platforms();
std::vector<cl_device_id> devices_of(cl_platform_id platform);
/// In the order of list_devices().
std::vector<Hardware> find_hardware();

}  // namespace layercheck::opencl
