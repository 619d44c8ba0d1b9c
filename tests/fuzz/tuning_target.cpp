#include <stdexcept>

#include "backends/opencl/tuning.hpp"
#include "backends/opencl/tuning_entries.hpp"
#include "tests/fuzz/targets.hpp"

namespace layercheck::fuzz {

/// The length of the file picks the class of the device.
void read_tuning_file(const std::string& bytes) {
  using opencl::DeviceClass;
  const auto device_class = static_cast<DeviceClass>(bytes.size() % opencl::device_class_names().size());
  opencl::Hardware hardware{.device_class = device_class,
                            .extensions = {.ptx = device_class == DeviceClass::nvidia},
                            .largest_group = 1024,
                            .local_bytes = 64 << 10};
  opencl::Tuning tuning(hardware, kInputFile);

  // A driver may allow a kernel fewer work-items than its device has.
  while (hardware.largest_group > 1) {
    hardware.largest_group /= 2;
    hardware.local_bytes = 32 << 10;
    tuning.fit_into(hardware);
    for (const opencl::Knob& knob : opencl::knobs()) {
      const char* obstacle =
          knob.shrink == nullptr || hardware.extensions.ptx ? nullptr : knob.rule(tuning[knob.name], hardware);
      if (obstacle != nullptr) throw std::logic_error(knob.name + " " + to_string(tuning[knob.name]) + ": " + obstacle);
    }
  }
}

}  // namespace layercheck::fuzz
