#include "layers/rope.hpp"

#include "backends/cpu/kernels/rope.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/rope_tables.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of rows of some heads, which share that part of the tables. Rows that are not dense in memory, or
/// change their type, go through the workspace as floats.
class RopeKernel final : public CpuKernel {
 public:
  RopeKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, "rope"), tables_(problem, constants) {}

  void run(const Arguments& arguments) const override {
    const int64_t groups = ceil_div(src_.extents[1], block_heads_);
    const int64_t blocks = ceil_div(src_.extents[2], block_rows_);
    parallel_for(threads_, src_.extents[0] * blocks * groups, [&](int64_t task, int thread) {
      const int64_t batch = task / groups / blocks;
      const int64_t head = task % groups * block_heads_;
      const int64_t first = task / groups % blocks * block_rows_;
      const Range heads{head, std::min(block_heads_, src_.extents[1] - head)};
      const Range rows{first, std::min(block_rows_, src_.extents[2] - first)};
      std::array<int64_t, kMostRows> offsets;
      for (int64_t i = 0; i < rows.count; ++i) offsets[i] = table_row(arguments, batch, first + i) * tables_.pitch;

      const View from = src_.in(arguments.input()).at(0, batch).slice(0, heads).slice(1, rows);
      const View to = dst_.in(arguments.output()).at(0, batch).slice(0, heads).slice(1, rows);
      if (!staged_) return turn(from, to, offsets.data());
      const View floats = from.packed_at(scratch_of(arguments, thread), DType::f32);
      transfer(isa_, from, floats);
      turn(floats, floats, offsets.data());
      transfer(isa_, floats, to);
    });
  }

 private:
  static constexpr int64_t kMostRows = 128;

  void plan(const Problem& problem) override {
    constexpr int64_t kBlockFloats = 8192;
    layer_ = problem.as<Rope>();
    src_ = View::of(problem.input());
    dst_ = View::of(problem.output());
    if (layer_.has_positions()) positions_ = View::of(problem.input(1));
    staged_ = !src_.has_dense_rows() || !dst_.has_dense_rows() || src_.dtype != dst_.dtype;
    threads_ = useful_threads(max_threads_, 3.0 * static_cast<double>(src_.elements()) / isa_.lanes);
    // Where the heads of a row lie together, few rows at a time keep to the order of memory.
    const bool has_heads_inside = src_.strides[1] < src_.strides[2];
    block_rows_ = std::min(ceil_div(kBlockFloats, src_.columns()), has_heads_inside && !staged_ ? 2 : kMostRows);
    const int64_t head_floats = std::clamp<int64_t>(src_.extents[2], 1, block_rows_) * src_.columns();
    block_heads_ = staged_ ? ceil_div(kBlockFloats, head_floats) : round_up(ceil_div(src_.extents[1], threads_), 2);
    if (staged_) scratch_.reserve_floats(block_heads_ * head_floats);
  }

  int64_t table_row(const Arguments& arguments, int64_t batch, int64_t row) const {
    if (!layer_.has_positions()) return batch * tables_.batch_rows + row;
    const auto* positions = static_cast<const int32_t*>(arguments.input(1)->handle());
    return positions[positions_.offset + batch * positions_.strides[0] + row * positions_.strides[1]];
  }

  void turn(const View& from, const View& to, const int64_t* offsets) const {
    family_.turn({{{from.data(), from.dtype}, from.strides[0], from.strides[1]},
                  {{to.data(), to.dtype}, to.strides[0], to.strides[1]},
                  from.extents[0],
                  from.extents[1],
                  from.columns(),
                  layer_.pairs(),
                  layer_.interleaved,
                  tables_.cosines.data(),
                  tables_.sines.data(),
                  offsets});
  }

  const RopeFamily family_ = isa_.find<RopeFamily>();
  const RopeTables tables_;
  Rope layer_;
  View src_;
  View dst_;
  View positions_;
  bool staged_ = false;
  int64_t block_heads_ = 1;
  int64_t block_rows_ = 1;
};

const bool kHasRope = Kernels::add<Rope>({construct<RopeKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
