#include "layers/reduce.hpp"

#include <cmath>

#include "backends/cpu/kernels/reduce.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/reduce_axes.hpp"
#include "layers/pooling.hpp"

namespace layercheck::cpu {
namespace {

/// Of a `reduce`, or of a pooling whose one window is the whole image.
Reduce as_reduction(const Problem& problem) {
  if (problem.is<Reduce>()) return problem.as<Reduce>();
  Reduce layer;
  layer.shape = problem.input().shape;
  layer.axes = {2, 3};
  layer.op = problem.as<Pooling>().op == PoolingOp::max ? ReduceOp::max : ReduceOp::mean;
  return layer;
}

/// A task is a slice of the terms of a strip of neighbouring outputs. The slices do not depend on the threads, and are
/// joined in order.
class ReduceKernel final : public CpuKernel {
 public:
  ReduceKernel(const Target& target, const Problem& problem) : CpuKernel(target, std::string(problem.layer->name())) {}

  void run(const Arguments& arguments) const override {
    const int64_t strips = strips_per_row() * joint_length(std::span(axes_.kept).subspan(1));
    const int64_t outputs = joint_length(axes_.kept);
    auto* const partials = reinterpret_cast<Partial*>(scratch_of(arguments, 0));
    parallel_for(busy_threads_, strips * slices_, [&](int64_t task, int) {
      const Range strip = strip_at(task % strips);
      ReduceTotals totals;
      fold_slice(src_.in(arguments.input(0)), strip, task / strips, totals);
      if (slices_ == 1) return write(arguments, strip, totals);
      Partial* const own = partials + task / strips * outputs + strip.first;
      for (int64_t i = 0; i < strip.count; ++i)
        own[i] = finds_index() ? Partial{0, totals.keys[i], totals.numbers[i]} : Partial{totals.values[i], 0, 0};
    });
    for (int64_t number = 0; slices_ > 1 && number < strips; ++number) {
      const Range strip = strip_at(number);
      ReduceTotals totals;
      for (int64_t i = 0; i < strip.count; ++i) {
        const Partial whole = joined(partials + strip.first + i, outputs);
        totals.values[i] = whole.value;
        totals.numbers[i] = whole.number;
      }
      write(arguments, strip, totals);
    }
  }

 private:
  /// f32 sums this many bytes exactly.
  static constexpr int64_t kSliceTerms = 8192;

  struct Partial {
    float value;
    int32_t key;
    int32_t number;
  };

  void plan(const Problem& problem) override {
    constexpr int64_t kNarrowestStrip = 64;
    constexpr int64_t kMostFloats = 1 << 20;
    constexpr std::array kFolds{ReduceFold::sum, ReduceFold::sum, ReduceFold::largest, ReduceFold::smallest,
                                ReduceFold::first_largest};
    const Reduce layer = as_reduction(problem);
    fold_ = kFolds[static_cast<std::size_t>(layer.op)];
    axes_ = {layer, problem.input(), problem.output()};
    src_ = View::of(problem.input());
    dst_ = View::of(problem.output());
    zero_point_ = problem.input().quant.zero_point;
    terms_ = layer.terms();
    const double factor = layer.op == ReduceOp::mean  ? 1 / static_cast<double>(terms_)
                          : layer.op == ReduceOp::min ? -1
                                                      : 1;
    const Quantization& quant = problem.output().quant;
    if (!finds_index())
      writing_ = {static_cast<float>(factor * problem.input().quant.scale() / quant.scale()), 0, quant.zero_point};

    slices_ = std::max<int64_t>(ceil_div(terms_, kSliceTerms), 1);
    busy_threads_ = useful_threads(max_threads_, 2.0 * static_cast<double>(src_.elements()) / isa_.lanes);
    const JointAxis& row = axes_.kept[0];
    const int64_t rows = joint_length(std::span(axes_.kept).subspan(1));
    const int64_t each_thread = ceil_div(row.extent, ceil_div(busy_threads_, rows * slices_));
    strip_ = axes_.has_dense_terms()
                 ? round_up(std::min(each_thread, kMostFloats / std::clamp<int64_t>(terms_, 1, kSliceTerms)),
                            kReduceRowsTogether)
             : row.strides[0] == 1 ? round_up(each_thread, kNarrowestStrip)
                                   : 1;
    strip_ = std::min(strip_, ReduceTotals::kMost);

    // The partial results lie across the scratch of all threads.
    threads_ = max_threads_;
    if (slices_ > 1) scratch_.reserve(ceil_div(slices_ * dst_.elements() * int64_t{sizeof(Partial)}, threads_));
  }

  bool finds_index() const { return fold_ == ReduceFold::first_largest; }
  int64_t strips_per_row() const { return ceil_div(axes_.kept[0].extent, strip_); }

  /// Outputs, numbered along the kept axes.
  Range strip_at(int64_t number) const {
    const int64_t row_length = axes_.kept[0].extent;
    const int64_t column = number % strips_per_row() * strip_;
    return {number / strips_per_row() * row_length + column, std::min(strip_, row_length - column)};
  }

  void fold_slice(View src, Range strip, int64_t slice, ReduceTotals& totals) const {
    const int64_t used = round_up(strip.count, isa_.lanes);
    if (finds_index()) {
      std::fill_n(totals.keys, used, INT32_MIN);
      std::fill_n(totals.numbers, used, 0);
    } else {
      std::fill_n(totals.values, used, fold_ == ReduceFold::sum ? 0 : -INFINITY);
    }
    const int64_t strip_offset = src.offset + joint_offsets(axes_.kept, strip.first)[0];
    const JointAxis& inner = axes_.reduced[0];
    const int64_t end = std::min((slice + 1) * kSliceTerms, terms_);
    for (int64_t term = slice * kSliceTerms; term < end;) {
      const int64_t count = std::min(end - term, inner.extent - term % inner.extent);
      const std::array<int64_t, 3> offsets = joint_offsets(axes_.reduced, term);
      src.offset = strip_offset + offsets[0];
      family_.fold({src.data(), src.dtype, zero_point_, strip.count, axes_.kept[0].strides[0], count, inner.strides[0],
                    static_cast<int32_t>(offsets[1]), static_cast<int32_t>(inner.strides[1]), axes_.has_dense_terms()},
                   fold_, totals);
      term += count;
    }
  }

  /// One output's partial results lie `stride` apart.
  Partial joined(const Partial* partials, int64_t stride) const {
    Partial best = *partials;
    double sum = best.value;
    for (int64_t slice = 1; slice < slices_; ++slice) {
      const Partial& next = partials[slice * stride];
      sum += next.value;
      if (finds_index() ? std::pair(next.key, -next.number) > std::pair(best.key, -best.number)
                        : next.value > best.value || std::isnan(next.value))
        best = next;
    }
    return fold_ == ReduceFold::sum ? Partial{static_cast<float>(sum), 0, 0} : best;
  }

  void write(const Arguments& arguments, Range strip, ReduceTotals& totals) const {
    const View results = finds_index() ? View::dense(totals.numbers, DType::s32, {strip.count})
                                       : View::dense(totals.values, DType::f32, {strip.count});
    const int64_t offset = dst_.offset + joint_offsets(axes_.kept, strip.first)[1];
    const View dst{nullptr, offset, dst_.dtype, 1, {strip.count}, {axes_.kept[0].strides[1]}};
    transfer(isa_, results, dst.in(arguments.output()), writing_);
  }

  const ReduceFamily family_ = isa_.find<ReduceFamily>();
  ReduceFold fold_ = ReduceFold::sum;
  ReduceAxes axes_;
  View src_;
  View dst_;
  int32_t zero_point_ = 0;
  Rescale writing_;
  int64_t terms_ = 0;
  int64_t slices_ = 1;
  int64_t strip_ = 1;
  int busy_threads_ = 1;
};

const bool kHasReduce = Kernels::add<Reduce>({construct<ReduceKernel>, Mixing::any_formats});

}  // namespace

KernelPointer make_global_pooling(const Target& target, const Problem& problem) {
  return std::make_unique<ReduceKernel>(target, problem);
}

}  // namespace layercheck::cpu
