#pragma once

// Further bases for the few layers that need them.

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

}  // namespace layercheck
