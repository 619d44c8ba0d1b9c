#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/tensor.hpp"
#include "reference/precision.hpp"

namespace layercheck::reference {

/// One sum of products, taken term by term in double, with the magnitudes that bound a kernel's error.
struct ProductSum {
  double sum;
  double squares;
  double absolute;
  double peak;    ///< The largest partial sum.
  double drift;   ///< How far rounding errors can line up; see DriftMeter.
  int64_t terms;  ///< At most so many are not zero. Adding a zero is exact.
};

/// How a matrix unit aligns a block of products to the largest. It takes a subnormal factor to be as large as the least
/// normal number, which raises that product, and so cuts the others more than their sizes would tell.
struct Alignment {
  std::array<double, 2> least_normal;  ///< Of each factor, as a stored number; 0 for whole numbers.
  double last_place;                   ///< The smallest bit that is kept, over the largest product's first.
  double block_loss;                   ///< The most that a block loses, over its largest product.
  bool has_other_bits = false;  ///< A kernel's factors may lie a step or two from these, so any product may lose bits.
};

/// Asks for what given data may hide and random signs rule out: drift, and larger partial sums in another order.
struct Scrutiny {
  Precision accumulator{};
  /// The terms are channels times this many positions, and a kernel may take the positions as the outer loop.
  int64_t positions = 1;
  /// Asks for this instead: `drift` is then the most that such a unit cuts because of raised products.
  std::optional<Alignment> alignment{};

  static std::optional<Scrutiny> with_positions(std::optional<Scrutiny> scrutiny, int64_t positions) {
    if (scrutiny) scrutiny->positions = positions;
    return scrutiny;
  }
};

/// The right-hand matrix of a product. Its columns lie side by side in panels, so that independent sums share a loop.
class ColumnTable {
 public:
  static constexpr int64_t kPanelWidth = 16;
  using Lanes = std::array<double, kPanelWidth>;

  /// `value(k, column)` gives an entry.
  template <class Value>
  ColumnTable(int64_t terms, int64_t columns, Value value)
      : terms_(terms), panels_(round_up(columns, kPanelWidth) * terms), nonzeros_(columns) {
    for (int64_t first = 0; first < columns; first += kPanelWidth) {
      for (int64_t k = 0; k < terms; ++k) {
        for (int64_t lane = 0; lane < std::min(kPanelWidth, columns - first); ++lane) {
          const auto entry = static_cast<float>(value(k, first + lane));
          panels_[first * terms + k * kPanelWidth + lane] = entry;
          nonzeros_[first + lane] += entry != 0 ? 1 : 0;
        }
      }
    }
  }

  /// Calls `take(row, column, ProductSum)` for the product of the row-major `rows` with this matrix.
  /// `start(row, column)` is what a kernel's accumulator may hold before the first term.
  template <class Start, class Take>
  void multiply(std::span<const float> rows, const std::optional<Scrutiny>& scrutiny, Start start, Take take) const {
    const std::vector<int64_t> row_nonzeros = count_nonzeros(rows);
    for (int64_t first = 0; first < std::ssize(nonzeros_); first += kPanelWidth) {
      const int64_t width = std::min(kPanelWidth, std::ssize(nonzeros_) - first);
      for (int64_t row = 0; row < std::ssize(row_nonzeros); ++row) {
        const Panel panel{&rows[row * terms_], &panels_[first * terms_], terms_};
        PanelSums sums = sum_panel(panel);
        if (scrutiny) {
          Lanes starts{};
          for (int64_t lane = 0; lane < width; ++lane) starts[lane] = start(row, first + lane);
          scrutinize(panel, *scrutiny, starts, sums);
        }
        for (int64_t lane = 0; lane < width; ++lane) {
          take(row, first + lane,
               ProductSum{sums.sum[lane], sums.squares[lane], sums.absolute[lane], sums.peak[lane], sums.drift[lane],
                          std::min(row_nonzeros[row], nonzeros_[first + lane])});
        }
      }
    }
  }

  template <class Take>
  void multiply(std::span<const float> rows, const std::optional<Scrutiny>& scrutiny, Take take) const {
    multiply(
        rows, scrutiny, [](int64_t /*row*/, int64_t /*column*/) { return 0.0; }, take);
  }

  /// One row against kPanelWidth columns.
  struct Panel {
    const float* row;
    const float* columns;
    int64_t terms;

    double product(int64_t k, int64_t lane) const { return double{row[k]} * columns[k * kPanelWidth + lane]; }
  };
  struct PanelSums {
    Lanes sum, squares, absolute, peak, drift;
  };

 private:
  static PanelSums sum_panel(const Panel& panel);
  static void scrutinize(const Panel& panel, const Scrutiny& scrutiny, const Lanes& starts, PanelSums& sums);
  std::vector<int64_t> count_nonzeros(std::span<const float> rows) const;

  int64_t terms_;
  std::vector<float> panels_;
  std::vector<int64_t> nonzeros_;  ///< By column.
};

/// A stored number less the zero point. Every factor of a product fits a float exactly.
inline float centred_value(const Tensor& tensor, int64_t index) {
  return static_cast<float>(tensor.raw(index) - tensor.desc().quant.zero_point);
}
std::vector<float> centred_values(const Tensor& tensor);

}  // namespace layercheck::reference
