#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

Answer softmax(const Question& question);
Answer fully_connected(const Question& question);
Answer gemm(const Question& question);
Answer activation(const Question& question);
Answer concatenate(const Question& question);
Answer permute(const Question& question);
Answer roi_align(const Question& question);
Answer convolution(const Question& question);
Answer winograd_input_transform(const Question& question);
Answer winograd_filter_transform(const Question& question);
Answer winograd_output_transform(const Question& question);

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
