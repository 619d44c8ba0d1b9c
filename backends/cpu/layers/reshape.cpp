#include "layers/reshape.hpp"

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// A dense tensor can be seen under any shape. If neither is dense, a dense copy lies between them.
class ReshapeKernel final : public CpuKernel {
 public:
  explicit ReshapeKernel(const Target& target) : CpuKernel(target, "reshape") {}

  void run(const Arguments& arguments) const override {
    void* from = arguments.input()->handle();
    if (gather_) {
      transfer(isa_, gather_->from.in(from), gather_->to.in(scratch_of(arguments, 0)));
      from = scratch_of(arguments, 0);
    }
    parallel_for(threads_, threads_, [&](int64_t part, int) {
      const ViewPair share = views_.share(threads_, part);
      transfer(isa_, share.from.in(from), share.to.in(arguments.output()), rescale_);
    });
  }

 private:
  void plan(const Problem& problem) override {
    const View src = View::of(problem.input());
    const View dst = View::of(problem.output());
    rescale_ = requantizing(problem.input().quant, problem.output().quant);
    views_ = problem.output().is_dense() ? ViewPair{src, src.packed_at(nullptr, dst.dtype)}
                                         : ViewPair{dst.packed_at(nullptr, src.dtype), dst};
    views_ = views_.simplified();
    gather_.reset();
    if (!problem.output().is_dense() && !problem.input().is_dense()) {
      gather_ = ViewPair{src, src.packed_at(nullptr, src.dtype)};
      scratch_.reserve(src.elements() * size_of(src.dtype));
    }
    threads_ = gather_ ? 1 : useful_threads(max_threads_, copying_cycles(problem));
  }

  std::optional<ViewPair> gather_;
  ViewPair views_;
  Rescale rescale_;
};

const bool kHasReshape = Kernels::add<Reshape>({construct<ReshapeKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
