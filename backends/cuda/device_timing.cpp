// The parts of CudaDevice that read its clock.

#include <algorithm>
#include <array>
#include <atomic>

#include "backends/cuda/cuda_device.hpp"
#include "backends/cuda/devices.hpp"

namespace layercheck::cuda {
namespace {

/// The longest that the device waits for the host to queue a run. A run that waits for the device goes on after this.
constexpr uint32_t kLongestHoldNanoseconds = 3'000'000;

Owned make_event() {
  Handle event = nullptr;
  driver().create_event(&event, 0);
  return {event, [](Handle each) { driver().destroy_event.unchecked(each); }};
}

Owned make_shared_word() {
  constexpr unsigned kMappedOnDevice = 2;
  void* word = nullptr;
  driver().allocate_on_host(&word, sizeof(uint32_t), kMappedOnDevice);
  return {word, [](void* each) { driver().free_on_host.unchecked(each); }};
}

double seconds_between(const Owned& start, const Owned& end) {
  float milliseconds = 0;
  driver().milliseconds_between(&milliseconds, start.get(), end.get());
  return 1e-3 * milliseconds;
}

}  // namespace

void CudaDevice::set_timing(bool on) {
  timing_lock_.reset();
  if (on) timing_lock_.emplace(info_.name);
}

void CudaDevice::set_up_clock() {
  if (!driver().record_on_all_streams.exists())
    throw Unsupported("to time all streams, the driver must have CUDA 12.5 or later; this one has " + info_.driver);
  clock_ = {make_shared_word(), make_event(), make_event(), make_event()};
  std::array<double, 9> joins{};
  for (double& join : joins) {
    const Interval idle = measure_interval([] {});
    join = idle.on_all_streams - idle.on_stream;
  }
  std::ranges::sort(joins);
  join_seconds_ = joins[joins.size() / 2];
}

CudaDevice::Interval CudaDevice::measure_interval(const std::function<void()>& runs) {
  Handle context = enter_context(ordinal_);
  const std::atomic_ref<uint32_t> released(*static_cast<uint32_t*>(clock_->released.get()));
  // An idle GPU would pass the start at once and then wait for the host, which would count as the kernel's time.
  released = 0;
  launch(probes_ptx(), "hold", 1, 1, clock_->released.get(), kLongestHoldNanoseconds);
  driver().record_on_stream(clock_->start.get(), kDefaultStream);
  driver().wait_on_all_streams(context, clock_->start.get());
  runs();
  enter_context(ordinal_);
  driver().record_on_stream(clock_->stream_end.get(), kDefaultStream);
  driver().record_on_all_streams(context, clock_->context_end.get());
  released = 1;
  finish();
  return {seconds_between(clock_->start, clock_->stream_end), seconds_between(clock_->start, clock_->context_end)};
}

double CudaDevice::time(const std::function<void()>& runs) {
  enter_context(ordinal_);
  if (!clock_) set_up_clock();
  const Interval interval = measure_interval(runs);
  return std::max(interval.on_stream, interval.on_all_streams - join_seconds_);
}

}  // namespace layercheck::cuda
