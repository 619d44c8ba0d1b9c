#include "layers/rms_norm.hpp"

#include "backends/cpu/kernels/rms_norm.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of rows. Rows that are not dense in memory go through the workspace as floats.
class RmsNormKernel final : public CpuKernel {
 public:
  RmsNormKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, "rms_norm"), scale_(problem.as<RmsNorm>().row_length()) {
    const View scale = View::of(constants.at("scale"));
    transfer(isa_, scale, scale.packed_at(scale_.data(), DType::f32));
  }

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
      if (has_residual_) {
        views.residual = view_of(1);
        views.sum = view_of(arguments.first_output + 1);
      }
      if (staged_) return compute_staged(views, block.count, scratch_of(arguments, thread));
      compute(views, block.count, starts_.strides[starts_.rank - 1]);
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
    const auto& layer = problem.as<RmsNorm>();
    axis_ = static_cast<int>(layer.axis_index());
    length_ = layer.row_length();
    epsilon_ = layer.epsilon;
    has_residual_ = layer.residual;
    whole_ = View::of(problem.input());
    dtypes_.clear();
    for (const Operand& operand : problem.operands) {
      const View view = View::of(operand.desc);
      require(operand.role == Role::constant || (view.strides == whole_.strides && view.offset == whole_.offset),
              "the tensors of an rms_norm lie alike");
      dtypes_.push_back(view.dtype);
    }
    View starts = whole_;
    for (int axis = axis_; axis < starts.rank; ++axis) starts.extents[axis] = 1;
    starts_ = ViewPair{starts, starts}.simplified().to;
    staged_ = whole_.common_stride(axis_, whole_.rank) != 1;
    threads_ = useful_threads(max_threads_, 4.0 * static_cast<double>(whole_.elements()) / isa_.lanes);

    const int64_t rows = starts_.columns();
    const int64_t most = ceil_div(kBlockFloats, length_);
    blocks_ = ceil_div(rows, most);
    if (starts_.elements() / rows % threads_ != 0) blocks_ = round_up(blocks_, threads_);
    if (!staged_) return;
    const int64_t floats = std::min(most, layer.rows()) * length_;
    scratch_.reserve_floats(floats);
    if (has_residual_) residual_scratch_ = scratch_.reserve_floats(floats);
  }

  /// The axes of a row, after one for the block's rows if the tensor has any others.
  View block_of(int64_t outer, Range block) const {
    const int64_t spacing = starts_.strides[starts_.rank - 1];
    View view = whole_;
    view.offset += offset_of(starts_, starts_.rank - 1, outer) + block.first * spacing;
    if (axis_ == 0) return view;
    for (int axis = 1; axis < axis_; ++axis) view = view.at(0, 0);
    view.extents[0] = block.count;
    view.strides[0] = spacing;
    return view;
  }

  void compute_staged(const Views& views, int64_t rows, std::byte* scratch) const {
    const View first = views.src.packed_at(scratch, DType::f32);
    const View second = has_residual_ ? first.in(scratch + residual_scratch_) : View{};
    transfer(isa_, views.src, first);
    if (has_residual_) transfer(isa_, views.residual, second);
    compute({first, second, first, second}, rows, length_);
    transfer(isa_, first, views.dst);
    if (has_residual_) transfer(isa_, second, views.sum);
  }

  void compute(const Views& views, int64_t rows, int64_t stride) const {
    const auto rows_of = [](const View& view) { return FloatRows{view.data(), view.dtype}; };
    family_.normalize({rows_of(views.src), rows_of(views.residual), rows_of(views.dst), rows_of(views.sum), rows,
                       length_, stride, scale_.data(), epsilon_});
  }

  const RmsNormFamily family_ = isa_.find<RmsNormFamily>();
  std::vector<float> scale_;
  std::vector<DType> dtypes_;  ///< By operand.
  View whole_;                 ///< Of each tensor but `scale`.
  View starts_;                ///< The first value of every row.
  int axis_ = 0;
  int64_t length_ = 0;
  float epsilon_ = 0;
  bool has_residual_ = false;
  bool staged_ = false;
  int64_t residual_scratch_ = 0;
  int64_t blocks_ = 1;  ///< Along the last axis of `starts_`.
};

const bool kHasRmsNorm = Kernels::add<RmsNorm>({construct<RmsNormKernel>, Mixing::any_formats, Views::alike});

}  // namespace
}  // namespace layercheck::cpu
