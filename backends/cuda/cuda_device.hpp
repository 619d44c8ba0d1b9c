#pragma once

#include <map>
#include <optional>
#include <string>

#include "backends/cuda/driver.hpp"
#include "backends/device.hpp"
#include "backends/host/cache_lock.hpp"

namespace layercheck::cuda {

int device_attribute(int ordinal, Attribute attribute);

inline Address address_of(const void* handle) {
  return reinterpret_cast<Address>(handle);
}

/// A GPU's primary context.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal);

  DeviceInfo info() const override { return info_; }
  bool is_host() const override { return false; }
  int64_t alignment() const override { return 256; }
  std::unique_ptr<Buffer> allocate(int64_t bytes, Guard guard, const std::string& label) override;
  void finish() override;
  void set_timing(bool on) override;
  double time(const std::function<void()>& runs) override;
  void flush_caches() override;
  Ceilings measure_ceilings() override;

 private:
  /// What `time` needs on the device.
  struct Clock {
    Owned released;  ///< A word in the host's memory, for which the kernel `hold` waits.
    Owned start;
    Owned stream_end;
    Owned context_end;
  };

  /// From the start of some runs to their end, in seconds.
  struct Interval {
    double on_stream;
    double on_all_streams;
  };

  /// Every probe takes an address and a number.
  void launch(std::string_view ptx, const char* entry, int blocks, int threads, const void* memory, uint32_t number);

  // In device_timing.cpp.
  void set_up_clock();
  Interval measure_interval(const std::function<void()>& runs);

  // In ceilings.cpp.
  void* probe_memory();
  double best_seconds(const std::function<void()>& run);
  double multiply_rate(DType dtype);

  int ordinal_;
  DeviceInfo info_;
  std::map<std::string, Owned, std::less<>> modules_;  ///< By their PTX.
  std::unique_ptr<Buffer> probe_memory_;
  std::optional<Clock> clock_;
  double join_seconds_ = 0;  ///< What it takes to learn that all streams are done.
  std::optional<CacheLock> timing_lock_;
};

/// probes.ptx
std::string_view probes_ptx();

}  // namespace layercheck::cuda
