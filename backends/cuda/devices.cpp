#include "backends/cuda/devices.hpp"

#include <array>
#include <fstream>
#include <map>
#include <mutex>

#include "backends/cuda/cuda_device.hpp"
#include "core/error.hpp"

namespace layercheck::cuda {
namespace {

/// Empty if the driver works.
std::string driver_obstacle() {
  if (!driver().init.exists()) return "NVIDIA's driver, libcuda.so.1, was not found";
  try {
    driver().init(0);
    return {};
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

int device_at(int ordinal) {
  int device = 0;
  driver().get_device(&device, ordinal);
  return device;
}

/// The API tells only which CUDA it implements. The kernel module has the driver's release.
std::string driver_version() {
  int version = 0;
  driver().version(&version);
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return fmt::format("CUDA {}.{}{}", version / 1000, version % 1000 / 10, release.empty() ? "" : ", " + release);
}

class BareBackend final : public Backend {
 public:
  explicit BareBackend(int ordinal) : ordinal_(ordinal) {}

  Device& device() override { return *(device_ ? device_ : device_ = make_device(ordinal_)); }
  DeviceInfo info() override { return describe_device(ordinal_); }
  std::string limit_reason(const Problem& /*problem*/) override { return kNoKernels; }
  std::string unsupported_reason(const Problem& /*problem*/) override { return kNoKernels; }
  std::unique_ptr<Kernel> prepare(const Problem& /*problem*/, const Constants& /*constants*/) override {
    throw Unsupported(kNoKernels);
  }

 private:
  static constexpr const char* kNoKernels = "CUDA has no built-in kernels: give a --plugin, or use torch:cuda";

  int ordinal_;
  std::unique_ptr<Device> device_;  ///< Only on demand, since a context takes much of the device's memory.
};

}  // namespace

int device_attribute(int ordinal, Attribute attribute) {
  int value = 0;
  driver().device_attribute(&value, attribute, device_at(ordinal));
  return value;
}

int count_devices() {
  int count = 0;
  if (driver_obstacle().empty()) driver().count_devices(&count);
  return count;
}

DeviceInfo describe_device(int ordinal) {
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, device_at(ordinal));
  const auto number = [&](Attribute attribute) { return std::to_string(device_attribute(ordinal, attribute)); };
  return {.name = name.data(),
          .kind = "gpu",
          .driver = driver_version(),
          .details = {{"platform", "CUDA"},
                      {"compute_capability", number(Attribute::major) + "." + number(Attribute::minor)},
                      {"compute_units", number(Attribute::multiprocessors)}}};
}

int select_device(const std::string& selector) {
  const bool is_ordinal = selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string::npos;
  Words names;
  for (int ordinal = 0, count = count_devices(); ordinal < count; ++ordinal) {
    const std::string name = describe_device(ordinal).name;
    if (is_ordinal ? selector.empty() || selector == std::to_string(ordinal)
                   : lowercase(name).find(lowercase(selector)) != std::string::npos) {
      return ordinal;
    }
    names.push_back(fmt::format("{} ({})", ordinal, name));
  }
  if (!names.empty())
    throw NothingToRun(fmt::format(R"(no CUDA device matches "{}"; there are: {})", selector, join(names, ", ")));
  const std::string obstacle = driver_obstacle();
  throw NothingToRun("there is no CUDA device" + (obstacle.empty() ? "" : ": " + obstacle));
}

void* enter_context(int ordinal) {
  // Kept until the process ends: a plugin's own state may live in them.
  static std::map<int, Handle> contexts;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Handle& context = contexts[ordinal];
  if (context == nullptr) driver().retain_primary_context(&context, device_at(ordinal));
  driver().set_context(context);
  return context;
}

std::unique_ptr<Device> make_device(int ordinal) {
  return std::make_unique<CudaDevice>(ordinal);
}

void* kernel_stream() {
  return kDefaultStream;
}

std::unique_ptr<Backend> make_bare_backend(int ordinal) {
  return std::make_unique<BareBackend>(ordinal);
}

}  // namespace layercheck::cuda
