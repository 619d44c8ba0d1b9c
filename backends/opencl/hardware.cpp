#include "backends/opencl/hardware.hpp"

#include <CL/cl_ext.h>

#include <algorithm>

#include "backends/opencl/opencl_backend.hpp"
#include "core/error.hpp"

namespace layercheck::opencl {
namespace {

template <class Value>
int64_t device_number(cl_device_id id, cl_device_info name) {
  return static_cast<int64_t>(query<Value>(clGetDeviceInfo, id, name));
}

/// Many Adrenos have one name, and their number only in the version: "OpenCL 3.0 Adreno(TM) 730".
std::string device_model(const std::string& name, const std::string& version) {
  const std::size_t at = version.find("Adreno");
  return at == std::string::npos ? name : version.substr(at);
}

int64_t largest_1d_group(cl_device_id id) {
  std::vector<std::size_t> extents(device_number<cl_uint>(id, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(
      clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents.size() * sizeof(std::size_t), extents.data(), nullptr),
      "a query");
  return std::min(static_cast<int64_t>(extents.at(0)), device_number<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

DeviceInfo describe_device(cl_device_id id, cl_platform_id platform) {
  const auto text = [id](cl_device_info name) { return query_text(clGetDeviceInfo, id, name); };
  const auto type = query<cl_device_type>(clGetDeviceInfo, id, CL_DEVICE_TYPE);
  DeviceInfo info{.name = text(CL_DEVICE_NAME), .kind = "accelerator", .driver = text(CL_DRIVER_VERSION)};
  if ((type & CL_DEVICE_TYPE_CPU) != 0) info.kind = "cpu";
  if ((type & CL_DEVICE_TYPE_GPU) != 0) info.kind = "gpu";
  info.details = {{"vendor", text(CL_DEVICE_VENDOR)},
                  {"platform", query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME)},
                  {"language", text(CL_DEVICE_OPENCL_C_VERSION)}};
  info.details["model"] = device_model(info.name, text(CL_DEVICE_VERSION));
  // Any of the three may be the only one that changes with a release. Mali's driver version is just "2.0".
  info.details["driver_identity"] = replace_all(
      join({info.driver, text(CL_DEVICE_VERSION), query_text(clGetPlatformInfo, platform, CL_PLATFORM_VERSION)}, "; "),
      '\n', ' ');
  info.emulated = info.details["platform"] == "Oclgrind";
  return info;
}

Extensions find_extensions(cl_device_id id) {
  const std::string offered = query_text(clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS);
  const std::string version = query_text(clGetDeviceInfo, id, CL_DEVICE_VERSION);
  const auto offers = [&](const char* name) { return offered.find(name) != std::string::npos; };
  Extensions found;
  found.halves =
      offers("cl_khr_fp16") && (device_number<cl_device_fp_config>(id, CL_DEVICE_HALF_FP_CONFIG) & CL_FP_DENORM) != 0;
  // Compilers show these two only in a later version of the language.
  const bool is_third = version.starts_with("OpenCL 3.");
  found.sub_groups = is_third && offers("cl_khr_subgroup");
  found.integer_dots = is_third && offers("cl_khr_integer_dot_product");
  if (found.sub_groups || found.integer_dots) found.build_options = "-cl-std=CL3.0";
  return found;
}

Hardware inspect_device(cl_device_id id, cl_platform_id platform) {
  Hardware found{.id = id, .info = describe_device(id, platform)};
  found.compute_units = device_number<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  found.largest_group = largest_1d_group(id);
  found.local_bytes = device_number<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE);
  found.cache_bytes = device_number<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  found.largest_buffer = device_number<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  found.argument_bytes = device_number<std::size_t>(id, CL_DEVICE_MAX_PARAMETER_SIZE);
  found.alignment = std::max<int64_t>(device_number<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 64);
  found.float_lanes = device_number<cl_uint>(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  found.divides_exactly =
      (device_number<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  found.info.details["compute_units"] = std::to_string(found.compute_units);

  if (query_text(clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") != std::string::npos) {
    found.device_class = DeviceClass::nvidia;
    const int64_t generation = device_number<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    found.extensions.ptx = generation >= 8;
    found.extensions.wgmma = generation == 9;
  } else if (found.info.kind != "cpu" && found.largest_group >= 64) {
    found.device_class = DeviceClass::other_gpu;
    if (!found.info.emulated) found.extensions = find_extensions(id);
  }
  return found;
}

/// `get` is clGetPlatformIDs or a bound clGetDeviceIDs. Both report an empty list as an error.
template <class Id, class Get>
std::vector<Id> listed_ids(const Get& get) {
  cl_uint count = 0;
  if (get(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  check(get(count, ids.data(), nullptr), "listing devices");
  return ids;
}

}  // namespace

Words Extensions::names() const {
  Words used;
  if (halves) used.emplace_back("fp16");
  if (sub_groups) used.emplace_back("sub_groups");
  if (integer_dots) used.emplace_back("integer_dot_product");
  return used;
}

std::vector<cl_platform_id> find_platforms() {
  if (!open_loader().is_open) return {};
  return listed_ids<cl_platform_id>(clGetPlatformIDs);
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  return listed_ids<cl_device_id>([platform](cl_uint room, cl_device_id* ids, cl_uint* count) {
    return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, ids, count);
  });
}

std::vector<Hardware> find_hardware() {
  std::vector<Hardware> found;
  for (cl_platform_id platform : find_platforms()) {
    for (cl_device_id id : devices_of(platform)) found.push_back(inspect_device(id, platform));
  }
  return found;
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const Hardware& each : find_hardware()) devices.push_back(each.info);
  return devices;
}

std::size_t select_device(const std::string& selector) {
  const std::vector<DeviceInfo> devices = list_devices();
  const bool is_index = selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string::npos;
  Words names;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (selector.empty() && devices[i].kind == "gpu") return i;
    if (is_index ? selector == std::to_string(i)
                 : lowercase(devices[i].name).find(lowercase(selector)) != std::string::npos) {
      return i;
    }
    names.push_back(fmt::format("{} ({})", i, devices[i].name));
  }
  if (selector.empty() && !devices.empty()) return 0;
  const std::string hint = missing_driver_hint();
  if (devices.empty() && hint.empty()) {
    throw NothingToRun("there is no OpenCL device; install a driver (pocl-opencl-icd runs on any CPU)");
  }
  const std::string problem =
      devices.empty() ? "there is no OpenCL device"
                      : fmt::format(R"(no OpenCL device matches "{}"; there are: {})", selector, join(names, ", "));
  throw NothingToRun(hint.empty() ? problem : problem + "\n" + hint);
}

}  // namespace layercheck::opencl
