#pragma once

#include <functional>
#include <vector>

#include "core/tensor.hpp"

namespace layercheck {

/// Consecutive indices.
struct Run {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

/// Some of the indices along an axis, ascending.
using Runs = std::vector<Run>;

int64_t count_of(const Runs& runs);

/// The elements of a row-major tensor that lie at the chosen indices along each of its axes.
class Subtensor {
 public:
  /// All of them.
  explicit Subtensor(Shape whole);

  void keep(int64_t axis, Runs runs) { axes_[axis] = std::move(runs); }

  /// Of the chosen elements, as a tensor of their own.
  Shape shape() const;

  bool contains(int64_t index_in_whole) const;
  int64_t index_in_whole(int64_t index) const;

  /// In order, with the index of each run's start among the chosen elements.
  void for_each_run(const std::function<void(const Run& in_whole, int64_t index)>& action) const;

  /// These elements of `whole`, with the scales that belong to them.
  Tensor take(const Tensor& whole) const;
  TensorDesc take(const TensorDesc& whole) const;

 private:
  Shape whole_;
  std::vector<Runs> axes_;
};

}  // namespace layercheck
