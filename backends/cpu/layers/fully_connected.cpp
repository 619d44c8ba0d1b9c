#include "layers/fully_connected.hpp"

#include <cstring>

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/cpu/weighted_sum.hpp"

namespace layercheck::cpu {
namespace {

/// [rows, ...], with the other axes in the order of `src`'s memory.
View rows_in_memory_order(View view, const TensorDesc& src) {
  if (view.rank == 1) return {view.base, view.offset, view.dtype, 2, {1, view.extents[0]}, {view.extents[0], 1}};
  return src.layout == Layout::nhwc ? view.channels_last() : view;
}

/// The weights' columns, reordered to match.
WeightedSum::Weights weights_for(const TensorDesc& src, const Tensor& weights) {
  View view = View::of(weights);
  if (src.layout == Layout::nhwc) {
    view =
        View::dense(view.base, view.dtype, {view.extents[0], src.shape[1], src.shape[2], src.shape[3]}).channels_last();
  }
  return {.view = view, .keep_narrow = true};
}

class FullyConnectedKernel final : public CpuKernel {
 public:
  FullyConnectedKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, "fully_connected"),
        sum_(isa_, problem, constants, weights_for(problem.input(), constants.at("weights")),
             problem.as<FullyConnected>().activation) {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, split_.row_blocks * split_.column_shares, [&](int64_t task, int thread) {
      const Range block = share_of(dst_.extents[0], split_.row_blocks, task / split_.column_shares);
      const Range columns =
          share_of(dst_.columns(), split_.column_shares, task % split_.column_shares, panel_width(isa_));
      std::byte* scratch = scratch_of(arguments, thread);
      View src = src_.in(arguments.input(0)).slice(0, block);
      if (staged_row_ > 0) src = stage(src, scratch);
      const RowPointers rows(src);
      sum_.run(rows.span(), nullptr, 0, columns, dst_.in(arguments.output()).slice(0, block), scratch);
    });
  }

 private:
  void plan(const Problem& problem) override {
    const TensorDesc& src = problem.input();
    const OperandFormat& format = sum_.input_format();
    src_ = rows_in_memory_order(View::of(src), src);
    dst_ = rows_in_memory_order(View::of(problem.output()), problem.output());
    const int64_t rows = dst_.extents[0];
    const int64_t features = src_.elements() / rows;
    channels_ = src.layout == Layout::nhwc ? format.padded(src_.columns()) : 0;
    const bool in_place = src.dtype == DType::f32 && src_.common_stride(1, src_.rank) == 1;
    staged_row_ = in_place ? 0 : channels_ > 0 ? features / src_.columns() * channels_ : format.padded(features);
    const int64_t row_bytes = staged_row_ * size_of(format.dtype);
    const int64_t most_rows = rows_that_fit(row_bytes);
    scratch_.reserve(std::min(rows, most_rows) * row_bytes);
    sum_.plan(scratch_, std::min(rows, most_rows), dst_);
    threads_ = useful_threads(max_threads_, product_cycles(isa_, rows, problem.layer->flops()));
    split_ = split_product(isa_, threads_, 1, {rows, dst_.columns()}, most_rows);
  }

  View stage(const View& src, std::byte* scratch) const {
    const OperandFormat& format = sum_.input_format();
    View staged = src.packed_at(scratch, format.dtype, channels_);
    staged.strides[0] = staged_row_;
    if (staged.elements() != src.extents[0] * staged_row_) {
      std::memset(scratch, format.rescale.to_zero, src.extents[0] * staged_row_ * size_of(format.dtype));
    }
    transfer(isa_, src, staged, format.rescale);
    return staged;
  }

  WeightedSum sum_;
  View src_;
  View dst_;
  int64_t staged_row_ = 0;  ///< Elements; 0 if rows are read in place.
  int64_t channels_ = 0;    ///< Of a staged NHWC pixel, padded to whole words.
  ProductSplit split_{};
};

const bool kHasFullyConnected = Kernels::add<FullyConnected>({construct<FullyConnectedKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
