#include "reference/winograd_math.hpp"

#include <cmath>
#include <vector>

namespace layercheck::reference {
namespace {

constexpr std::array<double, 7> kInterpolationPoints{0, 1, -1, 2, -2, 0.5, -0.5};

/// The coefficients, constant first, of the product of (x - p) over the first `count` points but `skipped`.
std::vector<double> polynomial_with_roots(int64_t count, int64_t skipped) {
  std::vector<double> product{1};
  for (int64_t j = 0; j < count; ++j) {
    if (j == skipped) continue;
    std::vector<double> next(product.size() + 1);
    for (std::size_t power = 0; power < product.size(); ++power) {
      next[power] -= kInterpolationPoints[j] * product[power];
      next[power + 1] += product[power];
    }
    product = next;
  }
  return product;
}

/// BT, G and AT of F(m, r). The last row or column stands for the point at infinity.
std::array<SmallMatrix, 3> toom_cook_matrices(int64_t m, int64_t r) {
  const int64_t n = m + r - 1;
  SmallMatrix input{n, n};
  SmallMatrix filter{n, r};
  SmallMatrix output{m, n};
  for (int64_t i = 0; i < n; ++i) {
    const std::vector<double> polynomial = polynomial_with_roots(n - 1, i);
    for (int64_t power = 0; power < std::ssize(polynomial); ++power) input.at(i, power) = polynomial[power];
    if (i == n - 1) break;
    const double point = kInterpolationPoints[i];
    double at_point = 0;
    for (int64_t power = 0; power < n; ++power) at_point += input.at(i, power) * std::pow(point, power);
    for (int64_t power = 0; power < r; ++power) filter.at(i, power) = std::pow(point, power) / at_point;
    for (int64_t power = 0; power < m; ++power) output.at(power, i) = std::pow(point, power);
  }
  filter.at(n - 1, r - 1) = 1;
  output.at(m - 1, n - 1) = 1;
  return {input, filter, output};
}

/// (left * right)^T. A zero of `left` stands for no term at all, so it does not turn an infinity into NaN.
SmallMatrix transposed_product(const SmallMatrix& left, const SmallMatrix& right) {
  SmallMatrix result{right.columns, left.rows};
  for (int64_t row = 0; row < left.rows; ++row) {
    for (int64_t k = 0; k < left.columns; ++k) {
      const double factor = left.at(row, k);
      if (factor == 0) continue;
      for (int64_t column = 0; column < right.columns; ++column) result.at(column, row) += factor * right.at(k, column);
    }
  }
  return result;
}

}  // namespace

SmallMatrix SmallMatrix::squared() const {
  SmallMatrix result = *this;
  for (double& value : result.values) value *= value;
  return result;
}

SmallMatrix SmallMatrix::absolute() const {
  SmallMatrix result = *this;
  for (double& value : result.values) value = std::abs(value);
  return result;
}

double SmallMatrix::largest() const {
  double result = 0;
  for (int64_t i = 0; i < rows * columns; ++i) result = std::max(result, std::abs(values[i]));
  return result;
}

double SmallMatrix::largest_row_sum() const {
  double result = 0;
  for (int64_t row = 0; row < rows; ++row) {
    double sum = 0;
    for (int64_t column = 0; column < columns; ++column) sum += std::abs(at(row, column));
    result = std::max(result, sum);
  }
  return result;
}

SmallMatrix TileTransform::operator()(const SmallMatrix& tile) const {
  return transposed_product(across, transposed_product(down, tile));
}

WinogradTransforms winograd_transforms(const WinogradTiling& tiling) {
  const auto down = toom_cook_matrices(tiling.tile[0], tiling.kernel[0]);
  const auto across = toom_cook_matrices(tiling.tile[1], tiling.kernel[1]);
  return {{down[0], across[0]}, {down[1], across[1]}, {down[2], across[2]}};
}

SmallMatrix read_patch(const float* plane, const Pair& size, const WinogradTiling& tiling, const Sides& pad, int64_t ty,
                       int64_t tx) {
  SmallMatrix patch{tiling.patch()[0], tiling.patch()[1]};
  for (int64_t row = 0; row < patch.rows; ++row) {
    for (int64_t column = 0; column < patch.columns; ++column) {
      const int64_t y = ty * tiling.tile[0] - pad[0] + row;
      const int64_t x = tx * tiling.tile[1] - pad[1] + column;
      if (y >= 0 && y < size[0] && x >= 0 && x < size[1]) patch.at(row, column) = plane[y * size[1] + x];
    }
  }
  return patch;
}

SmallMatrix read_matrix(const float* values, const Pair& size) {
  SmallMatrix matrix{size[0], size[1]};
  std::copy_n(values, size[0] * size[1], matrix.values.begin());
  return matrix;
}

}  // namespace layercheck::reference
