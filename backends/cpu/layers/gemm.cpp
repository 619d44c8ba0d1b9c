#include <cstring>

#include "backends/cpu/layers/gemm_operands.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/packed_weights.hpp"
#include "backends/cpu/product.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// `b` changes from run to run, so the first block of rows packs each panel just before its use. If more blocks
/// follow, the panels of a slab of columns are kept for them.
class GemmKernel final : public CpuKernel {
 public:
  explicit GemmKernel(const Target& target) : CpuKernel(target, "gemm") {}

  void run(const Arguments& arguments) const override {
    const int64_t tasks_each = row_shares_ * slabs_;
    const std::byte* b_end = static_cast<const std::byte*>(arguments.input(1)->handle()) + arguments.input(1)->size();
    parallel_for(threads_, operands_.dst.extents[0] * tasks_each, [&](int64_t task, int thread) {
      const Range rows = share_of(operands_.dst.extents[1], row_shares_, task % row_shares_);
      const Range columns =
          share_of(operands_.dst.columns(), slabs_, task % tasks_each / row_shares_, panel_width(isa_));
      if (columns.count == 0) return;
      const GemmOperands slab = operands_.in(arguments, task / tasks_each).rows(rows).columns(columns);
      const int64_t blocks = ceil_div(rows.count, block_rows_);
      for (int64_t i = 0; i < blocks; ++i)
        multiply_block(slab.rows(share_of(rows.count, blocks, i)), i == 0, b_end, scratch_of(arguments, thread));
    });
  }

 private:
  void plan(const Problem& problem) override {
    constexpr int64_t kMostStagedColumns = 1024;
    const auto& layer = problem.as<Gemm>();
    const int64_t width = panel_width(isa_);
    operands_ = GemmOperands::of(problem);
    a_rescale_ = dequantizing(problem.input(0).quant);
    b_rescale_ = dequantizing(problem.input(1).quant);
    half_tiles_ = half_tiles_for(isa_, problem, layer.k);
    factors_ = half_tiles_ != nullptr ? half_tiles_->dtype : DType::f32;
    padded_depth_ = round_up(layer.k, half_tiles_ != nullptr ? half_tiles_->depth_multiple : 1);
    depth_ = {1, padded_depth_ * size_of(factors_) / kWordBytes};
    stages_a_ = operands_.a.dtype != factors_ || !operands_.a.has_dense_rows() || padded_depth_ != layer.k;
    const int64_t row_bytes = stages_a_ ? depth_.words * kWordBytes : 0;
    const int64_t most_rows = rows_that_fit(row_bytes);
    threads_ = useful_threads(max_threads_, product_cycles(isa_, layer.m, layer.flops()));
    const ProductSplit split = split_product(isa_, threads_, layer.batch, {layer.m, layer.n}, layer.m);
    row_shares_ = split.row_blocks;
    block_rows_ = std::min(ceil_div(layer.m, row_shares_), most_rows);

    const int64_t panels_that_fit = kMaxStagingBytes / (depth_.words * width * kWordBytes);
    keeps_panels_ = block_rows_ * row_shares_ < layer.m && panels_that_fit > 0;
    int64_t widest = round_up(ceil_div(layer.n, split.column_shares), width);
    if (keeps_panels_) widest = std::min(widest, panels_that_fit * width);
    if (operands_.dst.dtype != DType::f32) widest = std::min(widest, kMostStagedColumns);
    slabs_ = round_up(ceil_div(layer.n, widest), split.column_shares);

    scratch_.reserve(block_rows_ * row_bytes);
    const int64_t panel_words = keeps_panels_ ? depth_.words * widest : std::min(depth_.words, kChunkWords) * width;
    panels_at_ = scratch_.reserve(panel_words * kWordBytes + kPanelAhead);
    product_at_ = scratch_.reserve(product_scratch_bytes(half_tiles_, block_rows_, depth_));
    if (operands_.dst.dtype != DType::f32) sums_at_ = scratch_.reserve_floats(block_rows_ * widest);
  }

  /// Whether a narrow `b` lies just as a panel would, in a buffer that ends at `end`.
  bool is_packed(const View& b, const std::byte* end) const {
    return b.dtype == DType::f32 && b.columns() % isa_.lanes == 0 && b.strides[0] == b.columns() && b.strides[1] == 1 &&
           end - b.data() >= b.elements() * kWordBytes + kPanelAhead;
  }

  View staged(const View& a, std::byte* scratch) const {
    const View copy = a.packed_at(scratch, factors_, padded_depth_);
    if (padded_depth_ != a.columns()) std::memset(scratch, 0, a.extents[0] * depth_.words * kWordBytes);
    transfer(isa_, a, copy, a_rescale_);
    return copy;
  }

  /// The rows of `b` that a chunk covers.
  Range rows_of(const Chunk& chunk) const {
    const int64_t per_word = kWordBytes / size_of(factors_);
    const int64_t first = chunk.depth.first * per_word;
    return {first, std::min(chunk.depth.count * per_word, operands_.a.columns() - first)};
  }

  void pack(const View& b, std::byte* place) const {
    half_tiles_ != nullptr ? pack_panel(isa_, b, place, *half_tiles_)
                           : pack_panel(isa_, b, place, DType::f32, b_rescale_);
  }

  void multiply_block(const GemmOperands& block, bool is_first, const std::byte* b_end, std::byte* scratch) const {
    const RowPointers rows(stages_a_ ? staged(block.a, scratch) : block.a);
    const View sums = block.dst.dtype == DType::f32 ? block.dst : block.dst.packed_at(scratch + sums_at_, DType::f32);
    Product product{rows.span(), nullptr, depth_, {0, sums.columns()}, sums.data(), sums.strides[0]};
    product.alpha = block.alpha;
    product.half_tiles = half_tiles_;
    product.scratch = scratch + product_at_;
    if (block.beta != 0) {
      transfer(isa_, block.c, sums, {block.beta});
      product.addend = product.dst;
      product.addend_stride = product.dst_stride;
    }
    std::byte* place = scratch + panels_at_;
    const auto next_panel = [&](const Chunk& chunk, Range columns) {
      const int64_t width = round_up(columns.count, isa_.lanes);
      const View b = block.b.slice(0, rows_of(chunk)).slice(1, columns);
      if (is_packed(b, b_end)) return Panel{b.data(), width * kWordBytes, DType::f32, nullptr};
      if (is_first || !keeps_panels_) pack(b, place);
      Panel panel{place, width * kWordBytes, factors_, nullptr};
      if (keeps_panels_) place += chunk.depth.count * panel.stride;
      const bool is_last = chunk.depth.end() == depth_.words && columns.end() == sums.columns();
      if (keeps_panels_ && !is_last) panel.next = place;
      return panel;
    };
    multiply(isa_, product, next_panel, [](Range) {});
    if (block.dst.dtype != DType::f32) transfer(isa_, sums, block.dst);
  }

  GemmOperands operands_;
  Rescale a_rescale_;
  Rescale b_rescale_;
  const HalfTiles* half_tiles_ = nullptr;
  DType factors_ = DType::f32;  ///< As the tiles read them.
  int64_t padded_depth_ = 0;    ///< In values.
  Depth depth_;
  bool stages_a_ = false;
  bool keeps_panels_ = false;
  int64_t row_shares_ = 1;
  int64_t slabs_ = 1;
  int64_t block_rows_ = 1;
  int64_t panels_at_ = 0;
  int64_t product_at_ = 0;
  int64_t sums_at_ = 0;
};

KernelPointer make_gemm(const Target& target, const Problem& problem, const Constants& /*constants*/) {
  if (!is_float(problem.dtype)) return make_integer_gemm(target, problem);
  if (suits_thin_gemm(target.isa, problem)) return make_thin_gemm(target);
  return std::make_unique<GemmKernel>(target);
}

const bool kHasGemm = Kernels::add<Gemm>({make_gemm, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
