#include "backends/cpu/host_device.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/kernels/block_products.hpp"
#include "backends/cpu/kernels/byte_tiles.hpp"
#include "backends/cpu/parallel.hpp"
#include "backends/cpu/product.hpp"
#include "backends/host/host_buffer.hpp"
#include "core/cores.hpp"

namespace layercheck::cpu {
namespace {

/// Enough to push everything else out of the last cache.
int64_t bytes_beyond_caches() {
  return std::clamp<int64_t>(2 * sysconf(_SC_LEVEL3_CACHE_SIZE), int64_t{64} << 20, int64_t{512} << 20);
}

class HostDevice final : public Device {
 public:
  HostDevice(const Isa& isa, int threads, KernelThreads kernel_threads)
      : isa_(isa), threads_(threads), kernel_threads_(kernel_threads) {}

  DeviceInfo info() const override {
    return {.name = processor_name(timed_on_.empty() ? cores_for_timing() : timed_on_),
            .kind = "cpu",
            .driver = "built in",
            .emulated = std::getenv("LAYERCHECK_EMULATOR") != nullptr,
            .details = {{"instruction_set", isa_.name},
                        {"threads", std::to_string(threads_)},
                        {"cores", cores_text(timed_on_.empty() ? allowed_ : timed_on_)}}};
  }
  bool is_host() const override { return true; }
  int64_t alignment() const override { return kHostAlignment; }
  std::unique_ptr<Buffer> allocate(int64_t bytes, Guard guard, const std::string& label) override {
    return allocate_host_buffer(bytes, guard, label);
  }
  void finish() override {}

  // OMP_PROC_BIND would pin the main thread for good, and with it every thread that an OpenCL driver starts later.
  void set_timing(bool on) override {
    if (on == pinned_) return;
    pinned_ = on;
    if (on) timed_on_ = cores_for_timing();
    parallel_for(threads_, threads_, [&](int64_t, int thread) {
      set_affinity(on ? Cores{timed_on_[thread % timed_on_.size()]} : allowed_);
    });
  }

  double time(const std::function<void()>& runs) override {
    const auto start = std::chrono::steady_clock::now();
    runs();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  void on_each_thread(const std::function<void()>& task) override {
    // Our threads spin for a while after a task, and would take the cores from another pool's.
    const int threads = kernel_threads_ == KernelThreads::ours ? threads_ : 1;
    parallel_for(threads, threads, [&](int64_t, int) { task(); });
  }

  void flush_caches() override {
    const volatile std::byte* data = large_buffer();
    // Reading leaves clean lines behind, so the next run pays for no write-backs.
    parallel_for(threads_, threads_, [&](int64_t part, int) {
      const Range share = share_of(large_->size(), threads_, part, kLineBytes);
      for (int64_t at = share.first; at < share.end(); at += kLineBytes)
        [[maybe_unused]] const std::byte seen = data[at];
    });
  }

  Ceilings measure_ceilings() override {
    const bool was_pinned = pinned_;
    set_timing(true);
    const double nibble_rate = multiply_add_rate(isa_.find<BlockProductFamily>().spin);
    const double integer_rate = multiply_add_rate(isa_.find<ByteTileFamily>().spin);
    const double float_rate = multiply_add_rate(isa_.float_tiles.spin);
    Ceilings ceilings{{{DType::f32, float_rate}, {DType::qasymm8, integer_rate}, {DType::qasymm8_signed, integer_rate}},
                      copy_rate()};
    for (const DType dtype : {DType::f16, DType::bf16}) {
      if (const HalfTiles* tiles = half_tiles_of(isa_, dtype))
        ceilings.gflops[dtype] = std::max(float_rate, multiply_add_rate(tiles->spin));
    }
    ceilings.gflops[DType::q4_0] = std::max(nibble_rate, integer_rate);
    set_timing(was_pinned);
    return ceilings;
  }

 private:
  /// One for each thread: big cores first, and among equals from this thread's on, so that processes which time side
  /// by side stay apart.
  Cores cores_for_timing() const {
    Cores cores = allowed_;
    std::rotate(cores.begin(), std::lower_bound(cores.begin(), cores.end(), sched_getcpu()), cores.end());
    cores = fastest_first(std::move(cores));
    cores.resize(std::min<std::size_t>(cores.size(), threads_));
    return cores;
  }

  std::byte* large_buffer() {
    if (!large_) {
      large_ = allocate_host_buffer(bytes_beyond_caches(), Guard::none, "cache flush");
      std::memset(large_->handle(), 1, large_->size());  // Untouched pages would all be one page of zeros.
    }
    return static_cast<std::byte*>(large_->handle());
  }

  double shortest_time(int tries, FunctionRef<void(int64_t, int)> each_thread) {
    double shortest = INFINITY;
    for (int i = 0; i < tries; ++i)
      shortest = std::min(shortest, time([&] { parallel_for(threads_, threads_, each_thread); }));
    return shortest;
  }

  double multiply_add_rate(Spin spin) {
    constexpr int64_t kRounds = 50000;
    const double seconds = shortest_time(info().emulated ? 1 : 60, [&](int64_t, int) { spin(kRounds); });
    return spin(1) * kRounds * threads_ / seconds * 1e-9;
  }

  double copy_rate() {
    std::byte* data = large_buffer();
    const int64_t half = large_->size() / 2;
    const double seconds = shortest_time(4, [&](int64_t part, int) {
      const Range share = share_of(half, threads_, part, kHostAlignment);
      std::memcpy(data + half + share.first, data + share.first, share.count);
    });
    return 2 * static_cast<double>(half) / seconds * 1e-9;
  }

  const Isa& isa_;
  int threads_;
  KernelThreads kernel_threads_;
  bool pinned_ = false;
  Cores allowed_ = allowed_cores();
  Cores timed_on_;  ///< In the latest series of `time` calls.
  std::unique_ptr<Buffer> large_;
};

}  // namespace

std::unique_ptr<Device> make_host_device(const Isa& isa, int threads, KernelThreads kernel_threads) {
  return std::make_unique<HostDevice>(isa, threads, kernel_threads);
}

}  // namespace layercheck::cpu
