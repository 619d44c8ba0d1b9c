#include "app/judge/diagnosis/narrow_sums.hpp"

#include <algorithm>
#include <numeric>

#include "core/shape.hpp"

namespace layercheck {
namespace {

double as_half(double value) {
  return round_to(DType::f16, value);
}

/// Adds `inner(piece)` for each piece of `length` terms with `add`.
template <class Inner, class Add>
double sum_by_pieces(std::span<const double> terms, int64_t length, Inner inner, Add add) {
  double sum = 0;
  for (int64_t first = 0; first < std::ssize(terms); first += length)
    sum = add(sum, inner(terms.subspan(first, std::min(length, std::ssize(terms) - first))));
  return sum;
}

double exact_sum(std::span<const double> terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

double add_in_half(double sum, double term) {
  return as_half(sum + term);
}

double half_sum(std::span<const double> terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0, add_in_half);
}

/// Neighbours first, or each term with the one half a length away.
double pairwise_half_sum(std::span<const double> terms, bool neighbours) {
  std::vector<double> sums(terms.size());
  std::transform(terms.begin(), terms.end(), sums.begin(), as_half);
  while (sums.size() > 1) {
    const std::size_t half = (sums.size() + 1) / 2;
    sums.resize(2 * half);
    for (std::size_t i = 0; i < half; ++i)
      sums[i] = neighbours ? as_half(sums[2 * i] + sums[2 * i + 1]) : as_half(sums[i] + sums[i + half]);
    sums.resize(half);
  }
  return sums.empty() ? 0 : sums.front();
}

}  // namespace

std::vector<SumModel> f16_accumulations() {
  using Terms = std::span<const double>;
  std::vector<SumModel> models;
  for (int64_t count = 1; count <= 64; count *= 2) {
    for (const bool is_fused : {true, false}) {
      models.emplace_back([=](Terms terms) {
        std::vector<double> lanes(count);
        for (int64_t k = 0; k < std::ssize(terms); ++k)
          lanes[k % count] = as_half(lanes[k % count] + (is_fused ? terms[k] : as_half(terms[k])));
        return exact_sum(lanes);
      });
    }
    models.emplace_back([=](Terms terms) { return sum_by_pieces(terms, 2 * count, exact_sum, add_in_half); });
    models.emplace_back([=](Terms terms) { return sum_by_pieces(terms, 16 * count, half_sum, std::plus()); });
    models.emplace_back([=](Terms terms) {
      return sum_by_pieces(terms, ceil_div(std::ssize(terms), 2 * count), half_sum, std::plus());
    });
  }
  for (const bool neighbours : {true, false})
    models.emplace_back([=](Terms terms) { return pairwise_half_sum(terms, neighbours); });
  return models;
}

std::vector<SumModel> stored_part_sums(DType dtype) {
  std::vector<SumModel> models;
  for (int64_t parts = 2; parts <= 16; ++parts) {
    for (const int64_t tile : {1, 32, 64, 128}) {
      for (const bool in_turn : {true, false}) {
        models.emplace_back([=](std::span<const double> terms) {
          return sum_by_pieces(terms, round_up(ceil_div(std::ssize(terms), parts), tile), exact_sum,
                               [=](double sum, double part) {
                                 return in_turn ? round_to(dtype, sum + part) : sum + round_to(dtype, part);
                               });
        });
      }
    }
  }
  return models;
}

}  // namespace layercheck
