// After the measurements of Fasi, Higham, Mikaitis and Pranesh, "Numerical behavior of NVIDIA tensor cores" (2021).

#include <algorithm>
#include <climits>
#include <cmath>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

constexpr int kSumFractionBits = 23;

double cut_below(double value, int exponent) {
  return std::ldexp(std::trunc(std::ldexp(value, -exponent)), exponent);
}

}  // namespace

float MatrixUnit::sum_of_products(std::span<const float> a, std::span<const float> b, DType dtype) const {
  const auto exponent = [&](float factor) { return std::max(std::ilogb(factor), traits(dtype).min_exponent); };
  double sum = 0;
  for (std::size_t first = 0; first < a.size(); first += block) {
    const std::size_t end = std::min(first + block, a.size());
    // Neither a product nor a subnormal is normalized before it is aligned.
    int top = sum == 0 ? INT_MIN : std::ilogb(sum);
    for (std::size_t i = first; i < end; ++i) {
      if (a[i] != 0 && b[i] != 0) top = std::max(top, exponent(a[i]) + exponent(b[i]));
    }
    if (top == INT_MIN) continue;
    const int last_place = top - kSumFractionBits - extra_bits;
    sum = cut_below(sum, last_place);
    for (std::size_t i = first; i < end; ++i) sum += cut_below(double{a[i]} * b[i], last_place);
    if (sum != 0) sum = cut_below(sum, std::ilogb(sum) - kSumFractionBits);
  }
  return static_cast<float>(sum);
}

}  // namespace layercheck::selftest
