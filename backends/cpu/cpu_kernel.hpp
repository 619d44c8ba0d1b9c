#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/host/host_buffer.hpp"

namespace layercheck::cpu {

/// What kernels are made for.
struct Target {
  const Isa& isa;
  int threads;
  bool quantizes_activations = true;  ///< To 8 bits, where they meet block weights.
};

/// Hands out aligned parts of a thread's workspace, as offsets.
class ScratchPlan {
 public:
  int64_t reserve(int64_t bytes) {
    const int64_t offset = bytes_;
    bytes_ += round_up(bytes, kHostAlignment);
    return offset;
  }
  int64_t reserve_floats(int64_t count) { return reserve(count * int64_t{sizeof(float)}); }
  int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_ = 0;
};

/// A constructor packs the constants; `plan` settles all that depends on the batch size.
class CpuKernel : public Kernel {
 public:
  std::string implementation() const final { return path_ + "/" + isa_.name; }
  int64_t workspace_bytes() const final { return threads_ * scratch_.bytes(); }
  bool reconfigure(const Problem& problem) final {
    scratch_ = {};
    plan(problem);
    return true;
  }

 protected:
  CpuKernel(const Target& target, std::string path)
      : isa_(target.isa), max_threads_(target.threads), path_(std::move(path)) {}

  /// Sets `threads_` and reserves each thread's scratch, neither of which may grow as the batch shrinks.
  virtual void plan(const Problem& problem) = 0;

  std::byte* scratch_of(const Arguments& arguments, int thread) const {
    if (scratch_.bytes() == 0) return nullptr;
    return static_cast<std::byte*>(arguments.workspace->handle()) + thread * scratch_.bytes();
  }

  const Isa& isa_;
  int max_threads_;
  int threads_ = 1;
  ScratchPlan scratch_;

 private:
  std::string path_;
};

}  // namespace layercheck::cpu
