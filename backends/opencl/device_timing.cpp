// The parts of ClDevice that read its clock, and hold that against the host's.

#include <chrono>
#include <utility>

#include "backends/opencl/cl_device.hpp"
#include "core/error.hpp"

namespace layercheck::opencl {
namespace {

constexpr cl_int kLingerRounds = 20000;
/// How often the clocks may disagree in a row. A counter that wraps, or a busy host, explains a few times.
constexpr int kClockAttempts = 5;

[[noreturn]] void refuse_clock(double device_seconds, double host_seconds) {
  throw Unsupported(fmt::format(
      "the device's time stamps are wrong: they give {:.3g} s for work that took {:.3g} s by the host's clock",
      device_seconds, host_seconds));
}

}  // namespace

bool ClDevice::Interval::is_possible() const {
  constexpr double kDrift = 1.05;
  return device > 0 && device <= kDrift * host;
}

void ClDevice::set_timing(bool on) {
  timing_lock_.reset();
  if (on) timing_lock_.emplace(hardware_.info.name);
}

void ClDevice::linger(cl_int rounds) {
  if (linger_) run_probe(*linger_, token_memory(), 1, rounds);
}

/// Intel's driver stamps a marker when it enters the pipeline, and only a real command when it runs. NVIDIA's markers
/// are exact, and there a real command would add microseconds.
Owned<cl_event> ClDevice::mark() {
  cl_event event = nullptr;
  const cl_int zero = 0;
  check(hardware_.device_class == DeviceClass::nvidia
            ? clEnqueueMarkerWithWaitList(queue(), 0, nullptr, &event)
            : clEnqueueFillBuffer(queue(), token_memory(), &zero, sizeof zero, 0, sizeof zero, 0, nullptr, &event),
        "marking the queue");
  return {event, clReleaseEvent};
}

ClDevice::Interval ClDevice::measure_interval(const std::function<void()>& runs) {
  const auto start = std::chrono::steady_clock::now();
  const Owned<cl_event> before = mark();
  runs();
  const Owned<cl_event> after = mark();
  finish();
  const std::chrono::duration<double> host = std::chrono::steady_clock::now() - start;
  const auto stamp = [](const Owned<cl_event>& event, cl_profiling_info which) {
    cl_ulong nanoseconds = 0;
    const cl_int status = clGetEventProfilingInfo(event.get(), which, sizeof nanoseconds, &nanoseconds, nullptr);
    if (status == CL_PROFILING_INFO_NOT_AVAILABLE) throw Unsupported("the device gives no time stamps");
    check(status, "clGetEventProfilingInfo");
    return nanoseconds;
  };
  const cl_profiling_info end =
      hardware_.device_class == DeviceClass::nvidia ? CL_PROFILING_COMMAND_END : CL_PROFILING_COMMAND_START;
  const auto nanoseconds = static_cast<int64_t>(stamp(after, end) - stamp(before, CL_PROFILING_COMMAND_END));
  return {1e-9 * static_cast<double>(nanoseconds), host.count()};
}

/// The host's clock bounds a short run only from above. Stamps that come early or count too slowly show on work so long
/// that the host's own delays are small beside it.
void ClDevice::check_clock_rate() {
  constexpr double kLongEnough = 0.002;
  constexpr double kLongest = 0.1;
  constexpr double kLeastShare = 0.7;
  try {
    linger_ = probe("linger");
    linger(1);
    finish();
  } catch (const std::runtime_error&) {
    linger_.reset();  // Cases can be timed without it, and each sample is still checked.
    return;
  }
  for (int launches = 1, long_failures = 0;;) {
    const Interval interval = measure_interval([&] {
      for (int i = 0; i < launches; ++i) linger(10 * kLingerRounds);
    });
    if (interval.is_possible() && interval.host >= kLongEnough && interval.device >= kLeastShare * interval.host)
      return;
    if (interval.host < kLongest) {
      launches *= 2;
    } else if (++long_failures == kClockAttempts) {
      refuse_clock(interval.device, interval.host);
    }
  }
}

double ClDevice::time(const std::function<void()>& runs) {
  if (!is_clock_checked_ && !hardware_.info.emulated) check_clock_rate();
  is_clock_checked_ = true;
  for (int attempt = 1;; ++attempt) {
    const bool was_flushed = std::exchange(is_flushed_, false);
    // An idle GPU would pass the first mark at once and then wait for the host, which would count as the kernel's time.
    if (hardware_.info.kind != "cpu") linger(kLingerRounds);
    const Interval interval = measure_interval(runs);
    if (interval.is_possible()) return interval.device;
    if (attempt == kClockAttempts) refuse_clock(interval.device, interval.host);
    if (was_flushed) flush_caches();
  }
}

}  // namespace layercheck::opencl
