#include "layers/fully_connected.hpp"

#include <cstring>

#include "backends/cpu/block_sum.hpp"
#include "backends/cpu/integer_sum.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/low_bit_sum.hpp"
#include "backends/cpu/transfer.hpp"
#include "layers/low_bit.hpp"

namespace layercheck::cpu {
namespace {

/// A tensor as [rows, ...], once for each position of those row axes that do not merge with the last one.
struct RowSheets {
  View outer;
  View sheet;

  RowSheets() = default;
  RowSheets(const View& view, int row_axes, bool merges) : outer(view), sheet(view) {
    outer.rank = merges ? 0 : row_axes - 1;
    if (row_axes == 0) sheet = {view.base, view.offset, view.dtype, 2, {1, view.extents[0]}, {view.extents[0], 1}};
    for (int axis = 1; axis < row_axes; ++axis) sheet = sheet.at(0, 0);
    if (row_axes < 2 || !merges) return;
    sheet.extents[0] = view.elements() / view.columns();
    sheet.strides[0] = view.common_stride(0, row_axes);
  }

  int64_t count() const { return outer.elements(); }
  View at(const Buffer* buffer, int64_t index) const {
    View view = sheet.in(buffer);
    view.offset += offset_of(outer, outer.rank, index);
    return view;
  }
};

/// A WeightedSum or IntegerSum whose weights have their columns in the order of `src`'s memory.
template <class Sum>
class PlainSum : public Sum {
 public:
  PlainSum(const Isa& isa, const Problem& problem, const Constants& constants, const ActivationFunction& activation)
      : Sum(isa, problem, constants, weights_for(problem.input(), constants.at("weights")), activation) {}

  void run(std::span<const std::byte* const> rows, Range columns, const View& dst, std::byte* scratch) const {
    Sum::run(rows, nullptr, 0, columns, dst, scratch);
  }

 private:
  static WeightedSum::Weights weights_for(const TensorDesc& src, const Tensor& weights) {
    View view = View::of(weights);
    if (src.layout == Layout::nhwc) {
      view = View::dense(view.base, view.dtype, {view.extents[0], src.shape[1], src.shape[2], src.shape[3]})
                 .channels_last();
    }
    return {.view = view, .keep_narrow = true};
  }
};

template <class Sum>
class FullyConnectedKernel final : public CpuKernel {
 public:
  /// Blocks cannot be reordered, so `src` is.
  static constexpr bool kIsLowBit = std::is_same_v<Sum, LowBitSum> || std::is_same_v<Sum, BlockSum>;
  static constexpr bool kQuantizes = std::is_same_v<Sum, BlockSum>;

  FullyConnectedKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, kQuantizes  ? "fully_connected/int8_activations"
                          : kIsLowBit ? "fully_connected/low_bit"
                                      : "fully_connected"),
        sum_(isa_, problem, constants, problem.as<FullyConnected>().activation) {}

  Declarations declarations() const override {
    return {.int8_activations = {kQuantizes ? sum_.input_format().multiple : 0}};
  }

  void run(const Arguments& arguments) const override {
    const int64_t tasks_each = split_.row_blocks * split_.column_shares;
    parallel_for(threads_, dst_.count() * tasks_each, [&](int64_t task, int thread) {
      const View dst = dst_.at(arguments.output(), task / tasks_each);
      const Range block = share_of(dst.extents[0], split_.row_blocks, task % tasks_each / split_.column_shares);
      const Range columns =
          share_of(dst.columns(), split_.column_shares, task % split_.column_shares, panel_width(isa_));
      std::byte* scratch = scratch_of(arguments, thread);
      View src = src_.at(arguments.input(0), task / tasks_each).slice(0, block);
      if (staged_row_ > 0) src = stage(src, scratch);
      const RowPointers rows(src);
      sum_.run(rows.span(), columns, dst.slice(0, block), scratch);
    });
  }

 private:
  void plan(const Problem& problem) override {
    const auto row_axes = static_cast<int>(problem.as<FullyConnected>().row_axes());
    const int64_t features = problem.as<FullyConnected>().in_features();
    const OperandFormat& format = sum_.input_format();
    const bool has_channels_last = problem.input().layout == Layout::nhwc && !kIsLowBit;
    const View whole_src = has_channels_last ? View::of(problem.input()).channels_last() : View::of(problem.input());
    const View whole_dst = View::of(problem.output());
    const bool merges =
        row_axes < 2 || (whole_src.common_stride(0, row_axes) >= 0 && whole_dst.common_stride(0, row_axes) >= 0);
    src_ = {whole_src, row_axes, merges};
    dst_ = {whole_dst, row_axes, merges};

    const View& src = src_.sheet;
    const int64_t rows = src.extents[0];
    channels_ = has_channels_last ? format.padded(src.columns()) : 0;
    const int64_t run = has_channels_last ? src.columns() : features;  // The weights are padded after each.
    const bool in_place = src.dtype == format.dtype && src.common_stride(1, src.rank) == 1 && format.padded(run) == run;
    staged_row_ = in_place ? 0 : channels_ > 0 ? features / src.columns() * channels_ : format.padded(features);
    const int64_t row_bytes = staged_row_ * size_of(format.dtype);
    const int64_t most_rows = rows_that_fit(row_bytes);
    scratch_.reserve(std::min(rows, most_rows) * row_bytes);
    sum_.plan(scratch_, std::min(rows, most_rows), dst_.sheet);
    const double flops = problem.layer->flops();
    // Bytes multiply twice as fast as floats, and one row of them takes about as long as two.
    const double cycles =
        kQuantizes ? product_cycles(isa_, rows == 1 ? flops : flops / 2) : product_cycles(isa_, rows, flops);
    threads_ = useful_threads(max_threads_, cycles);
    split_ = split_product(isa_, threads_, dst_.count(), {rows, dst_.sheet.columns()}, most_rows);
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

  Sum sum_;
  RowSheets src_;
  RowSheets dst_;
  int64_t staged_row_ = 0;  ///< Elements; 0 if rows are read in place.
  int64_t channels_ = 0;    ///< Of a staged NHWC pixel, padded to whole words.
  ProductSplit split_{};
};

KernelPointer make_fully_connected(const Target& target, const Problem& problem, const Constants& constants) {
  if (target.quantizes_activations && BlockSum::suits(problem, constants))
    return construct<FullyConnectedKernel<BlockSum>>(target, problem, constants);
  if (has_low_bit_weights(problem)) return construct<FullyConnectedKernel<LowBitSum>>(target, problem, constants);
  if (is_float(problem.dtype))
    return construct<FullyConnectedKernel<PlainSum<WeightedSum>>>(target, problem, constants);
  return construct<FullyConnectedKernel<PlainSum<IntegerSum>>>(target, problem, constants);
}

const bool kHasFullyConnected = Kernels::add<FullyConnected>({make_fully_connected, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
