#pragma once

#include <optional>
#include <span>

#include "backends/host/cache_lock.hpp"
#include "backends/opencl/programs.hpp"
#include "backends/options.hpp"

namespace layercheck::opencl {

/// One context and one in-order queue.
class ClDevice final : public Device {
 public:
  ClDevice(std::size_t index, const BackendOptions& options);
  ~ClDevice() override;
  ClDevice(const ClDevice&) = delete;
  ClDevice& operator=(const ClDevice&) = delete;

  DeviceInfo info() const override { return hardware_.info; }
  bool is_host() const override { return false; }
  int64_t alignment() const override { return hardware_.alignment; }
  std::unique_ptr<Buffer> allocate(int64_t bytes, Guard guard, const std::string& label) override;
  void finish() override;
  void run_between(std::span<const Transfer> inputs, const std::function<void()>& run, const Transfer& output) override;
  void set_timing(bool on) override;
  double time(const std::function<void()>& runs) override;
  void flush_caches() override;
  Ceilings measure_ceilings() override;

  const Hardware& hardware() const { return hardware_; }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }
  cl_kernel kernel(const KernelSpec& spec) { return programs_.kernel(spec); }

  /// A buffer that starts as a copy of `contents`, if they are given. Throws Unsupported if there is no room.
  Memory make_memory(int64_t bytes, const void* contents = nullptr) const;
  /// Every kernel takes its buffers and then one value.
  void enqueue(cl_kernel kernel, std::span<const cl_mem> buffers, std::span<const std::byte> value, int64_t groups,
               int64_t group) const;

 private:
  /// One stretch of the queue by two clocks, in seconds. The host's includes the wait for earlier work.
  struct Interval {
    double device;
    double host;

    bool is_possible() const;
  };

  void check_buffer_size(int64_t bytes, const std::string& label) const;

  // In ceilings.cpp.
  /// The size of the buffer that the memory probes work on: well above the caches.
  int64_t probe_bytes() const;
  cl_mem probe_memory();
  /// A few bytes, for commands that need a buffer and no data.
  cl_mem token_memory();
  /// Built, with as large a work-group as it may have.
  KernelSpec probe(const std::string& entry, const KernelSpec& variant = {});
  void run_probe(const KernelSpec& spec, cl_mem memory, int64_t groups, cl_int value);
  double copy_rate();
  double multiply_rate(const KernelSpec& variant, double item_flops_per_round);

  // In device_timing.cpp.
  void linger(cl_int rounds);
  Owned<cl_event> mark();
  Interval measure_interval(const std::function<void()>& runs);
  void check_clock_rate();

  Hardware hardware_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Programs programs_;
  Memory probe_memory_;
  Memory token_memory_;
  std::optional<KernelSpec> linger_;  ///< Absent if it does not run.
  bool is_clock_checked_ = false;
  bool is_flushed_ = false;  ///< Since the last `time`.
  std::optional<CacheLock> timing_lock_;
};

}  // namespace layercheck::opencl
