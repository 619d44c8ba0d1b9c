#include "core/subtensor.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace layercheck {

int64_t count_of(const Runs& runs) {
  int64_t count = 0;
  for (const Run& run : runs) count += run.count;
  return count;
}

Subtensor::Subtensor(Shape whole) : whole_(std::move(whole)) {
  for (const int64_t extent : whole_) axes_.push_back({{0, extent}});
}

Shape Subtensor::shape() const {
  Shape result(axes_.size());
  std::transform(axes_.begin(), axes_.end(), result.begin(), count_of);
  return result;
}

bool Subtensor::contains(int64_t index_in_whole) const {
  const Shape at = unravel(index_in_whole, whole_);
  return std::equal(at.begin(), at.end(), axes_.begin(), [](int64_t index, const Runs& runs) {
    return std::any_of(runs.begin(), runs.end(),
                       [&](const Run& run) { return run.first <= index && index < run.end(); });
  });
}

int64_t Subtensor::index_in_whole(int64_t index) const {
  Shape at = unravel(index, shape());
  int64_t result = 0;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    auto run = axes_[axis].begin();
    while (at[axis] >= run->count) at[axis] -= run++->count;
    result = result * whole_[axis] + run->first + at[axis];
  }
  return result;
}

void Subtensor::for_each_run(const std::function<void(const Run& in_whole, int64_t index)>& action) const {
  if (element_count(whole_) == 0) return;
  // Whole axes at the end make the runs longer.
  std::size_t last = axes_.size() - 1;
  int64_t inner = 1;
  while (last > 0 && count_of(axes_[last]) == whole_[last]) inner *= whole_[last--];

  int64_t index = 0;
  const auto walk = [&](const auto& self, std::size_t axis, int64_t outer) -> void {
    for (const Run& run : axes_[axis]) {
      const int64_t first = outer * whole_[axis] + run.first;
      if (axis == last) {
        action({first * inner, run.count * inner}, index);
        index += run.count * inner;
      }
      for (int64_t i = 0; axis < last && i < run.count; ++i) self(self, axis + 1, first + i);
    }
  };
  walk(walk, 0, 0);
}

TensorDesc Subtensor::take(const TensorDesc& whole) const {
  TensorDesc part = whole.logical();
  part.shape = shape();
  if (whole.quant.scales.size() == 1 || std::ssize(whole.quant.scales) != whole_.front()) return part;
  part.quant.scales.clear();
  for (const Run& run : axes_.front()) {
    for (int64_t channel = run.first; channel < run.end(); ++channel)
      part.quant.scales.push_back(whole.quant.scale(channel));
  }
  return part;
}

Tensor Subtensor::take(const Tensor& whole) const {
  Tensor part = Tensor::zeros(take(whole.desc()));
  // Rows of blocks are never cut.
  const DTypeTraits& type = traits(whole.desc().dtype);
  const int64_t unit = type.block_values == 1 ? 1 : whole_.back();
  require(unit == 1 || part.shape().back() == unit, "a cut goes through a row of blocks");
  const int64_t size = type.row_bytes(unit);
  const std::byte* from = whole.bytes().data();
  std::byte* to = part.bytes().data();
  for_each_run([&](const Run& run, int64_t index) {
    std::memcpy(to + index / unit * size, from + run.first / unit * size, run.count / unit * size);
  });
  return part;
}

}  // namespace layercheck
