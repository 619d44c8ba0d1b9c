// A gemm in 8 bits. Its sums are exact. A task packs a slab of the columns of `b`, and takes its rows through that.

#include "backends/cpu/integer_product.hpp"
#include "backends/cpu/layers/gemm_operands.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/output_stage.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

class IntegerGemm final : public CpuKernel {
 public:
  explicit IntegerGemm(const Target& target) : CpuKernel(target, "gemm/integer") {}

  void run(const Arguments& arguments) const override {
    const int64_t tasks_each = row_shares_ * slabs_;
    parallel_for(threads_, operands_.dst.extents[0] * tasks_each, [&](int64_t task, int thread) {
      const Range rows = share_of(operands_.dst.extents[1], row_shares_, task % row_shares_);
      const Range columns =
          share_of(operands_.dst.columns(), slabs_, task % tasks_each / row_shares_, panel_width(isa_));
      if (columns.count == 0) return;
      const GemmOperands slab = operands_.in(arguments, task / tasks_each).rows(rows).columns(columns);
      std::byte* scratch = scratch_of(arguments, thread);
      const PackedBytes b{scratch + panels_at_, reinterpret_cast<int32_t*>(scratch + terms_at_)};
      product_.pack_columns(slab.b, b);
      for (int64_t first = 0; first < rows.count; first += block_rows_)
        multiply_block(slab.rows({first, std::min(block_rows_, rows.count - first)}), b, scratch);
    });
  }

 private:
  void plan(const Problem& problem) override {
    const auto& layer = problem.as<Gemm>();
    operands_ = GemmOperands::of(problem);
    product_ = {isa_, problem, 1, layer.k};
    threads_ = useful_threads(max_threads_, product_cycles(isa_, layer.m, layer.flops()));
    const ProductSplit split = split_product(isa_, threads_, layer.batch, {layer.m, layer.n}, layer.m);
    const int64_t widest = widest_slab(layer);
    row_shares_ = split.row_blocks;
    slabs_ = round_up(ceil_div(layer.n, widest), split.column_shares);
    stages_a_ = !operands_.a.has_dense_rows();
    block_rows_ = std::min(layer.m, stages_a_ || layer.beta != 0 ? rows_that_fit(layer.k) : kMaxBlockRows);
    plan_scales(problem, widest);

    scratch_.reserve(stages_a_ ? block_rows_ * layer.k : 0);
    product_.plan(scratch_, block_rows_);
    panels_at_ = scratch_.reserve(widest * product_.column_bytes() + kPanelAhead);
    terms_at_ = scratch_.reserve(widest * kWordBytes);
    if (layer.beta == 0) return;
    sums_at_ = scratch_.reserve_floats(block_rows_ * widest);
    addends_at_ = scratch_.reserve_floats(block_rows_ * widest);
  }

  /// The rows are packed again for each slab. Few of them cost little, and then the slab had better stay in L2.
  int64_t widest_slab(const Gemm& layer) const {
    constexpr int64_t kMostColumnsWithAddend = 256;
    const int64_t bytes = std::clamp<int64_t>(layer.m, 32, 512) << 12;
    const int64_t fitting = round_up(std::max<int64_t>(bytes / product_.column_bytes(), 1), kLineBytes);
    return std::min(layer.beta != 0 ? std::min(fitting, kMostColumnsWithAddend) : fitting,
                    round_up(layer.n, panel_width(isa_)));
  }

  void plan_scales(const Problem& problem, int64_t columns) {
    const Quantization& dst = problem.output().quant;
    const double scale = double{operands_.alpha} * problem.input(0).quant.scale() * problem.input(1).quant.scale();
    scales_.assign(columns, finite_scale(operands_.beta == 0 ? scale / dst.scale() : scale));
    requantization_ = requantization_to(problem.output());
    requantization_.scales = scales_.data();
    if (operands_.beta == 0) return;
    no_bias_.assign(columns, 0);
    reading_c_ = {operands_.beta * problem.input(2).quant.scale(), problem.input(2).quant.zero_point};
    writing_ = quantizing(dst);
  }

  void multiply_block(const GemmOperands& block, PackedBytes b, std::byte* scratch) const {
    const View a = stages_a_ ? block.a.packed_at(scratch, block.a.dtype) : block.a;
    if (stages_a_) transfer(isa_, block.a, a);
    const RowPointers rows(a);
    const int64_t columns = block.dst.columns();
    if (block.beta == 0) {
      return product_.multiply(rows.span(), nullptr,
                               {.right = b,
                                .columns = columns,
                                .dst = block.dst.data(),
                                .dst_stride = block.dst.strides[0],
                                .requantization = &requantization_},
                               scratch);
    }
    const int64_t stride = round_up(columns, isa_.lanes);
    const View sums = block.dst.packed_at(scratch + sums_at_, DType::f32, stride);
    product_.multiply(rows.span(), nullptr, {.right = b, .columns = columns, .dst = sums.data(), .dst_stride = stride},
                      scratch);
    isa_.conversions.scale_sums({sums.data(), stride, sums.data(), stride, sums.extents[0], columns},
                                {no_bias_.data(), scales_.data(), false}, DType::f32, 0);
    const View addends = sums.packed_at(scratch + addends_at_, DType::f32, stride);
    transfer(isa_, block.c, addends, reading_c_);
    for (int64_t row = 0; row < sums.extents[0]; ++row) {
      float* line = sums.floats() + row * stride;
      std::transform(line, line + columns, addends.floats() + row * stride, line, std::plus());
    }
    transfer(isa_, sums, block.dst, writing_);
  }

  GemmOperands operands_;
  IntegerProduct product_;
  std::vector<float> scales_;
  Requantization requantization_{};
  std::vector<int32_t> no_bias_;
  Rescale reading_c_;
  Rescale writing_;
  bool stages_a_ = false;
  int64_t row_shares_ = 1;
  int64_t slabs_ = 1;
  int64_t block_rows_ = 1;
  int64_t panels_at_ = 0;
  int64_t terms_at_ = 0;
  int64_t sums_at_ = 0;
  int64_t addends_at_ = 0;
};

}  // namespace

KernelPointer make_integer_gemm(const Target& target, const Problem& /*problem*/) {
  return std::make_unique<IntegerGemm>(target);
}

}  // namespace layercheck::cpu
