#include "backends/cpu/integer_product.hpp"

#include "backends/cpu/product.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu {
namespace {

ByteFormat byte_format(const TensorDesc& desc) {
  if (!is_asymmetric8(desc.dtype)) unhandled_type("integer product", desc.dtype);
  return {desc.dtype == DType::qasymm8_signed, desc.quant.zero_point};
}

}  // namespace

IntegerProduct::IntegerProduct(const Isa& isa, const Problem& problem, int64_t segments, int64_t length)
    : tiles_(&isa.find<ByteTileFamily>()),
      depth_{byte_format(problem.input(0)), byte_format(problem.input(1)), segments * length},
      segments_(segments) {}

void IntegerProduct::pack_columns(const View& matrix, PackedBytes to) const {
  tiles_->pack_columns(depth_, {matrix.data(), matrix.columns(), matrix.strides[1], matrix.strides[0]}, to);
}

void IntegerProduct::plan(ScratchPlan& scratch, int64_t rows) {
  constexpr int64_t kBytesInL2 = 256 << 10;
  // Each block reads all columns again. With fewer rows, that would cost more than reading the rows from L3.
  constexpr int64_t kFewestRows = 48;
  const int64_t row_bytes = tiles_->row_bytes(depth_);
  const int64_t fewest = std::min(kFewestRows, rows_that_fit(row_bytes));
  block_rows_ = round_up(std::min(rows, std::clamp(kBytesInL2 / row_bytes, fewest, kMostIntegerRows)), tiles_->rows);
  rows_at_ = scratch.reserve(block_rows_ * row_bytes);
  terms_at_ = scratch.reserve(block_rows_ * kWordBytes);
}

void IntegerProduct::multiply(std::span<const std::byte* const> rows, const int64_t* segment_offsets,
                              IntegerBlock block, std::byte* scratch) const {
  constexpr int64_t kNoOffset = 0;
  const int64_t* offsets = segment_offsets != nullptr ? segment_offsets : &kNoOffset;
  const int64_t dst_row_bytes = block.dst_stride * (block.requantization != nullptr ? 1 : kWordBytes);
  auto* const dst = static_cast<std::byte*>(block.dst);
  block.left = {scratch + rows_at_, reinterpret_cast<int32_t*>(scratch + terms_at_)};
  const int64_t blocks = ceil_div(std::ssize(rows), block_rows_);
  for (int64_t i = 0; i < blocks; ++i) {
    const Range share = share_of(std::ssize(rows), blocks, i, tiles_->rows);
    tiles_->pack_rows(depth_, {&rows[share.first], share.count, offsets, segments_, rows.back()}, block.left);
    block.rows = share.count;
    block.dst = dst + share.first * dst_row_bytes;
    tiles_->multiply(depth_, block);
  }
}

}  // namespace layercheck::cpu
