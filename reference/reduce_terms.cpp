#include "reference/reduce_terms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace layercheck::reference {

ReduceTerms::ReduceTerms(const Question& question)
    : layer_(question.problem.as<Reduce>()), src_(question.inputs[0]), strides_(row_major_strides(layer_.shape)) {}

std::vector<double>& ReduceTerms::of(int64_t output) {
  int64_t first = 0;
  for (auto axis = std::ssize(strides_); axis-- > 0;) {
    if (layer_.reduces(axis)) continue;
    first += output % layer_.shape[axis] * strides_[axis];
    output /= layer_.shape[axis];
  }
  terms_.clear();
  gather(0, first);
  const Quantization& quant = src_.desc().quant;
  const double scale = quant.scale();
  for (double& term : terms_) term = (term - quant.zero_point) * scale;
  return terms_;
}

void ReduceTerms::gather(std::size_t depth, int64_t position) {
  const int64_t axis = layer_.axes[depth];
  for (int64_t i = 0; i < layer_.shape[axis]; ++i, position += strides_[axis]) {
    if (depth + 1 < layer_.axes.size()) {
      gather(depth + 1, position);
    } else {
      terms_.push_back(src_.raw(position));
    }
  }
}

double reduced_value(ReduceOp op, std::span<const double> terms) {
  if (op == ReduceOp::sum) return std::accumulate(terms.begin(), terms.end(), 0.0);
  if (op == ReduceOp::mean)
    return terms.empty() ? NAN : reduced_value(ReduceOp::sum, terms) / static_cast<double>(terms.size());
  auto chosen = std::ranges::find_if(terms, [](double term) { return std::isnan(term); });
  if (chosen == terms.end())
    chosen = op == ReduceOp::min ? std::ranges::min_element(terms) : std::ranges::max_element(terms);
  if (op == ReduceOp::argmax) return static_cast<double>(chosen - terms.begin());
  return chosen != terms.end() ? *chosen : op == ReduceOp::min ? HUGE_VAL : -HUGE_VAL;
}

}  // namespace layercheck::reference
