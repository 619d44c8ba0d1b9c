#include "app/judge/revealing_fill.hpp"

#include <algorithm>

namespace layercheck {

bool is_generated(const Case& item) {
  return std::all_of(item.inputs.begin(), item.inputs.end(),
                     [](const auto& entry) { return std::holds_alternative<Fill>(entry.second); });
}

std::optional<RevealingCase> find_revealing_case(const Case& item, const Criterion& criterion, const Sharpness& own) {
  const Operand& first = item.problem.inputs.front();
  const std::vector<Fill> fills =
      first.role.factor == 0
          ? std::vector<Fill>{first.fill, {FillKind::heavy_last}}
          : std::vector<Fill>{first.fill, {FillKind::exact}, {FillKind::striped_exact}, {FillKind::sparse}};
  for (const Fill& fill : fills) {
    Case other = item;
    other.inputs.clear();
    other.fill = fill;
    // Many 8-bit kernels are exact only on narrow weights, which a case gives them on purpose.
    const int weights = item.problem.find_input("weights");
    if (!is_float(item.dtype) && weights >= 0 && (item.fill || item.inputs.contains("weights")))
      other.inputs["weights"] = item.source_of(item.problem.inputs[weights]);
    RevealingCase candidate{other, to_string(fill), CaseExpectations(other)};
    if (measure_sharpness(candidate.expectations.first(), criterion).makes_up_for(own)) return candidate;
  }
  return std::nullopt;
}

}  // namespace layercheck
