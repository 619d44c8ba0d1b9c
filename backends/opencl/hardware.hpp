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
/// Of a compute unit of NVIDIA's.
constexpr int64_t kNvidiaRegisters = 1 << 16;

/// What the kernels use on a GPU beyond OpenCL 1.2.
struct Extensions {
  bool ptx = false;     ///< Of NVIDIA's GPUs from Ampere on.
  bool wgmma = false;   ///< Hopper's own instructions and local memory.
  bool halves = false;  ///< cl_khr_fp16, with subnormals.
  bool sub_groups = false;
  bool integer_dots = false;
  std::string build_options;

  /// Of those that the portable kernels use.
  Words names() const;
};

/// What the queries say about one device.
struct Hardware {
  cl_device_id id = nullptr;
  DeviceInfo info;
  DeviceClass device_class = DeviceClass::cpu;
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
