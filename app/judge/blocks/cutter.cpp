#include "app/judge/blocks/cutter.hpp"

#include <algorithm>

#include "layers/abilities.hpp"
#include "layers/copying.hpp"

namespace layercheck {
namespace {

/// Moves the pads so that the layer gives just those outputs. Returns the inputs that they read, or at least one.
Run narrow_window(const FreeAxis& axis, const Run& outputs) {
  const FreeAxis::Window& window = axis.window.value();
  int64_t& size = *axis.extents.front();
  const int64_t low = outputs.first * window.stride - *window.pad_before;
  const int64_t high = std::min(low + (outputs.count - 1) * window.stride + window.span, size + *window.pad_after);
  const int64_t first = std::clamp<int64_t>(low, 0, size - 1);
  const int64_t end = std::clamp(high, first + 1, size);
  *window.pad_before = first - low;
  *window.pad_after = high - end;
  size = end - first;
  return {first, size};
}

Runs stretched(Runs runs, int64_t factor) {
  for (Run& run : runs) run = {run.first * factor, run.count * factor};
  return runs;
}

int64_t axis_in(const FreeAxis& free, const Operand& operand) {
  const auto exception = free.exceptions.find(operand.name);
  return exception != free.exceptions.end() ? exception->second
         : operand.role == Role::constant   ? FreeAxis::kWhole
                                            : free.axis;
}

/// The layer's free axes, without those that run along a row of blocks.
std::vector<FreeAxis> cuttable_axes(Layer& layer, const Problem& problem) {
  std::vector<FreeAxis> axes = layer.free_axes();
  std::erase_if(axes, [&](const FreeAxis& free) {
    return std::ranges::any_of(problem.operands, [&](const Operand& operand) {
      return is_block_scaled(operand.desc.dtype) && axis_in(free, operand) == operand.desc.rank() - 1;
    });
  });
  return axes;
}

/// Of the channels that a part of `dst` holds.
std::vector<float> scales_of_outputs(const Quantization& weights, const Shape& dst, const Subtensor& part) {
  const AxisSplit channels = split_at(part.shape(), 1);
  std::vector<float> scales(channels.length);
  for (int64_t i = 0; i < channels.length; ++i)
    scales[i] = weights.scale(unravel(part.index_in_whole(i * channels.inner), dst)[1]);
  return scales;
}

}  // namespace

Cutter::Cutter(const Problem& problem, const Pair& tile) : problem_(problem) {
  if (problem.whole_layer) return;
  const std::unique_ptr<Layer> layer = problem.layer->clone();
  for (const FreeAxis& free : cuttable_axes(*layer, problem)) {
    Axis& axis = axes_.emplace_back(Axis{*free.extents.front(), 1, free.window.has_value(), 0, {}});
    for (const Operand& operand : problem.operands) axis.operand_axes.push_back(axis_in(free, operand));
    if (!free.window) continue;
    axis.length = problem.output().shape[axis.operand_axes[problem.input_count()]];
    if (free.window->tile_side >= 0) axis.alignment = std::max<int64_t>(tile[free.window->tile_side], 1);
    axis.halo = (free.window->span - 1) / free.window->stride;
  }
}

Part Cutter::part(const Cut& cut) const {
  const std::shared_ptr<Layer> layer = problem_.layer->clone();
  const std::vector<FreeAxis> free = cuttable_axes(*layer, problem_);
  Part part{problem_, {}};
  part.problem.layer = layer;
  part.problem.whole_layer = problem_.layer;
  for (const Operand& operand : problem_.operands) part.places.emplace_back(operand.desc.shape);

  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const Axis& axis = axes_[i];
    const int64_t kept = count_of(cut[i]);
    if (kept == axis.length) continue;
    if (auto* placed = dynamic_cast<PlacedByCuts*>(layer.get())) placed->note_cut(free[i].axis, cut[i]);
    Runs under_window;
    if (axis.is_window) {
      require(cut[i].size() == 1, "a cut keeps one run of a window's axis");
      under_window = {narrow_window(free[i], cut[i].front())};
    } else {
      for (int64_t* extent : free[i].extents) *extent = *extent / axis.length * kept;
    }
    for (std::size_t index = 0; index < problem_.operands.size(); ++index) {
      const Operand& operand = problem_.operands[index];
      const int64_t own = axis.operand_axes[index];
      if (own == FreeAxis::kWhole) continue;
      part.places[index].keep(own, axis.is_window && operand.role != Role::output
                                       ? under_window
                                       : stretched(cut[i], operand.desc.shape[own] / axis.length));
    }
  }
  for (std::size_t i = 0; i < part.places.size(); ++i) {
    const Operand& whole = problem_.operands[i];
    TensorDesc& desc = part.problem.operands[i].desc = part.places[i].take(whole.desc);
    if (has_inputs_first(whole) && whole.desc.quant.scales.size() > 1)
      desc.quant.scales = scales_of_outputs(whole.desc.quant, problem_.output().shape, part.places.back());
  }
  return part;
}

}  // namespace layercheck
