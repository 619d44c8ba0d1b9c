#include "app/judge/timed/witness.hpp"

#include <algorithm>
#include <cmath>

#include "app/judge/watched_buffer.hpp"

namespace layercheck {
namespace {

constexpr int64_t kChangedElements = 16;

/// The first input as its buffer would hold it, with other values from element `first` on.
Tensor with_changed_elements(const TimedWork& work, int64_t first) {
  Tensor changed = *work.own.inputs.front();
  if (is_block_scaled(changed.desc().dtype)) {
    if (changed.bytes().empty()) return changed;
    const std::byte* block = work.other.inputs.front()->block_holding(first).block;
    const int64_t at = changed.block_holding(first).block - changed.bytes().data();
    std::copy_n(block, traits(changed.desc().dtype).block_bytes, &changed.bytes()[at]);
    return changed;
  }
  for (int64_t i = first; i < std::min(first + kChangedElements, changed.desc().elements()); ++i) {
    const double own = changed.raw(i);
    const double other = work.other.inputs.front()->raw(i);
    changed.set_raw(i, other != own ? other : own == 1 ? 2 : 1);
  }
  return laid_out(changed, work.inputs.front().operand->desc, kZeros);
}

/// As it lies in memory. The poison asks even a kernel that works only when checked for its true output.
Tensor checked_output(Device& device, const TimedWork& work, const Tensor& own_input) {
  if (!work.is_in_place()) poison_buffer(*work.outputs.front().buffer, kFirstPoison);
  work.run();
  device.finish();
  Tensor output = read_stored(*work.outputs.front().buffer, work.outputs.front().operand->desc);
  if (work.is_in_place()) work.inputs.front().buffer->write(own_input.bytes());
  return output;
}

/// The position at which two outputs differ most; -1 unless that is more than the kernel's own scatter.
int64_t clearest_difference(const Tensor& a, const Tensor& b, bool repeats_bits) {
  constexpr double kScatter = 0.05;  // Of the largest output: far more than any order of summation changes.
  const DType dtype = a.desc().dtype;
  int64_t position = -1;
  double widest = 0;
  double largest = 0;
  const int64_t size = size_of(dtype);
  const std::span<const std::byte> first = a.bytes();
  const std::span<const std::byte> second = b.bytes();
  for (int64_t i = 0; i < std::ssize(first) / size; ++i) {
    if (repeats_bits) {
      i = (std::mismatch(first.begin() + i * size, first.end(), second.begin() + i * size).first - first.begin()) /
          size;
      if (i * size == std::ssize(first)) break;
    }
    const double value = a.raw(i);
    const double gap = std::abs(value - b.raw(i));
    if (!std::isfinite(gap)) continue;
    largest = std::max(largest, std::abs(value));
    if (gap <= widest) continue;
    widest = gap;
    position = i;
  }
  return repeats_bits || widest > std::max(kScatter * largest, 8 * step_at(dtype, largest)) ? position : -1;
}

}  // namespace

std::optional<Witness> Witness::find(Device& device, const TimedWork& work) {
  Buffer& input = *work.inputs.front().buffer;
  const Tensor own = laid_out(*work.own.inputs.front(), work.inputs.front().operand->desc, kZeros);
  const Tensor own_output = checked_output(device, work, own);
  const int64_t last = std::max<int64_t>(own.desc().elements() - kChangedElements, 0);
  // A stride or a box may leave some elements unread.
  for (const int64_t first : {last, last / 2, int64_t{0}}) {
    const Tensor changed = with_changed_elements(work, first);
    const std::span<const std::byte> before = own.bytes();
    const std::span<const std::byte> after = changed.bytes();
    const int64_t start = std::mismatch(before.begin(), before.end(), after.begin()).first - before.begin();
    const int64_t end = before.rend() - std::mismatch(before.rbegin(), before.rend(), after.rbegin()).first;
    if (start >= end) continue;
    Witness witness(work);
    witness.input_offset_ = start;
    witness.current_.input.assign(before.begin() + start, before.begin() + end);
    witness.next_.input.assign(after.begin() + start, after.begin() + end);

    input.write(witness.next_.input, start);
    const Tensor changed_output = checked_output(device, work, own);
    input.write(witness.current_.input, start);
    const int64_t position = clearest_difference(own_output, changed_output, work.repeats_bits);
    if (position < 0) continue;
    witness.output_offset_ = position * size_of(own_output.desc().dtype);
    witness.current_.output = own_output.raw(position);
    witness.next_.output = changed_output.raw(position);
    return witness;
  }
  return std::nullopt;
}

bool Witness::follows() const {
  const DType dtype = work_->outputs.front().operand->desc.dtype;
  std::array<std::byte, sizeof(double)> bytes{};
  work_->outputs.front().buffer->read(std::span(bytes).first(size_of(dtype)), output_offset_);
  return std::abs(load_raw(dtype, bytes.data()) - current_.output) < std::abs(next_.output - current_.output) / 2;
}

void Witness::check() const {
  if (!follows()) blame_timed_output([this] { return follows(); });
}

void Witness::change() {
  std::swap(current_, next_);
  work_->inputs.front().buffer->write(current_.input, input_offset_);
}

}  // namespace layercheck
