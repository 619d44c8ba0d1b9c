#include "reference/reduce_deviations.hpp"

#include <algorithm>
#include <cmath>

#include "reference/element_deviation.hpp"
#include "reference/layers.hpp"
#include "reference/reduce_terms.hpp"

namespace layercheck::reference {
namespace {

using TermList = std::vector<double>;

/// A mean still divides by the whole count.
double without_last_terms(ReduceOp op, const TermList& terms, std::size_t count) {
  const std::span<const double> rest = std::span(terms).first(terms.size() - count);
  return op == ReduceOp::mean ? reduced_value(ReduceOp::sum, rest) / static_cast<double>(terms.size())
                              : reduced_value(op, rest);
}

double without_median_term(ReduceOp op, TermList& terms) {
  if (const double whole = reduced_value(op, terms); !std::isfinite(whole)) return whole;
  const auto median = terms.begin() + std::ssize(terms) / 2;
  std::ranges::nth_element(terms, median, {}, [](double term) { return std::abs(term); });
  *median = 0;
  return reduced_value(op, terms);
}

double last_of_equal_maxima(ReduceOp op, TermList& terms) {
  std::ranges::reverse(terms);
  return static_cast<double>(terms.size()) - 1 - reduced_value(op, terms);
}

double with_nan_terms_skipped(ReduceOp op, TermList& terms) {
  std::ranges::replace_if(
      terms, [](double term) { return std::isnan(term); }, op == ReduceOp::min ? HUGE_VAL : -HUGE_VAL);
  return reduced_value(op, terms);
}

double started_from_zero(ReduceOp op, TermList& terms) {
  terms.insert(terms.begin(), 0);
  return op == ReduceOp::argmax ? std::max(reduced_value(op, terms) - 1, 0.0) : reduced_value(op, terms);
}

double with_terms_summed_in_f16(ReduceOp op, TermList& terms) {
  double sum = 0;
  for (const double term : terms) sum = round_to(DType::f16, sum + term);
  return op == ReduceOp::mean ? sum / static_cast<double>(terms.size()) : sum;
}

/// `fault(op, terms)` as a function of the question and an output.
template <class Fault>
auto on_terms_of_output(Fault fault) {
  return [fault](const Question& question, int64_t output) {
    ReduceTerms terms(question);
    return fault(question.problem.as<Reduce>().op, terms.of(output));
  };
}

}  // namespace

double reduced_integer_step(const Problem& problem) {
  const auto& layer = problem.as<Reduce>();
  return problem.input().quant.scale() / static_cast<double>(layer.op == ReduceOp::mean ? layer.terms() : 1);
}

std::vector<Omission> reduce_omissions(const Question& question) {
  const auto& layer = question.problem.as<Reduce>();
  if (layer.terms() < 2) return {};
  const auto value_at = [](auto fault) {
    return [model = on_terms_of_output(fault)](const Question& asked, std::span<const double> /*values*/, int64_t i) {
      return model(asked, i);
    };
  };
  std::vector<Omission> omissions{
      dropped_term(value_at([](ReduceOp op, TermList& terms) { return without_last_terms(op, terms, 1); }))};
  if (layer.adds()) omissions.push_back(typical_term(value_at(without_median_term)));
  if (layer.op == ReduceOp::argmax)
    omissions.push_back({"last_on_tie", "taking the last index on a tie", value_at(last_of_equal_maxima)});
  return omissions;
}

std::vector<Deviation> reduce_deviations(const Question& question) {
  const auto& layer = question.problem.as<Reduce>();
  const TensorDesc& dst = question.problem.output();
  std::vector<Deviation> deviations;
  const auto offer = [&](std::string phrase, const char* declaration, auto fault) {
    deviations.push_back(deviation_by_element(std::move(phrase), declaration, dst.shape, on_terms_of_output(fault)));
  };
  if (layer.op == ReduceOp::argmax) offer("with the last index on a tie", "", last_of_equal_maxima);
  if (!layer.adds()) {
    offer("with NaN skipped, as by fmax", "", with_nan_terms_skipped);
    offer("with the search started from 0", "", started_from_zero);
  } else if (is_float(dst.dtype)) {
    offer("with an f16 accumulator", "f16_accumulator", with_terms_summed_in_f16);
  }
  if (layer.op == ReduceOp::mean) {
    offer("with the sum divided by one less than its terms", "", [](ReduceOp /*op*/, TermList& terms) {
      return reduced_value(ReduceOp::sum, terms) / (static_cast<double>(terms.size()) - 1);
    });
  }
  if (is_asymmetric8(dst.dtype)) {
    offer("with a requantization that rounds twice", "requantizes_twice",
          [step = reduced_integer_step(question.problem), scale = dst.quant.scale()](ReduceOp op, TermList& terms) {
            return requantized_twice(reduced_value(op, terms), step, scale);
          });
  }
  for (int64_t block = 1, tried = 0; block <= 256; block *= 2) {
    const int64_t count = block == 1 ? 1 : layer.terms() % block;
    if (count <= tried || count >= layer.terms()) continue;
    tried = count;
    offer(fmt::format("without the last {} of each output's {} terms", count, layer.terms()), "",
          [count](ReduceOp op, TermList& terms) { return without_last_terms(op, terms, count); });
  }
  return deviations;
}

}  // namespace layercheck::reference
