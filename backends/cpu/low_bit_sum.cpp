#include "backends/cpu/low_bit_sum.hpp"

#include <cstring>

#include "backends/host/host_buffer.hpp"

namespace layercheck::cpu {
namespace {

constexpr int64_t kLowBitSlab = 256;
/// A chunk may start and end within a block. The odd line keeps rows from sharing cache sets.
constexpr int64_t kDecodedRow = kChunkWords + 2 * kMostBlockValues + kLineFloats;

}  // namespace

LowBitSum::LowBitSum(const Isa& isa, const Problem& problem, const Constants& constants,
                     const ActivationFunction& activation)
    : isa_(isa), weights_(problem.input(1)), input_(problem, 0), output_(isa, problem, constants, activation) {
  const DTypeTraits& type = traits(weights_.dtype);
  input_.multiple = is_block_scaled(type.dtype) ? type.block_values : kByteRun;
  block_bytes_ = type.row_bytes(input_.multiple);
  row_bytes_ = type.row_bytes(input_.padded(weights_.shape[1]));
  storage_ = allocate_host_buffer(weights_.shape[0] * row_bytes_, Guard::before, "packed weights");
  const int64_t given_bytes = type.row_bytes(weights_.shape[1]);
  for (int64_t row = 0; row < weights_.shape[0]; ++row) {
    std::byte* place = static_cast<std::byte*>(storage_->handle()) + row * row_bytes_;
    std::memcpy(place, &constants.at("weights").bytes()[row * given_bytes], given_bytes);
    std::memset(place + given_bytes, weights_.quant.zero_point, row_bytes_ - given_bytes);
    scales_.push_back(weights_.quant.scale(row));
  }
}

void LowBitSum::plan(ScratchPlan& scratch, int64_t rows, const View& dst) {
  if (!OutputStage::can_sum_into(dst)) sums_at_ = scratch.reserve_floats(rows * kLowBitSlab);
  if (rows <= kMostDottedRows) return;
  decoded_at_ = scratch.reserve_floats(panel_width(isa_) * kDecodedRow);
  panel_at_ = scratch.reserve(kChunkWords * panel_width(isa_) * kWordBytes + kPanelAhead);
}

LowBitRows LowBitSum::part(Range outputs, Range depth) const {
  const int64_t first = depth.first / input_.multiple;
  return {static_cast<const std::byte*>(storage_->handle()) + outputs.first * row_bytes_ + first * block_bytes_,
          weights_.dtype,
          row_bytes_,
          outputs.count,
          ceil_div(depth.end(), input_.multiple) - first,
          &scales_[outputs.first],
          weights_.quant.zero_point};
}

Panel LowBitSum::decoded_panel(const Chunk& chunk, Range columns, std::byte* scratch) const {
  const View decoded = View::dense(scratch + decoded_at_, DType::f32, {columns.count, kDecodedRow});
  family_.decode_blocks(part(columns, chunk.depth), decoded.floats(), kDecodedRow);
  const View values = decoded.slice(1, {chunk.depth.first % input_.multiple, chunk.depth.count});
  return pack_panel(isa_, values.permuted({1, 0}), scratch + panel_at_, DType::f32);
}

void LowBitSum::run(std::span<const std::byte* const> rows, Range columns, const View& dst, std::byte* scratch) const {
  const int64_t terms = weights_.shape[1];
  for (int64_t first = columns.first; first < columns.end(); first += kLowBitSlab) {
    const Range slab{first, std::min(kLowBitSlab, columns.end() - first)};
    const View target = dst.slice(1, slab);
    const View sums =
        OutputStage::can_sum_into(dst) ? target : target.packed_at(scratch + sums_at_, DType::f32, kLowBitSlab);
    if (std::ssize(rows) <= kMostDottedRows) {
      family_.multiply(part(slab, {0, terms}), {rows.data(), static_cast<int>(rows.size()), sums.floats(),
                                                sums.strides[0], output_.bias(first), output_.bounds()});
    } else {
      const Product product{.rows = rows,
                            .segment_offsets = nullptr,
                            .depth = {1, terms},
                            .columns = slab,
                            .dst = sums.data(),
                            .dst_stride = sums.strides[0],
                            .addend = output_.bias(first),
                            .bounds = output_.bounds()};
      multiply(
          isa_, product, [&](const Chunk& chunk, Range own) { return decoded_panel(chunk, own, scratch); },
          [](Range) {});
    }
    output_.finish(sums, target, first);
  }
}

}  // namespace layercheck::cpu
