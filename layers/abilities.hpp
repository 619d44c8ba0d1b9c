#pragma once

// Further bases for the few layers that need them.

#include <map>
#include <string>

#include "core/subtensor.hpp"

namespace layercheck {

/// A step of a chain whose fields with the role `shape` are single extents.
class ShapedByInputs {
 public:
  virtual ~ShapedByInputs() = default;
  /// Sets those fields. Throws FieldError for shapes that it cannot read.
  virtual void take_input_shapes(const std::vector<Shape>& shapes) = 0;
};

/// A layer whose outputs depend on their own index along a free axis, so that a part must know where it lay.
class PlacedByCuts {
 public:
  virtual ~PlacedByCuts() = default;
  /// Comes before the extents shrink. `axis` is FreeAxis::axis.
  virtual void note_cut(int64_t axis, const Runs& kept) = 0;
};

/// A layer with several operands that steer, whose data must fit together.
class SteeredJointly {
 public:
  /// Row-major, by operand. It lacks those that the layer generates.
  using GivenSteering = std::map<std::string, std::vector<double>>;

  virtual ~SteeredJointly() = default;
  /// Each has passed Layer::check. Throws FieldError.
  virtual void check_together(const GivenSteering& given) const = 0;
};

}  // namespace layercheck
