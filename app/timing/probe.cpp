#include "app/timing/probe.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "app/timing/stopwatch.hpp"

namespace layercheck {
namespace {

using ProbeVector = float __attribute__((vector_size(16)));

/// Loads, arithmetic and stores that depend on nothing but the core. Reports are compared by its time, so the work
/// must stay as it is from release to release.
[[gnu::noinline, gnu::aligned(64)]] void probe_work(int rounds) {
  std::array<ProbeVector, 64> data{};
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 64
    for (ProbeVector& value : data) value = (value * 0.25F + 0.5F) * value + 0.25F;
    asm volatile("" : : "r"(data.data()) : "memory");
  }
}

double dependent_chain_microseconds() {
  constexpr int kMultiplications = 2000;
  const Stopwatch stopwatch;
  uint64_t value = 3;
  for (int i = 0; i < kMultiplications; ++i) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
  return 1e6 * stopwatch.seconds();
}

CoreProbe probe_this_core() {
  constexpr int kRounds = 128;
  // An interrupt in one of the two chains must not pass for a core that is unusually free.
  const double chain_before = dependent_chain_microseconds();
  probe_work(1);  // Brings its code back into the cache.
  const Stopwatch stopwatch;
  probe_work(kRounds);
  const double microseconds = 1e6 * stopwatch.seconds();
  return {microseconds, microseconds / std::min(chain_before, dependent_chain_microseconds())};
}

}  // namespace

CoreProbe probe_cores(Device& device) {
  CoreProbe worst;
  std::mutex mutex;
  device.on_each_thread([&] {
    const CoreProbe probe = probe_this_core();
    const std::lock_guard lock(mutex);
    worst = {std::max(worst.microseconds, probe.microseconds), std::max(worst.sharing, probe.sharing)};
  });
  return worst;
}

}  // namespace layercheck
