// An f32 gemm with so few rows that it waits on `b`, which it therefore reads once, in the order of its memory.

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/thin_products.hpp"
#include "backends/cpu/layers/gemm_operands.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/product.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

class ThinGemm final : public CpuKernel {
 public:
  explicit ThinGemm(const Target& target) : CpuKernel(target, "gemm/thin") {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, operands_.dst.extents[0] * slabs_, [&](int64_t task, int thread) {
      const Range columns = share_of(operands_.dst.columns(), slabs_, task % slabs_, panel_width(isa_));
      GemmOperands slab = operands_.in(arguments, task / slabs_).columns(columns);
      if (sums_stride_ == 0 || slabs_ == 1) return multiply(slab);
      // Every band of `b` rewrites the sums, and in `dst` a neighbouring thread's prefetches would keep taking them
      // away.
      const View dst =
          std::exchange(slab.dst, slab.dst.packed_at(scratch_of(arguments, thread), DType::f32, sums_stride_));
      multiply(slab);
      transfer(isa_, slab.dst, dst);
    });
  }

 private:
  void plan(const Problem& problem) override {
    constexpr int64_t kWidestSlab = 2048;  // Its sums stay in L2.
    const auto& layer = problem.as<Gemm>();
    operands_ = GemmOperands::of(problem);
    by_dot_products_ = layer.transpose_b;
    threads_ = useful_threads(max_threads_, product_cycles(isa_, layer.m, layer.flops()));
    slabs_ = ceil_div(layer.n, kWidestSlab);
    if (layer.batch % threads_ != 0) slabs_ = round_up(slabs_, threads_);
    sums_stride_ =
        by_dot_products_ || threads_ == 1 ? 0 : round_up(std::min(layer.n, kWidestSlab), kLineFloats) + kLineFloats;
    scratch_.reserve_floats(layer.m * sums_stride_);
  }

  void multiply(const GemmOperands& slab) const {
    const auto& [alpha, beta, a, b, c, dst] = slab;
    if (beta != 0) {
      transfer(isa_, c, dst, {beta});
    } else {
      for (int64_t row = 0; row < dst.extents[0]; ++row)
        std::fill_n(dst.floats() + row * dst.strides[0], dst.columns(), 0.0F);
    }
    const ThinOperand left{a.floats(), a.strides[0], a.strides[1], a.extents[0], alpha};
    if (by_dot_products_) {
      family_.add_dot_products({b.floats(), b.strides[1], dst.floats(), dst.strides[0], b.columns(), b.extents[0]},
                               left);
    } else {
      family_.add_scaled_rows({b.floats(), b.strides[0], dst.floats(), dst.strides[0], b.extents[0], b.columns()},
                              left);
    }
  }

  const ThinProductFamily family_ = isa_.find<ThinProductFamily>();
  GemmOperands operands_;
  bool by_dot_products_ = false;
  int64_t slabs_ = 1;
  int64_t sums_stride_ = 0;  ///< Of a thread's own sums; 0 if they lie in `dst`.
};

}  // namespace

bool suits_thin_gemm(const Isa& isa, const Problem& problem) {
  constexpr int64_t kMostTransposedRows = 4;
  constexpr int64_t kMostRows = 12;
  const auto& layer = problem.as<Gemm>();
  const auto is_f32 = [](const Operand& operand) { return operand.desc.dtype == DType::f32; };
  if (!std::ranges::all_of(problem.operands, is_f32)) return false;
  if (!layer.transpose_b) return layer.m <= kMostRows && layer.n > panel_width(isa);
  return layer.m <= kMostTransposedRows && layer.k >= 4 * isa.lanes && GemmOperands::of(problem).a.has_dense_rows();
}

KernelPointer make_thin_gemm(const Target& target) {
  return std::make_unique<ThinGemm>(target);
}

}  // namespace layercheck::cpu
