#include "app/judge/revealing_fill.hpp"

#include <algorithm>

namespace layercheck {

bool is_generated(const Case& item) {
  return std::all_of(item.inputs.begin(), item.inputs.end(),
                     [](const auto& entry) { return std::holds_alternative<Fill>(entry.second); });
}

std::unique_ptr<CaseData> find_revealing_case(const Case& item, const Criterion& criterion, const Sharpness& own,
                                              bool samples) {
  const Operand& first = item.graph.values.front();
  const std::vector<Fill> fills =
      first.fill_role.factor == 0
          ? std::vector<Fill>{first.fill, {FillKind::heavy_last}}
          : std::vector<Fill>{first.fill, {FillKind::exact}, {FillKind::striped_exact}, {FillKind::sparse}};
  for (const Fill& fill : fills) {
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
    if (measure_sharpness(oracle.block(oracle.block_count() / 2)->outputs.front(), criterion).makes_up_for(own))
      return candidate;
  }
  return nullptr;
}

}  // namespace layercheck
