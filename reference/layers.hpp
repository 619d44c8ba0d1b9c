#pragma once

#include "layers/layer_table.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

using References = LayerTable<std::function<std::vector<Answer>(const Question&)>>;

/// Enters the reference of a layer that has one output.
template <class LayerType>
bool add_reference(Answer (*answer)(const Question&)) {
  return References::add<LayerType>([answer](const Question& question) {
    std::vector<Answer> one;
    one.push_back(answer(question));
    return one;
  });
}

inline Omission dropped_term(decltype(Omission::value_at) value_at) {
  return {"dropped_term", "a dropped last term", std::move(value_at)};
}

inline Omission typical_term(decltype(Omission::value_at) value_at) {
  return {"typical_term", "a dropped term of typical size", std::move(value_at)};
}

/// For a layer whose budget no declaration changes.
inline Answer with_fixed_budget(std::vector<double> values, Budget budget) {
  return {std::move(values), [budget = std::move(budget)](const auto&...) { return budget; }};
}

}  // namespace layercheck::reference
