#include "backends/cpu/integer_sum.hpp"

#include <cstring>

#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// Results that cannot go straight to `dst` are gathered this many columns at a time.
constexpr int64_t kStagedOutputs = 256;

}  // namespace

IntegerSum::IntegerSum(const Isa& isa, const Problem& problem, const Constants& constants,
                       const WeightedSum::Weights& weights, const ActivationFunction& activation)
    : isa_(isa),
      input_(problem, 0),
      product_(isa, problem, weights.segments, weights.view.elements() / weights.view.extents[0] / weights.segments),
      output_(isa, problem, constants, activation),
      outputs_(weights.view.extents[0] / weights.groups),
      padded_outputs_(round_up(outputs_, isa.lanes)),
      weights_(allocate_host_buffer(weights.groups * padded_outputs_ * product_.column_bytes() + kPanelAhead,
                                    Guard::before, "packed weights")),
      terms_(std::make_unique<int32_t[]>(weights.groups * padded_outputs_)) {
  std::memset(static_cast<std::byte*>(weights_->handle()) + weights_->size() - kPanelAhead, 0, kPanelAhead);
  const View& view = weights.view;
  std::vector<std::byte> dense(view.elements());
  transfer(isa, view, view.packed_at(dense.data(), view.dtype));
  const View matrices =
      View::dense(dense.data(), view.dtype, {weights.groups, outputs_, view.elements() / view.extents[0]});
  for (int64_t group = 0; group < weights.groups; ++group) {
    const PackedBytes packed = weights_of(group);
    product_.pack_columns(matrices.at(0, group).permuted({1, 0}), packed);
    if (output_.requantization(0)) output_.add_bias({packed.terms, packed.terms + outputs_}, group * outputs_);
  }
}

PackedBytes IntegerSum::weights_of(int64_t group) const {
  return product_.columns_from({static_cast<std::byte*>(weights_->handle()), terms_.get()}, group * padded_outputs_);
}

bool IntegerSum::writes_directly(const View& dst) const {
  return output_.requantization(0) && dst.has_dense_rows() && dst.common_stride(0, dst.rank - 1) >= 0;
}

void IntegerSum::plan(ScratchPlan& scratch, int64_t rows, const View& dst) {
  product_.plan(scratch, rows);
  if (writes_directly(dst)) return;
  staged_at_ =
      scratch.reserve(rows * std::min(kStagedOutputs, padded_outputs_) * (output_.requantization(0) ? 1 : kWordBytes));
}

void IntegerSum::run(std::span<const std::byte* const> rows, const int64_t* segment_offsets, int64_t group,
                     Range columns, const View& dst, std::byte* scratch) const {
  const int last = dst.rank - 1;
  const bool direct = writes_directly(dst);
  const int64_t step = direct ? columns.count : kStagedOutputs;
  for (int64_t first = columns.first; first < columns.end(); first += step) {
    const View target = dst.slice(last, {first, std::min(step, columns.end() - first)});
    const int64_t channel = group * outputs_ + first;
    const std::optional<Requantization> requantization = output_.requantization(channel);
    const int64_t stride = direct ? target.common_stride(0, last) : round_up(target.columns(), isa_.lanes);
    const View results =
        direct ? target : target.packed_at(scratch + staged_at_, requantization ? dst.dtype : DType::s32, stride);
    product_.multiply(rows, segment_offsets,
                      {.right = product_.columns_from(weights_of(group), first),
                       .columns = target.columns(),
                       .dst = results.data(),
                       .dst_stride = stride,
                       .requantization = requantization ? &*requantization : nullptr},
                      scratch);
    if (!requantization) output_.finish(results, target, channel);
    if (requantization && !direct) transfer(isa_, results, target);
  }
}

}  // namespace layercheck::cpu
