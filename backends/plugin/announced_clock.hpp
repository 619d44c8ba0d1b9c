#pragma once

#include <functional>
#include <memory>

#include "backends/device.hpp"

namespace layercheck::plugin {

/// A device whose kernels are told, outside the clock, when it starts and stops.
class AnnouncedClock final : public Device {
 public:
  AnnouncedClock(std::unique_ptr<Device> device, std::function<void(bool is_running)> announce)
      : device_(std::move(device)), announce_(std::move(announce)) {}

  double time(const std::function<void()>& runs) override {
    announce_(true);
    double seconds = 0;
    try {
      seconds = device_->time(runs);
    } catch (...) {
      announce_(false);
      throw;
    }
    announce_(false);
    return seconds;
  }

  DeviceInfo info() const override { return device_->info(); }
  bool is_host() const override { return device_->is_host(); }
  int64_t alignment() const override { return device_->alignment(); }
  std::unique_ptr<Buffer> allocate(int64_t bytes, Guard guard, const std::string& label) override {
    return device_->allocate(bytes, guard, label);
  }
  void finish() override { device_->finish(); }
  void run_between(std::span<const Transfer> inputs, const std::function<void()>& run,
                   const Transfer& output) override {
    device_->run_between(inputs, run, output);
  }
  void set_timing(bool on) override { device_->set_timing(on); }
  void on_each_thread(const std::function<void()>& task) override { device_->on_each_thread(task); }
  void flush_caches() override { device_->flush_caches(); }
  Ceilings measure_ceilings() override { return device_->measure_ceilings(); }

 private:
  std::unique_ptr<Device> device_;
  std::function<void(bool)> announce_;
};

}  // namespace layercheck::plugin
