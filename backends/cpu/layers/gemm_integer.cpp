// A gemm in 8 bits. Its sums are exact, and each block of rows packs the panels of `b` just before their use.

#include <cstring>
#include <numeric>

#include "backends/cpu/layers/gemm_operands.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/cpu/weighted_sum.hpp"

namespace layercheck::cpu {
namespace {

class IntegerGemm final : public CpuKernel {
 public:
  IntegerGemm(const Target& target, const Problem& problem)
      : CpuKernel(target, "gemm/integer"), a_format_(isa_, problem, 0), b_format_(isa_, problem, 1) {}

  void run(const Arguments& arguments) const override {
    const int64_t tasks_each = split_.row_blocks * split_.column_shares;
    parallel_for(threads_, operands_.dst.extents[0] * tasks_each, [&](int64_t task, int thread) {
      const Range rows = share_of(operands_.dst.extents[1], split_.row_blocks, task % split_.row_blocks);
      const Range columns = share_of(operands_.dst.columns(), split_.column_shares,
                                     task % tasks_each / split_.row_blocks, panel_width(isa_));
      const GemmOperands block = operands_.in(arguments, task / tasks_each).rows(rows);
      std::byte* scratch = scratch_of(arguments, thread);
      const RowPointers staged(stage(block.a, a_format_, scratch));
      for (int64_t first = columns.first; first < columns.end(); first += panel_width(isa_))
        multiply_columns(staged, block.columns({first, std::min(panel_width(isa_), columns.end() - first)}), scratch);
    });
  }

 private:
  static constexpr int64_t kWidestPanel = 64;
  using ColumnTerms = std::array<int32_t, kWidestPanel>;

  void plan(const Problem& problem) override {
    const auto& layer = problem.as<Gemm>();
    const int64_t width = panel_width(isa_);
    operands_ = GemmOperands::of(problem);
    depth_ = {1, ceil_div(layer.k, a_format_.multiple)};
    scales_.fill(
        static_cast<float>(double{layer.alpha} * problem.input(0).quant.scale() * problem.input(1).quant.scale()));
    if (layer.beta != 0) reading_c_ = {layer.beta * problem.input(2).quant.scale(), problem.input(2).quant.zero_point};
    writing_ = quantizing(problem.output().quant);

    const int64_t most_rows = std::min(layer.m, rows_that_fit(depth_.words * kWordBytes));
    threads_ = useful_threads(max_threads_, product_cycles(isa_, layer.m, layer.flops()));
    split_ = split_product(isa_, threads_, layer.batch, {layer.m, layer.n}, most_rows);
    scratch_.reserve(most_rows * depth_.words * kWordBytes);
    lines_at_ = scratch_.reserve(std::min(depth_.words, kChunkWords) * width * kWordBytes);
    panel_at_ = scratch_.reserve(std::min(depth_.words, kChunkWords) * width * kWordBytes + kPanelAhead);
    sums_at_ = scratch_.reserve_floats(most_rows * width);
    if (layer.beta != 0) addends_at_ = scratch_.reserve_floats(most_rows * width);
  }

  /// Lines along the depth, in whole words.
  View stage(const View& lines, const OperandFormat& format, std::byte* place) const {
    const View staged = lines.packed_at(place, format.dtype, format.padded(lines.columns()));
    if (format.padded(lines.columns()) != lines.columns())
      std::memset(place, format.rescale.to_zero, lines.extents[0] * staged.strides[0] * size_of(format.dtype));
    transfer(isa_, lines, staged, format.rescale);
    return staged;
  }

  /// Where the rows still carry their zero point, `terms` gathers what takes it out of each column's sums.
  Panel pack(const View& b, Range words, ColumnTerms& terms, std::byte* scratch) const {
    const int64_t first = words.first * b_format_.multiple;
    const Range depth{first, std::min(words.count * b_format_.multiple, b.extents[0] - first)};
    const View lines = stage(b.slice(0, depth).permuted({1, 0}), b_format_, scratch + lines_at_);
    for (int64_t column = 0; a_format_.rescale.to_zero != 0 && column < b.columns(); ++column) {
      const auto* line = reinterpret_cast<const int8_t*>(lines.data()) + column * lines.strides[0];
      const int64_t steps = std::accumulate(line, line + depth.count, -b_format_.rescale.to_zero * depth.count);
      terms[column] -= static_cast<int32_t>(steps * a_format_.rescale.to_zero);
    }
    const View as_words = View::dense(lines.data(), DType::s32, {b.columns(), words.count});
    return pack_panel(isa_, as_words.permuted({1, 0}), scratch + panel_at_, DType::s32);
  }

  void multiply_columns(const RowPointers& rows, const GemmOperands& block, std::byte* scratch) const {
    const int64_t width = panel_width(isa_);
    const View sums = block.dst.packed_at(scratch + sums_at_, DType::f32, width);
    ColumnTerms terms{};
    Product product{rows.span(), nullptr, depth_, {0, sums.columns()}, sums.data(), width};
    product.panel_zero = b_format_.rescale.to_zero;
    multiply(
        isa_, product, [&](const Chunk& chunk, Range) { return pack(block.b, chunk.depth, terms, scratch); },
        [](Range) {});
    isa_.conversions.scale_sums({sums.data(), width, sums.data(), width, sums.extents[0], sums.columns()},
                                {terms.data(), scales_.data(), false}, DType::f32, 0);
    if (block.beta != 0) {
      const View addends = sums.packed_at(scratch + addends_at_, DType::f32, width);
      transfer(isa_, block.c, addends, reading_c_);
      for (int64_t row = 0; row < sums.extents[0]; ++row) {
        float* line = sums.floats() + row * width;
        std::transform(line, line + sums.columns(), addends.floats() + row * width, line, std::plus());
      }
    }
    transfer(isa_, sums, block.dst, writing_);
  }

  OperandFormat a_format_;
  OperandFormat b_format_;
  GemmOperands operands_;
  Depth depth_;
  std::array<float, kWidestPanel> scales_{};
  Rescale reading_c_;
  Rescale writing_;
  ProductSplit split_{};
  int64_t lines_at_ = 0;
  int64_t panel_at_ = 0;
  int64_t sums_at_ = 0;
  int64_t addends_at_ = 0;
};

}  // namespace

KernelPointer make_integer_gemm(const Target& target, const Problem& problem) {
  return std::make_unique<IntegerGemm>(target, problem);
}

}  // namespace layercheck::cpu
