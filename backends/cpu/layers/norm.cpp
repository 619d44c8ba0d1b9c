#include "backends/cpu/layers/norm.hpp"

#include "backends/cpu/kernels/norm.hpp"
#include "backends/cpu/transfer.hpp"
#include "layers/norms.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of rows. Rows that are not dense in memory, or are yet to be activated, go through the workspace
/// as floats.
class NormKernel final : public CpuKernel {
 public:
  NormKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, std::string(problem.layer->name())), weights_(isa_, problem, constants) {}

  void run(const Arguments& arguments) const override {
    const int64_t rows = starts_.columns();
    parallel_for(threads_, starts_.elements() / rows * blocks_, [&](int64_t task, int thread) {
      const Range block = share_of(rows, blocks_, task % blocks_);
      if (block.count == 0) return;
      const View place = block_of(task / blocks_, block);
      const auto view_of = [&](std::size_t operand) {
        View view = place.in(arguments.operands[operand]);
        view.dtype = dtypes_[operand];
        return view;
      };
      Views views{view_of(0), {}, view_of(arguments.first_output), {}};
      if (layer_.residual) {
        views.residual = view_of(1);
        views.sum = view_of(arguments.first_output + 1);
      }
      if (staged_) return compute_staged(views, block, scratch_of(arguments, thread));
      compute(views, block, starts_.strides[starts_.rank - 1]);
    });
  }

 private:
  struct Views {
    View src;
    View residual;
    View dst;
    View sum;
  };

  void plan(const Problem& problem) override {
    constexpr int64_t kBlockFloats = 16384;
    layer_ = problem.as<Norm>();
    rows_ = layer_.rows();
    axis_ = static_cast<int>(layer_.row_axis());
    group_channels_ = layer_.groups > 0 ? rows_.channels / layer_.groups : 0;
    whole_ = View::of(problem.input());
    dtypes_.clear();
    for (const Operand& operand : problem.operands) {
      const View view = View::of(operand.desc);
      require(operand.role == Role::constant || (view.strides == whole_.strides && view.offset == whole_.offset),
              "the tensors of a norm lie alike");
      dtypes_.push_back(view.dtype);
    }
    starts_ = row_starts();
    staged_ = whole_.common_stride(axis_, whole_.rank) != 1 || layer_.activation.kind != ActivationKind::identity;
    threads_ = useful_threads(max_threads_, 4.0 * static_cast<double>(whole_.elements()) / isa_.lanes);

    const int64_t rows = starts_.columns();
    const int64_t most = staged_ ? ceil_div(kBlockFloats, rows_.length) : std::max<int64_t>(rows, 1);
    blocks_ = ceil_div(rows, most);
    if (starts_.elements() / rows % threads_ != 0) blocks_ = round_up(blocks_, threads_);
    if (!staged_) return;
    const int64_t floats = std::min(most, rows_.count) * rows_.length;
    scratch_.reserve_floats(floats);
    if (layer_.residual) residual_scratch_ = scratch_.reserve_floats(floats);
  }

  /// Groups keep an axis of their own, the last, since their weights differ.
  View row_starts() const {
    View starts = whole_;
    if (layer_.groups > 0) {
      starts.rank = 2;
      starts.extents[1] = layer_.groups;
      starts.strides[1] *= group_channels_;
      return starts;
    }
    for (int axis = axis_; axis < starts.rank; ++axis) starts.extents[axis] = 1;
    return ViewPair{starts, starts}.simplified().to;
  }

  /// The block's elements, one row after the other.
  View block_of(int64_t outer, Range block) const {
    if (layer_.groups > 0)
      return whole_.at(0, outer).slice(0, {block.first * group_channels_, block.count * group_channels_});
    const int64_t spacing = starts_.strides[starts_.rank - 1];
    View view = whole_;
    view.offset += offset_of(starts_, starts_.rank - 1, outer) + block.first * spacing;
    if (axis_ == 0) return view;
    for (int axis = 1; axis < axis_; ++axis) view = view.at(0, 0);
    view.extents[0] = block.count;
    view.strides[0] = spacing;
    return view;
  }

  void compute_staged(const Views& views, Range block, std::byte* scratch) const {
    const View first = views.src.packed_at(scratch, DType::f32);
    const View second = layer_.residual ? first.in(scratch + residual_scratch_) : View{};
    transfer(isa_, views.src, first);
    if (layer_.residual) transfer(isa_, views.residual, second);
    compute({first, second, first, second}, block, rows_.length);
    if (layer_.activation.kind != ActivationKind::identity)
      isa_.activations.activate({scratch, 0, scratch, 0, 1, first.elements()}, layer_.activation);
    transfer(isa_, first, views.dst);
    if (layer_.residual) transfer(isa_, second, views.sum);
  }

  void compute(const Views& views, Range block, int64_t stride) const {
    const auto rows_of = [](const View& view) { return FloatRows{view.data(), view.dtype}; };
    const int64_t channel = block.first * group_channels_;
    family_.normalize({rows_of(views.src), rows_of(views.residual), rows_of(views.dst), rows_of(views.sum), block.count,
                       rows_.length, stride, &weights_.scale[channel],
                       layer_.centers ? &weights_.bias[channel] : nullptr, group_channels_, rows_.spread,
                       layer_.epsilon});
  }

  const NormFamily family_ = isa_.find<NormFamily>();
  NormWeights weights_;
  Norm layer_;
  NormRows rows_{};
  std::vector<DType> dtypes_;  ///< By operand.
  View whole_;                 ///< Of each tensor but the constants.
  View starts_;                ///< The first value of every row.
  int axis_ = 0;
  int64_t group_channels_ = 0;  ///< 0 without groups.
  bool staged_ = false;
  int64_t residual_scratch_ = 0;
  int64_t blocks_ = 1;  ///< Along the last axis of `starts_`.
};

KernelPointer make_group_norm(const Target& target, const Problem& problem, const Constants& constants) {
  return (has_dense_norm_channels(target.isa, problem) ? make_channel_norm : construct<NormKernel>)(target, problem,
                                                                                                    constants);
}

constexpr KernelEntry kNormEntry{construct<NormKernel>, Mixing::any_formats, Views::alike};
const bool kHasNorms = Kernels::add<RmsNorm>(kNormEntry) && Kernels::add<LayerNorm>(kNormEntry) &&
                       Kernels::add<GroupNorm>({make_group_norm, Mixing::any_formats, Views::alike});

}  // namespace

NormWeights::NormWeights(const Isa& isa, const Problem& problem, const Constants& constants) {
  const auto as_floats = [&](const char* name) {
    const View view = View::of(constants.at(name));
    std::vector<float> floats(view.elements());
    transfer(isa, view, view.packed_at(floats.data(), DType::f32));
    return floats;
  };
  const auto& layer = problem.as<Norm>();
  scale = as_floats("scale");
  if (layer.centers) bias = layer.bias ? as_floats("bias") : std::vector(scale.size(), -0.0F);
}

}  // namespace layercheck::cpu
