#include "layers/pad.hpp"

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// Outputs along one axis whose sources lie `step` apart, from `source` on; or that hold the constant.
struct PadRun {
  int64_t count;
  int64_t source = -1;
  int64_t step = 0;

  bool is_constant() const { return source < 0; }
};

/// The longest run that starts at `output`. The end of `dst` may cut it short.
PadRun pad_run(PadMode mode, const Pad::Kept& kept, int64_t output) {
  const int64_t at = output - kept.place;
  const int64_t last = kept.count - 1;
  if (at >= 0 && at <= last) return {kept.count - at, kept.first + at, 1};
  const int64_t border = at < 0 ? -at : kMaxElements;
  if (mode == PadMode::constant) return {border};
  if (mode == PadMode::edge || last == 0) return {border, kept.first + (at < 0 ? 0 : last), 0};
  const int64_t period = mode == PadMode::wrap ? kept.count : 2 * last;
  const int64_t phase = (at % period + period) % period;
  if (mode == PadMode::wrap) return {period - phase, kept.first + phase, 1};
  return phase < last ? PadRun{last - phase, kept.first + phase, 1}
                      : PadRun{period - phase, kept.first + period - phase, -1};
}

/// Each combination of the axes' runs is one transfer. A task does them all for a stretch of `dst` that stays in cache.
class PadKernel final : public CpuKernel {
 public:
  explicit PadKernel(const Target& target) : CpuKernel(target, "pad") {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, parts_, [&](int64_t part, int) {
      const Range share = share_of(views_.to.extents[shared_axis_], parts_, part);
      write_runs({views_.from.in(arguments.input(0)), views_.to.in(arguments.output())}, 0, share);
    });
  }

 private:
  void plan(const Problem& problem) override {
    constexpr int64_t kTaskBytes = 256 << 10;
    const auto& layer = problem.as<Pad>();
    mode_ = layer.mode;
    views_ = {View::of(problem.input()), View::of(problem.output())};
    for (int axis = 0; axis < views_.to.rank; ++axis) kept_[axis] = layer.kept(axis);
    constant_ = layer.stored_constant(problem.output());
    rescale_ = requantizing(problem.input().quant, problem.output().quant);
    threads_ = useful_threads(max_threads_, copying_cycles(problem));
    parts_ = round_up(std::max<int64_t>(problem.traffic_bytes() / kTaskBytes, 1), threads_);
    // The outermost axis that has enough indices for the threads, or else the longest.
    const Extents& extents = views_.to.extents;
    const Shape order = problem.output().memory_order();
    const auto enough = std::ranges::find_if(order, [&](int64_t axis) { return extents[axis] >= 4 * threads_; });
    shared_axis_ =
        static_cast<int>(enough != order.end() ? *enough : std::ranges::max_element(extents) - extents.begin());
    parts_ = std::min(parts_, extents[shared_axis_]);
  }

  /// The axes before `axis` are already narrowed to one run each.
  void write_runs(const ViewPair& views, int axis, Range share) const {
    if (axis == views.to.rank) return transfer(isa_, views.from, views.to, rescale_);
    const Range outputs = axis == shared_axis_ ? share : Range{0, views.to.extents[axis]};
    for (int64_t output = outputs.first; output < outputs.end();) {
      const PadRun run = pad_run(mode_, kept_[axis], output);
      const int64_t count = std::min(run.count, outputs.end() - output);
      const View to = views.to.slice(axis, {output, count});
      output += count;
      if (run.is_constant()) {
        fill(axis < shared_axis_ ? to.slice(shared_axis_, share) : to);
        continue;
      }
      View from = views.from.slice(axis, {run.source, count});
      from.strides[axis] *= run.step;
      write_runs({from, to}, axis + 1, share);
    }
  }

  void fill(const View& to) const {
    transfer(isa_, {const_cast<std::byte*>(constant_.data()), 0, to.dtype, to.rank, to.extents}, to);
  }

  PadMode mode_ = PadMode::constant;
  ViewPair views_;
  std::array<Pad::Kept, kMaxRank> kept_{};
  alignas(float) std::array<std::byte, 4> constant_{};
  Rescale rescale_;
  int shared_axis_ = 0;
  int64_t parts_ = 1;
};

const bool kHasPad = Kernels::add<Pad>({construct<PadKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
