#include "layers/convert.hpp"

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/recoder.hpp"

namespace layercheck::cpu {
namespace {

class ConvertKernel final : public CpuKernel {
 public:
  ConvertKernel(const Target& target, const Problem& problem) : CpuKernel(target, "convert"), recoder_(isa_, problem) {}

  void run(const Arguments& arguments) const override {
    const ViewPair views{views_.from.in(arguments.input(0)), views_.to.in(arguments.output())};
    parallel_for(threads_, threads_, [&](int64_t part, int) {
      if (!recoder_.has_channel_scales()) return recoder_.run(views.share(threads_, part), 0);
      const Range channels = share_of(views.to.extents[0], threads_, part);
      recoder_.run(views.slice(0, channels), channels.first);
    });
  }

 private:
  void plan(const Problem& problem) override {
    views_ = {View::of(problem.input()), View::of(problem.output())};
    if (!recoder_.has_channel_scales() && !is_block_scaled(views_.from.dtype)) views_ = views_.simplified();
    threads_ = useful_threads(max_threads_, copying_cycles(problem));
  }

  Recoder recoder_;
  ViewPair views_;
};

const bool kHasConvert = Kernels::add<Convert>({construct<ConvertKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
