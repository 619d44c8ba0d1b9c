#include "layers/softmax.hpp"

#include "backends/cpu/kernels/softmax.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of lines, a line being the values that sum to 1. Lines lie as rows, or side by side as columns.
class SoftmaxKernel final : public CpuKernel {
 public:
  explicit SoftmaxKernel(const Target& target) : CpuKernel(target, "softmax") {}

  void run(const Arguments& arguments) const override {
    const int64_t lines = starts_.to.columns();
    parallel_for(threads_, starts_.to.elements() / lines * blocks_, [&](int64_t task, int thread) {
      const Range block = share_of(lines, blocks_, task % blocks_, as_columns_ ? isa_.lanes : 1);
      if (block.count == 0) return;
      const View from = block_of(starts_.from, from_step_, task / blocks_, block).in(arguments.input(0));
      const View to = block_of(starts_.to, to_step_, task / blocks_, block).in(arguments.output());
      if (!staged_) return compute(from, to);
      const View floats = from.packed_at(scratch_of(arguments, thread), DType::f32);
      transfer(isa_, from, floats);
      compute(floats, floats);
      transfer(isa_, floats, to, writing_);
    });
  }

 private:
  void plan(const Problem& problem) override {
    const auto& layer = problem.as<Softmax>();
    const auto axis = static_cast<int>(layer.axis_index());
    const View src = View::of(problem.input());
    const View dst = View::of(problem.output());
    // Raw integers have exact differences, so their scale joins beta and their zero point cancels.
    beta_ = layer.beta * problem.input().quant.scale();
    log_ = layer.log;
    writing_ = quantizing(problem.output().quant);
    length_ = src.extents[axis];
    from_step_ = src.strides[axis];
    to_step_ = dst.strides[axis];
    starts_ = ViewPair{src, dst}.slice(axis, {0, 1}).simplified();
    const bool dense_lines = from_step_ == 1 && to_step_ == 1;
    as_columns_ = !dense_lines && starts_.from.strides[starts_.from.rank - 1] == 1 &&
                  starts_.to.strides[starts_.to.rank - 1] == 1;
    staged_ = src.dtype != DType::f32 || dst.dtype != DType::f32 || !(dense_lines || as_columns_);
    threads_ = useful_threads(max_threads_, 16.0 * static_cast<double>(src.elements()) / isa_.lanes);
    plan_blocks();
  }

  void plan_blocks() {
    constexpr int64_t kRowBlockFloats = 4096;
    constexpr int64_t kColumnBlockFloats = 65536;  // All three passes find the block in L2.
    const int64_t lines = starts_.to.columns();
    const int64_t most = as_columns_ ? std::min(round_up(ceil_div(kColumnBlockFloats, length_), 64), kMaxSoftmaxColumns)
                                     : ceil_div(staged_ ? kRowBlockFloats : kColumnBlockFloats, length_);
    blocks_ = ceil_div(lines, most);
    if (starts_.to.elements() / lines % threads_ != 0) blocks_ = round_up(blocks_, threads_);
    if (staged_) scratch_.reserve_floats(std::min(most, lines) * length_);
  }

  View block_of(const View& starts, int64_t step, int64_t outer, Range block) const {
    const int64_t spacing = starts.strides[starts.rank - 1];
    const int64_t offset = starts.offset + offset_of(starts, starts.rank - 1, outer) + block.first * spacing;
    const View rows{nullptr, offset, starts.dtype, 2, {block.count, length_}, {spacing, step}};
    return as_columns_ ? rows.permuted({1, 0}) : rows;
  }

  void compute(const View& from, const View& to) const {
    const Planes planes{from.floats(), from.strides[0], to.floats(), to.strides[0], to.extents[0], to.extents[1]};
    (as_columns_ ? family_.along_columns : family_.along_rows)(planes, beta_, log_);
  }

  const SoftmaxFamily family_ = isa_.find<SoftmaxFamily>();
  float beta_ = 1;
  bool log_ = false;
  Rescale writing_;
  ViewPair starts_;  ///< The first value of every line.
  int64_t length_ = 0;
  int64_t from_step_ = 0;  ///< Along a line.
  int64_t to_step_ = 0;
  bool as_columns_ = false;
  bool staged_ = false;
  int64_t blocks_ = 1;  ///< Along the last axis of `starts_`.
};

const bool kHasSoftmax = Kernels::add<Softmax>({construct<SoftmaxKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
