#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "core/dtype.hpp"

namespace layercheck {

/// A limit of the device that shows only once a case is under way, such as its memory. The case is `unsupported`.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Memory on a device. Transfers block, and are ordered after earlier runs.
class Buffer {
 public:
  virtual ~Buffer() = default;

  virtual int64_t size() const = 0;
  /// The address on the host; the cl_mem on OpenCL.
  virtual void* handle() const = 0;
  virtual void write(std::span<const std::byte> bytes, int64_t offset = 0) = 0;
  virtual void read(std::span<std::byte> bytes, int64_t offset = 0) const = 0;
  /// A window that starts at a multiple of Device::alignment(). This buffer is no slice itself and outlives the window.
  virtual std::unique_ptr<Buffer> slice(int64_t offset, int64_t bytes) = 0;
};

/// A buffer, and the bytes on the host that go to its start or come from there.
struct Transfer {
  Buffer* buffer;
  std::span<std::byte> bytes;
};

/// The end of a host buffer that touches an inaccessible page.
enum class Guard : uint8_t { none, after, before };

struct DeviceInfo {
  std::string name;
  std::string kind;  ///< "cpu", "gpu" or "accelerator"
  std::string driver;
  bool emulated = false;  ///< Times mean nothing.
  /// Anything else that a report should record, such as the vendor, the instruction set or the tuning file.
  std::map<std::string, std::string> details;
};

/// The fastest that the device was measured to go.
struct Ceilings {
  std::map<DType, double> gflops;  ///< By input type; a type without an entry is bound by f32's.
  double gbytes_per_s = 0;         ///< Reads plus writes, of data far larger than the caches.
};

/// Where kernels run: memory, synchronization and the clock. Several backends may share one.
class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceInfo info() const = 0;
  /// Whether a buffer's handle is an address, and guards work.
  virtual bool is_host() const = 0;
  virtual int64_t alignment() const = 0;
  /// With Guard::after the start is aligned only as far as `bytes` allows. `label` names the buffer in fault messages.
  virtual std::unique_ptr<Buffer> allocate(int64_t bytes, Guard guard, const std::string& label) = 0;
  /// Waits for every run so far.
  virtual void finish() = 0;
  /// Sends `inputs`, calls `run` and fetches `output`, so that work which is not in line with the transfers misses
  /// them. A device with a queue holds that back until `run` has had time to start such work.
  virtual void run_between(std::span<const Transfer> inputs, const std::function<void()>& run, const Transfer& output) {
    for (const Transfer& input : inputs) input.buffer->write(input.bytes);
    run();
    output.buffer->read(output.bytes);
  }

  /// Brackets a series of `time` calls; the host pins its threads in between.
  virtual void set_timing(bool on) = 0;
  /// The seconds that the device spends on the runs which `runs` starts, by the device's own clock.
  /// It may call `runs` again for a sample that the clock got wrong, and throws Unsupported if the clock stays wrong.
  virtual double time(const std::function<void()>& runs) = 0;
  /// Runs `task` on each host thread that runs kernels, as far as the device knows them.
  virtual void on_each_thread(const std::function<void()>& task) { task(); }
  virtual void flush_caches() = 0;
  /// Takes a fraction of a second.
  virtual Ceilings measure_ceilings() = 0;
};

class TimingScope {
 public:
  explicit TimingScope(Device& device) : device_(device) { device_.set_timing(true); }
  TimingScope(const TimingScope&) = delete;
  TimingScope& operator=(const TimingScope&) = delete;
  ~TimingScope() { device_.set_timing(false); }

  Device& device() const { return device_; }

 private:
  Device& device_;
};

}  // namespace layercheck
