#include "layers/elementwise.hpp"

#include "backends/cpu/kernels/elementwise.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/joint_axes.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of the two innermost axes of `dst`. Dense rows of one float type are combined where they lie.
/// Otherwise, what is not dense f32 goes through a buffer.
class ElementwiseKernel final : public CpuKernel {
 public:
  explicit ElementwiseKernel(const Target& target) : CpuKernel(target, "elementwise") {}

  void run(const Arguments& arguments) const override {
    const std::span<const JointAxis> outer = std::span(axes_).subspan(2);
    const int64_t across = ceil_div(axes_[0].extent, block_columns_);
    const int64_t down = ceil_div(axes_[1].extent, block_rows_);
    parallel_for(threads_, across * down * joint_length(outer), [&](int64_t task, int) {
      const int64_t column = task % across * block_columns_;
      const int64_t row = task / across % down * block_rows_;
      const std::array<int64_t, 3> offsets = joint_offsets(outer, task / across / down);
      const auto block_of = [&](std::size_t tensor, const Buffer* buffer) {
        View view = planes_[tensor].in(buffer);
        view.offset += offsets[tensor] + row * view.strides[0] + column * view.strides[1];
        view.extents[0] = std::min(block_rows_, view.extents[0] - row);
        view.extents[1] = std::min(block_columns_, view.extents[1] - column);
        return view;
      };
      compute(block_of(1, arguments.input(0)), block_of(2, arguments.input(1)), block_of(0, arguments.output()));
    });
  }

 private:
  static constexpr int64_t kBlockFloats = 2048;
  using Floats = std::array<float, kBlockFloats>;

  void plan(const Problem& problem) override {
    constexpr int64_t kTransposedSide = 64;
    const auto& layer = problem.as<Elementwise>();
    op_ = static_cast<BinaryOp>(layer.op);
    activation_ = layer.activation;
    axes_ = broadcast_axes(problem.output(), problem.input(0), problem.input(1));
    if (axes_.size() == 1) axes_.emplace_back();
    const std::array tensors{&problem.output(), &problem.input(0), &problem.input(1)};
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      planes_[i] = {.offset = tensors[i]->offset(),
                    .dtype = tensors[i]->dtype,
                    .rank = 2,
                    .extents = {axes_[1].extent, axes_[0].extent},
                    .strides = {axes_[1].strides[i], axes_[0].strides[i]}};
      rescales_[i] = i == 0 ? quantizing(tensors[i]->quant) : dequantizing(tensors[i]->quant);
    }
    const bool transposes = std::ranges::max(axes_[0].strides) > 1 && axes_[1].extent > 1;
    const double cycles_per_vector = op_ == BinaryOp::pow ? 40 : activation_.kind == ActivationKind::identity ? 3 : 8;
    threads_ = useful_threads(max_threads_, cycles_per_vector * static_cast<double>(joint_length(axes_)) / isa_.lanes);

    const DType type = planes_[0].dtype;
    const bool is_plain = activation_.kind == ActivationKind::identity && op_ != BinaryOp::pow;
    is_direct_ = is_plain && (type == DType::f32 || type == DType::f16 || type == DType::bf16) &&
                 planes_[0].has_dense_rows() && std::ranges::all_of(planes_, [&](const View& plane) {
                   return plane.dtype == type && (plane.has_dense_rows() || plane.strides[1] == 0);
                 });
    const int64_t share = round_up(ceil_div(axes_[0].extent * axes_[1].extent, 4 * threads_), kBlockFloats);
    const int64_t floats = is_direct_ ? std::max(share, kBlockFloats) : kBlockFloats;
    block_columns_ = std::min(axes_[0].extent, transposes ? kTransposedSide : floats);
    block_rows_ = floats / block_columns_;
  }

  static BinaryInput as_input(const View& block) {
    return {block.data(), block.extents[0] == 1 ? 0 : block.strides[0], block.columns() == 1 || block.strides[1] == 0};
  }

  /// What repeats is converted once.
  BinaryInput as_floats(View block, const Rescale& rescale, Floats& room) const {
    for (const int axis : {0, 1}) {
      if (block.strides[axis] == 0) block.extents[axis] = 1;
    }
    if (block.dtype != DType::f32 || !block.has_dense_rows()) {
      const View staged = block.packed_at(room.data(), DType::f32);
      transfer(isa_, block, staged, rescale);
      block = staged;
    }
    return as_input(block);
  }

  void compute(const View& a, const View& b, const View& dst) const {
    if (is_direct_) {
      return family_.combine(
          {dst.dtype, as_input(a), as_input(b), dst.data(), dst.strides[0], dst.extents[0], dst.columns()}, op_);
    }
    alignas(kHostAlignment) std::array<Floats, 3> room;
    const bool is_staged = dst.dtype != DType::f32 || !dst.has_dense_rows();
    const View results = is_staged ? dst.packed_at(room[0].data(), DType::f32) : dst;
    family_.combine({DType::f32, as_floats(a, rescales_[1], room[1]), as_floats(b, rescales_[2], room[2]),
                     results.data(), results.strides[0], dst.extents[0], dst.columns()},
                    op_);
    if (activation_.kind != ActivationKind::identity)
      for_each_plane({results, results}, [&](const Planes& planes) { isa_.activations.activate(planes, activation_); });
    if (is_staged) transfer(isa_, results, dst, rescales_[0]);
  }

  const ElementwiseFamily family_ = isa_.find<ElementwiseFamily>();
  BinaryOp op_ = BinaryOp::add;
  ActivationFunction activation_;
  JointAxes axes_;              ///< At least two. Like the next two, it has `dst`, `a` and `b` in that order.
  std::array<View, 3> planes_;  ///< The two innermost axes.
  std::array<Rescale, 3> rescales_;
  bool is_direct_ = false;
  int64_t block_rows_ = 1;
  int64_t block_columns_ = 1;
};

const bool kHasElementwise = Kernels::add<Elementwise>({construct<ElementwiseKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
