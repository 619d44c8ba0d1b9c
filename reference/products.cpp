#include "reference/products.hpp"

#include <cmath>

#include "reference/drift.hpp"
#include "reference/vector_clones.hpp"

namespace layercheck::reference {
namespace {

using Lanes = ColumnTable::Lanes;
using Panel = ColumnTable::Panel;
constexpr int64_t kLanes = ColumnTable::kPanelWidth;

LAYERCHECK_VECTOR_CLONES ColumnTable::PanelSums sum_lanes(const Panel panel) {
  ColumnTable::PanelSums lanes{};
  for (int64_t k = 0; k < panel.terms; ++k) {
#pragma omp simd
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const double product = panel.product(k, lane);
      const double sum = lanes.sum[lane] + product;
      const double peak = lanes.peak[lane];
      lanes.sum[lane] = sum;
      lanes.squares[lane] += product * product;
      lanes.absolute[lane] += std::abs(product);
      lanes.peak[lane] = peak > std::abs(sum) ? peak : std::abs(sum);
    }
  }
  return lanes;
}

/// Raises `peak` to the partial sums of a kernel that adds every `period`-th term first, in one accumulator or in many.
LAYERCHECK_VECTOR_CLONES void add_interleaved_peaks(const Panel panel, int64_t period, Lanes& peak) {
  if (period == 1 || period >= panel.terms) return;
  Lanes total{};
  Lanes squares{};
  for (int64_t first = 0; first < period; ++first) {
    Lanes part{};
    for (int64_t k = first; k < panel.terms; k += period) {
#pragma omp simd
      for (int64_t lane = 0; lane < kLanes; ++lane) part[lane] += panel.product(k, lane);
    }
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      total[lane] += part[lane];
      squares[lane] += part[lane] * part[lane];
      peak[lane] = std::max(peak[lane], std::abs(total[lane]));
    }
  }
  for (int64_t lane = 0; lane < kLanes; ++lane) peak[lane] = std::max(peak[lane], std::sqrt(squares[lane]));
}

LAYERCHECK_VECTOR_CLONES Lanes drift_of_lanes(const Panel panel, int64_t period, const Lanes& steps) {
  return DriftMeter<kLanes>(steps).measure(panel.terms, period, [panel](int64_t k, std::size_t lane) {
    return panel.product(k, static_cast<int64_t>(lane));
  });
}

/// `size == 0 ? 0 : value` for sizes that products of floats can have, in a form that compilers vectorize.
[[gnu::always_inline]] inline double unless_zero(double size, double value) {
  const double lifted = size * 0x1p700;
  return lifted < value ? lifted : value;
}

/// The smaller of two bounds that hold in any order: a block's loss for all that the products gain by being raised, and
/// the last place beside the largest of those for each term that has bits below it.
LAYERCHECK_VECTOR_CLONES Lanes cuts_of_lanes(const Panel panel, const Alignment unit) {
  const double least_right = unit.least_normal[1];
  Lanes gained{};
  Lanes largest{};
  for (int64_t k = 0; k < panel.terms; ++k) {
    if (panel.row[k] == 0) continue;
    const double left = std::abs(panel.row[k]);
    const double raised_left = std::max(left, unit.least_normal[0]);
#pragma omp simd
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const double right = std::abs(panel.columns[k * kLanes + lane]);
      const double least = unless_zero(right, least_right);
      const double raised = raised_left * (right > least ? right : least);
      const double gain = raised - left * right;
      const double own = unless_zero(gain, raised);
      const double top = largest[lane];
      gained[lane] += gain;
      largest[lane] = top > own ? top : own;
    }
  }
  const double slack = unit.has_other_bits ? 1 + 0x1p-6 : 1;  // Two steps of bf16.
  Lanes per_place{};
  for (int64_t lane = 0; lane < kLanes; ++lane)
    per_place[lane] = largest[lane] > 0 ? std::ldexp(1 / unit.last_place, -std::ilogb(slack * largest[lane])) : 1;
  const double other_bits = unit.has_other_bits ? 1 : 0;
  Lanes uneven{};
  for (int64_t k = 0; k < panel.terms; ++k) {
#pragma omp simd
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const double places = std::abs(panel.product(k, lane)) * per_place[lane];
      const double fraction = places - ((places + 0x1p52) - 0x1p52);
      uneven[lane] += unless_zero(std::abs(fraction) + other_bits * places, 1);
    }
  }
  // The accumulator may start from the addend, which is one more such term.
  Lanes cuts{};
  for (int64_t lane = 0; lane < kLanes; ++lane)
    cuts[lane] = std::min(unit.block_loss * gained[lane], (uneven[lane] + 1) / per_place[lane]);
  return cuts;
}

}  // namespace

ColumnTable::PanelSums ColumnTable::sum_panel(const Panel& panel) {
  return sum_lanes(panel);
}

void ColumnTable::scrutinize(const Panel& panel, const Scrutiny& scrutiny, const Lanes& starts, PanelSums& sums) {
  constexpr int64_t kVectorLanes = 32;  // A pattern that shows in a narrower vector shows in this one.
  if (scrutiny.alignment) {
    sums.drift = cuts_of_lanes(panel, *scrutiny.alignment);
    return;
  }
  if (panel.terms < kFewestTermsToDrift) return;
  add_interleaved_peaks(panel, kVectorLanes, sums.peak);
  add_interleaved_peaks(panel, scrutiny.positions, sums.peak);
  const Precision& accumulator = scrutiny.accumulator;
  Lanes steps{};
  for (int64_t lane = 0; lane < kLanes; ++lane)
    steps[lane] =
        2 * std::max(accumulator.roundoff * (sums.peak[lane] + std::abs(starts[lane])), accumulator.underflow);
  const int64_t period = scrutiny.positions > 1 ? scrutiny.positions : kDriftLanes;
  sums.drift = drift_of_lanes(panel, panel.terms < kDriftLanes * period ? 1 : period, steps);
}

std::vector<int64_t> ColumnTable::count_nonzeros(std::span<const float> rows) const {
  std::vector<int64_t> counts;
  for (auto row = rows.begin(); row != rows.end(); row += terms_)
    counts.push_back(terms_ - std::count(row, row + terms_, 0));
  return counts;
}

std::vector<float> centred_values(const Tensor& tensor) {
  std::vector<float> values(tensor.desc().elements());
  std::array<double, 1024> raw;
  for (int64_t first = 0; first < std::ssize(values); first += std::ssize(raw)) {
    const std::span<double> part = std::span(raw).first(std::min(raw.size(), values.size() - first));
    tensor.read_raw(first, part);
    std::ranges::transform(part, values.begin() + first,
                           [&](double value) { return static_cast<float>(value - tensor.desc().quant.zero_point); });
  }
  return values;
}

}  // namespace layercheck::reference
