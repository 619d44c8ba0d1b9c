#include "backends/cpu/weighted_sum.hpp"

#include "backends/cpu/transfer.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu {
namespace {

/// Sums that cannot go straight to `dst` are gathered this many columns at a time.
constexpr int64_t kSlabColumns = 256;
/// Up to here, each tile widening 16-bit weights for itself beats widening them first.
constexpr int64_t kMostWideningTiles = 3;

DType packed_type(const WeightedSum::Weights& weights, const HalfTiles* half_tiles) {
  return weights.keep_narrow || half_tiles != nullptr ? weights.view.dtype : DType::f32;
}

Depth depth_of(const WeightedSum::Weights& weights, const OperandFormat& format) {
  const View& view = weights.view;
  const int64_t values = view.elements() / view.extents[0] / view.columns() * format.padded(view.columns());
  return {weights.segments, values * size_of(format.dtype) / kWordBytes / weights.segments};
}

}  // namespace

OperandFormat::OperandFormat(const Problem& problem, std::size_t input)
    : dtype(DType::f32), rescale(dequantizing(problem.input(input).quant)) {
  if (is_float(problem.dtype)) return;
  const TensorDesc& desc = problem.input(input);
  if (!is_asymmetric8(desc.dtype)) unhandled_type("integer product", desc.dtype);
  dtype = desc.dtype;
  rescale = {1, desc.quant.zero_point, desc.quant.zero_point};
}

WeightedSum::WeightedSum(const Isa& isa, const Problem& problem, const Constants& constants, const Weights& weights,
                         const ActivationFunction& activation)
    : isa_(isa),
      half_tiles_(half_tiles_for(isa, problem, weights.view.columns())),
      input_(half_tiles_ != nullptr ? OperandFormat(*half_tiles_) : OperandFormat(problem, 0)),
      outputs_(weights.view.extents[0] / weights.groups),
      packed_(isa, packed_type(weights, half_tiles_), weights.groups, depth_of(weights, input_), outputs_, half_tiles_),
      output_(isa, problem, constants, activation) {
  pack(weights.view, weights.groups, dequantizing(problem.input(1).quant));
}

void WeightedSum::pack(const View& weights, int64_t groups, const Rescale& rescale) {
  const int64_t depth = packed_.depth().total() * (half_tiles_ != nullptr ? 2 : 1);
  const int64_t row_bytes = depth * size_of(packed_.dtype());
  std::vector<std::byte> rows(weights.extents[0] * row_bytes);
  transfer(isa_, weights, weights.packed_at(rows.data(), packed_.dtype(), input_.padded(weights.columns())), rescale);
  const View matrices = View::dense(rows.data(), packed_.dtype(), {groups, outputs_, depth}).permuted({0, 2, 1});
  for (int64_t group = 0; group < groups; ++group) packed_.pack(group, matrices.at(0, group));
}

void WeightedSum::plan(ScratchPlan& scratch, int64_t rows, const View& dst) {
  if (!OutputStage::can_sum_into(dst) || dst.common_stride(0, dst.rank - 1) < 0) {
    sums_at_ = scratch.reserve_floats(rows * std::min(kSlabColumns, round_up(outputs_, isa_.lanes)));
  }
  product_at_ = scratch.reserve(product_scratch_bytes(half_tiles_, rows, packed_.depth()));
  if (has_narrow_panels()) {
    panel_at_ =
        scratch.reserve(std::min(kChunkWords, packed_.depth().total()) * panel_width(isa_) * kWordBytes + kPanelAhead);
  }
}

Panel WeightedSum::widened(const Panel& panel, const Chunk& chunk, std::byte* scratch) const {
  const int64_t width = panel.stride / size_of(panel.dtype);
  isa_.conversions.convert({panel.data, 0, scratch + panel_at_, 0, 1, chunk.depth.count * width}, panel.dtype,
                           DType::f32, {});
  return {scratch + panel_at_, width * kWordBytes, DType::f32, panel.next};
}

void WeightedSum::run(std::span<const std::byte* const> rows, const int64_t* segment_offsets, int64_t group,
                      Range columns, const View& dst, std::byte* scratch) const {
  const int last = dst.rank - 1;
  const bool direct = OutputStage::can_sum_into(dst) && dst.common_stride(0, last) >= 0;
  const auto widens_first = [&](int64_t width) {
    const int64_t tile_rows = width == panel_width(isa_) ? isa_.float_tiles.rows : 1;
    return has_narrow_panels() && std::ssize(rows) > kMostWideningTiles * tile_rows;
  };
  const auto panel_of = [&](const Chunk& chunk, Range part) {
    const Panel panel = packed_.panel(group, chunk, part);
    return widens_first(part.count) ? widened(panel, chunk, scratch) : panel;
  };
  const int64_t step = direct ? columns.count : kSlabColumns;
  for (int64_t first = columns.first; first < columns.end(); first += step) {
    const Range slab{first, std::min(step, columns.end() - first)};
    const int64_t channel = group * outputs_ + first;
    const View target = dst.slice(last, slab);
    const View sums =
        direct ? target : target.packed_at(scratch + sums_at_, DType::f32, round_up(slab.count, isa_.lanes));
    const Product product{.rows = rows,
                          .segment_offsets = segment_offsets,
                          .depth = packed_.depth(),
                          .columns = slab,
                          .dst = sums.data(),
                          .dst_stride = sums.common_stride(0, last),
                          .addend = output_.bias(channel),
                          .bounds = output_.bounds(),
                          .has_adjacent_panels = !widens_first(panel_width(isa_)),
                          .half_tiles = half_tiles_,
                          .scratch = scratch + product_at_};
    multiply(isa_, product, panel_of, [&](Range done) {
      const Range part{done.first - first, done.count};
      output_.finish(sums.slice(last, part), target.slice(last, part), channel + part.first);
    });
  }
}

}  // namespace layercheck::cpu
