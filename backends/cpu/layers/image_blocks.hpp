#pragma once

#include "backends/cpu/blocking.hpp"
#include "backends/cpu/cpu_kernel.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {

/// A kernel that makes each channel of `dst` from that channel of `src`, in any type and layout.
/// A task is a block of pixels and a slab of channels.
class ImageBlockKernel : public CpuKernel {
 public:
  using CpuKernel::CpuKernel;

  void run(const Arguments& arguments) const final;

 protected:
  /// `image` and `results` are [rows, columns, channels]. Results are floats, which for integers count steps from the
  /// zero point.
  virtual void compute(const View& image, const Block& block, const View& results, std::byte* scratch) const = 0;

  /// The first step of `plan`.
  void take_views(const Problem& problem);
  /// For rows too short to repay their loops. If the planes are small and many, `compute` then gets dense channels.
  void transpose_small_planes();
  /// Of pixels, in what `compute` gets. If not, the channels are dense.
  bool has_dense_rows() const { return !is_transposed_ && src_.strides[2] == 1 && dst_.strides[2] == 1; }
  /// Of dense channels. A transposed slab stays in the second cache.
  int64_t widest_dense_slab() const;
  /// Of at most so many channels, such that the threads get equal shares.
  int64_t even_slab(int64_t most) const;
  /// The last, once `threads_`, `slab_` and `blocking_` are set and the kernel has reserved its own scratch.
  void plan_results();

  View src_;  ///< Channels last, as is the next.
  View dst_;
  int32_t zero_point_ = 0;
  int64_t slab_ = 1;
  Blocking blocking_;

 private:
  int64_t slabs() const { return ceil_div(dst_.columns(), slab_); }
  int64_t pixels_of_both_planes() const;
  bool stages_results() const { return is_transposed_ || dst_.dtype != DType::f32; }
  View results_for(const View& dst, std::byte* scratch) const;

  Rescale writing_;
  bool is_transposed_ = false;
  int64_t image_at_ = 0;
  int64_t results_at_ = 0;
};

}  // namespace layercheck::cpu
