// The parts of CudaDevice that measure its ceilings and flush its caches.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "backends/cuda/cuda_device.hpp"
#include "backends/cuda/devices.hpp"
#include "core/text.hpp"

namespace layercheck::cuda {
namespace {

/// Well above any GPU's last cache.
constexpr int64_t kProbeBytes = 512 << 20;
constexpr int kAccumulators = 128;
constexpr int kMultiplyThreads = 128;

/// The body of a loop that does nothing but multiply, into the registers d0 to d127.
struct MultiplyLoop {
  const char* ptx_version;
  const char* target;
  double flops_per_block;
  std::string body;
};

std::string register_list(int first, int count) {
  Words names;
  for (int i = first; i < first + count; ++i) names.push_back(fmt::format("d{}", i));
  return "{" + join(names, ", ") + "}";
}

/// `line` for every `step`th accumulator. In it, {0} is that one's number and {1} a list of `step` from there on.
std::string for_accumulators(const std::string& line, int step = 1) {
  std::string text;
  for (int i = 0; i < kAccumulators; i += step)
    text += fmt::format(fmt::runtime(line), i, register_list(i, step)) + "\n";
  return text;
}

const char* matrix_types(DType dtype) {
  if (dtype == DType::f16) return "f32.f16.f16";
  if (dtype == DType::bf16) return "f32.bf16.bf16";
  return is_fp8(dtype) ? "f32.e4m3.e4m3" : "s32.s8.s8";
}

/// The fastest instruction for that type. `capability` is 80 for compute capability 8.0.
MultiplyLoop multiply_loop(DType dtype, int capability) {
  if (dtype == DType::f32)
    return {"6.0", "sm_50", 2.0 * kAccumulators * kMultiplyThreads, for_accumulators("fma.rn.f32 d{0}, d{0}, x, x;")};
  const int64_t depth = 32 / size_of(dtype);
  const std::string types = matrix_types(dtype);
  if (capability == 90) {
    const char* options = size_of(dtype) == 2 ? ", 1, 1, 0, 0" : is_fp8(dtype) ? ", 1, 1" : "";
    const std::string product = fmt::format("wgmma.mma_async.sync.aligned.m64n256k{}.{} {}, tiles, tiles, 1{};\n",
                                            depth, types, register_list(0, kAccumulators), options);
    return {"8.0", "sm_90a", 4 * 2.0 * 64 * 256 * static_cast<double>(depth),
            "wgmma.fence.sync.aligned;\n" + product + product + product + product +
                "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n"};
  }
  constexpr double kProductsPerBlock = 32 * 4;
  const double flops = kProductsPerBlock * 2 * 16 * 8 * static_cast<double>(depth);
  const std::string product = fmt::format("mma.sync.aligned.m16n8k{}.row.col.{}.{}", depth, types, types.substr(0, 3));
  const std::string body = for_accumulators(product + " {1}, {{x, x, x, x}}, {{x, x}}, {1};", 4);
  return is_fp8(dtype) ? MultiplyLoop{"8.4", "sm_89", flops, body} : MultiplyLoop{"7.0", "sm_80", flops, body};
}

/// `tiles` describes both factors of a wgmma: rows of 128 bytes in shared memory, swizzled, whatever they hold.
std::string multiply_ptx(const MultiplyLoop& loop) {
  return fmt::format(R"(.version {}
.target {}
.address_size 64
.visible .entry multiply(.param .u64 memory, .param .u32 number) {{
.shared .align 1024 .b8 factors[32768];
.reg .b32 d<128>, x, rounds;
.reg .b64 tiles, result;
.reg .pred more;
ld.param.u64 result, [memory];
ld.param.u32 rounds, [number];
mov.u32 x, %tid.x;
mov.u64 tiles, factors;
shr.u64 tiles, tiles, 4;
or.b64 tiles, tiles, 0x4000004000010000;
{}again:
{}sub.u32 rounds, rounds, 1;
setp.ne.u32 more, rounds, 0;
@more bra again;
{}st.global.u32 [result], x;
ret;
}}
)",
                     loop.ptx_version, loop.target, for_accumulators("add.u32 d{0}, x, {0};"), loop.body,
                     for_accumulators("xor.b32 x, x, d{0};"));
}

}  // namespace

void* CudaDevice::probe_memory() {
  if (!probe_memory_) {
    probe_memory_ = allocate(kProbeBytes, Guard::none, "a buffer larger than the caches");
    driver().fill_words(address_of(probe_memory_->handle()), 0x3c5a1e0f, kProbeBytes / 4);
  }
  return probe_memory_->handle();
}

void CudaDevice::flush_caches() {
  constexpr int kThreads = 512;
  enter_context(ordinal_);
  launch(probes_ptx(), "read_all", kProbeBytes / 16 / kThreads, kThreads, probe_memory(), 1);
}

double CudaDevice::best_seconds(const std::function<void()>& run) {
  constexpr int kRepeats = 4;
  run();
  double best = HUGE_VAL;
  for (int i = 0; i < kRepeats; ++i) best = std::min(best, time(run));
  return best;
}

double CudaDevice::multiply_rate(DType dtype) {
  constexpr uint32_t kRounds = 2048;
  const int capability =
      10 * device_attribute(ordinal_, Attribute::major) + device_attribute(ordinal_, Attribute::minor);
  if (dtype != DType::f32 && capability < (is_fp8(dtype) ? 89 : 80)) return 0;
  const MultiplyLoop loop = multiply_loop(dtype, capability);
  const std::string ptx = multiply_ptx(loop);
  const int blocks = 12 * device_attribute(ordinal_, Attribute::multiprocessors);
  const double seconds =
      best_seconds([&] { launch(ptx, "multiply", blocks, kMultiplyThreads, probe_memory(), kRounds); });
  return 1e-9 * loop.flops_per_block * kRounds * blocks / seconds;
}

Ceilings CudaDevice::measure_ceilings() {
  enter_context(ordinal_);
  const TimingScope scope(*this);
  const Address memory = address_of(probe_memory());
  const double seconds = best_seconds([&] { driver().copy(memory, memory + kProbeBytes / 2, kProbeBytes / 2); });
  Ceilings ceilings{.gbytes_per_s = 1e-9 * kProbeBytes / seconds};
  for (const DType dtype :
       {DType::f32, DType::f16, DType::bf16, DType::qasymm8, DType::qasymm8_signed, DType::f8e4m3, DType::f8e5m2}) {
    if (const double rate = multiply_rate(dtype); rate > 0) ceilings.gflops[dtype] = rate;
  }
  return ceilings;
}

}  // namespace layercheck::cuda
