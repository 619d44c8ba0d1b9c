#pragma once

#include "backends/layer_entry.hpp"
#include "backends/opencl/plan.hpp"

namespace layercheck::opencl {

/// Packs the constants, and makes the choices that last from one batch size to the next.
using PlannerEntry = LayerEntry<Planner(Target&, const Problem&, const Constants&)>;
using Planners = LayerTable<PlannerEntry>;

/// An entry's function, for a layer that needs no preparation.
template <void (*kPlan)(Plan&, const Problem&)>
Planner unprepared(Target& /*target*/, const Problem& /*problem*/, const Constants& /*constants*/) {
  return kPlan;
}

Planner prepare_winograd(Target& target, const Problem& problem, const Constants& constants, const Pair& tile);

/// Whether a convolution has groups too narrow for a product, in a form that tensor cores take all the same.
bool suits_grouped_kernel(const Target& target, const Problem& problem);
Planner prepare_grouped(Target& target, const Problem& problem, const Constants& constants);

/// An estimate in the unit of ProductChoice::cost.
double winograd_cost(const Target& target, const Problem& problem, const Pair& tile);

/// Whether the same bits stand for the same values.
bool have_one_format(const View& a, const View& b);
/// dst = function(src), between any types and strides.
void plan_elements(Plan& plan, const Shape& shape, const View& src, const View& dst,
                   const ActivationFunction& function = {});

/// A dense copy of `src` in the workspace, with its axes in `order` and the innermost one padded with zeros to a
/// multiple of `multiple` elements.
View stage(Plan& plan, const Shape& shape, const View& src, const Shape& order, int64_t multiple = 1);

}  // namespace layercheck::opencl
