// The parts of ClDevice that run kernels/probes.cl: its ceilings, and flushing its caches.

#include <algorithm>
#include <bit>
#include <chrono>

#include "backends/opencl/cl_device.hpp"
#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {
namespace {

/// What one work-group of a memory probe moves.
constexpr int64_t kProbeBlockBytes = 8192;
constexpr int kProbeRepeats = 4;
constexpr std::chrono::seconds kLongestProbe{3};

}  // namespace

int64_t ClDevice::probe_bytes() const {
  constexpr int64_t kMebibyte = 1 << 20;
  if (hardware_.info.emulated) return 2 * kProbeBlockBytes;
  // GPUs report their first-level cache, which says nothing of the last.
  const int64_t wanted =
      hardware_.is_gpu() ? 512 * kMebibyte : std::clamp(2 * hardware_.cache_bytes, 64 * kMebibyte, 256 * kMebibyte);
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(wanted, hardware_.largest_buffer / 2)));
}

cl_mem ClDevice::probe_memory() {
  if (!probe_memory_) {
    Memory memory = make_memory(probe_bytes());
    const cl_int pattern = 0x3c5a1e0f;
    check(clEnqueueFillBuffer(queue(), memory.get(), &pattern, sizeof pattern, 0, probe_bytes(), 0, nullptr, nullptr),
          "filling a buffer larger than the caches");
    probe_memory_ = std::move(memory);
  }
  return probe_memory_.get();
}

cl_mem ClDevice::token_memory() {
  if (!token_memory_) token_memory_ = make_memory(sizeof(cl_float16));
  return token_memory_.get();
}

KernelSpec ClDevice::probe(const std::string& entry, const KernelSpec& variant) {
  int64_t most = hardware_.is_gpu() ? std::min<int64_t>(hardware_.largest_group, 256) : 1;
  while (true) {
    KernelSpec spec{"probes.cl", entry, static_cast<int64_t>(std::bit_floor<uint64_t>(most)), variant.definitions};
    try {
      kernel(spec.define("QUADS", kProbeBlockBytes / 16 / spec.group));
      return spec;
    } catch (const KernelTooLarge& excess) {
      most = std::min(excess.largest_group, spec.group / 2);
      if (most < 1) throw;
    }
  }
}

void ClDevice::run_probe(const KernelSpec& spec, cl_mem memory, int64_t groups, cl_int value) {
  enqueue(kernel(spec), {&memory, 1}, std::as_bytes(std::span(&value, 1)), groups, spec.group);
}

void ClDevice::flush_caches() {
  run_probe(probe("read_all"), probe_memory(), probe_bytes() / kProbeBlockBytes, -1);
  is_flushed_ = true;
}

double ClDevice::copy_rate() {
  const KernelSpec spec = probe("copy_half");
  const int64_t half = probe_bytes() / 2;
  const auto copy = [&] { run_probe(spec, probe_memory(), half / kProbeBlockBytes, static_cast<cl_int>(half / 16)); };
  copy();
  double best = 0;
  for (int i = 0; i < kProbeRepeats; ++i) best = std::max(best, 2e-9 * static_cast<double>(half) / time(copy));
  return best;
}

double ClDevice::multiply_rate(const KernelSpec& variant, double item_flops_per_round) {
  constexpr double kLongEnough = 0.004;
  const KernelSpec spec = probe("multiply_rounds", variant);
  const int64_t groups = hardware_.compute_units * 16;
  run_probe(spec, token_memory(), groups, 1);
  cl_int rounds = 16;
  double best = 0;
  for (int long_runs = 0; long_runs < kProbeRepeats;) {
    const auto start = std::chrono::steady_clock::now();
    const double seconds = time([&] { run_probe(spec, token_memory(), groups, rounds); });
    if (seconds < kLongEnough && rounds < 1 << 24) {
      if (std::chrono::steady_clock::now() - start > kLongestProbe) throw Unsupported("the device's clock has stalled");
      rounds *= 2;
      continue;
    }
    ++long_runs;
    best = std::max(best, 1e-9 * item_flops_per_round * rounds * static_cast<double>(groups * spec.group) / seconds);
  }
  return best;
}

Ceilings ClDevice::measure_ceilings() {
  if (hardware_.info.emulated) return {};
  const TimingScope scope(*this);
  Ceilings ceilings{.gbytes_per_s = copy_rate()};
  const int64_t lanes = std::max<int64_t>(hardware_.float_lanes, 2);
  ceilings.gflops[DType::f32] = multiply_rate(KernelSpec().define("VECTOR", "float" + std::to_string(lanes)),
                                              2.0 * 12 * 16 * static_cast<double>(lanes));
  if (!hardware_.extensions.ptx) return ceilings;
  for (const DType dtype : {DType::f16, DType::bf16, DType::qasymm8, DType::qasymm8_signed}) {
    constexpr double kWarp = 32;
    const double step_flops = 2.0 * 16 * 8 * 32 / static_cast<double>(size_of(dtype));
    ceilings.gflops[dtype] = multiply_rate(
        KernelSpec().define("MMA_TYPE", type_code(dtype)).define("INTEGER", !is_float(dtype)), 16 * step_flops / kWarp);
  }
  return ceilings;
}

}  // namespace layercheck::opencl
