#include "app/judge/revealing_fill.hpp"

#include <algorithm>

namespace layercheck {
namespace {

std::vector<Fill> revealing_fills(const Case& item) {
  const Operand& first = item.graph.values.front();
  if (first.fill_role.factor != 0)
    return {first.fill, {FillKind::exact}, {FillKind::striped_exact}, {FillKind::sparse}};
  std::vector<Fill> fills{first.fill, {FillKind::heavy_last}};
  if (const Fill far{FillKind::far_positive}; item.problem().layer->own_fill(first, far, item.seed))
    fills.push_back(far);
  return fills;
}

}  // namespace

bool is_generated(const Case& item) {
  return std::all_of(item.inputs.begin(), item.inputs.end(),
                     [](const auto& entry) { return std::holds_alternative<Fill>(entry.second); });
}

std::vector<std::unique_ptr<CaseData>> find_revealing_cases(const Case& item, const Criterion& criterion,
                                                            const Sharpness& own, bool samples) {
  std::vector<std::unique_ptr<CaseData>> found;
  Sharpness together = own;
  for (const Fill& fill : revealing_fills(item)) {
    Case other = item;
    other.inputs.clear();
    other.fill = fill;
    // Many 8-bit kernels are exact only on narrow weights, which a case gives them on purpose.
    for (const Operand& value : item.graph.values) {
      if (value.is_weights() && is_asymmetric8(value.desc.dtype) && (item.fill || item.inputs.contains(value.name)))
        other.inputs[value.name] = item.source_of(value);
    }
    auto candidate = std::make_unique<CaseData>(std::move(other), samples);
    const Oracle& oracle = candidate->own()->first().suited_to(criterion.declared);
    const Sharpness sharpness = measure_sharpness(oracle.block(oracle.block_count() / 2)->outputs.front(), criterion);
    const bool suffices = sharpness.makes_up_for(own);
    if (suffices) found.clear();
    if (together.add_sights_of(sharpness) || suffices) found.push_back(std::move(candidate));
    if (suffices) break;
  }
  if (!together.makes_up_for(own)) found.clear();
  return found;
}

}  // namespace layercheck
