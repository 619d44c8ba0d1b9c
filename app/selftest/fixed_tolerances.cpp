#include "app/selftest/fixed_tolerances.hpp"

#include <cmath>

namespace layercheck::selftest {
namespace {

bool are_alike(double expected, double got) {
  return expected == got || (std::isnan(expected) && std::isnan(got));
}

bool all_close(const Tensor& expected, const Tensor& got, double absolute, double relative) {
  for (int64_t i = expected.desc().elements(); i-- > 0;) {
    const double right = expected.raw(i);
    const double error = std::abs(got.raw(i) - right);
    if (!are_alike(right, got.raw(i)) && (!std::isfinite(error) || error > absolute + relative * std::abs(right)))
      return false;
  }
  return true;
}

bool passes_tight(const Problem& problem, const Tensor& expected, const Tensor& got) {
  if (!is_float(problem.dtype)) return all_close(expected, got, 0, 0);
  return all_close(expected, got, 1e-5,
                   problem.dtype == DType::f32   ? 1.3e-6
                   : problem.dtype == DType::f16 ? 1e-3
                                                 : 1.6e-2);
}

bool passes_loose(const Problem& problem, const Tensor& expected, const Tensor& got) {
  if (!is_float(problem.dtype)) return all_close(expected, got, 1, 0);
  const double tolerance = problem.dtype == DType::f32 ? 1e-3 : 1e-2;
  return all_close(expected, got, tolerance, tolerance);
}

bool passes_percent(const Problem& /*problem*/, const Tensor& expected, const Tensor& got) {
  return is_float(expected.desc().dtype) ? all_close(expected, got, 1e-2, 1e-2) : all_close(expected, got, 1, 0);
}

bool passes_mean_square(const Problem& problem, const Tensor& expected, const Tensor& got) {
  double errors = 0;
  double energy = 0;
  for (int64_t i = expected.desc().elements(); i-- > 0;) {
    const double right = expected.raw(i);
    if (!are_alike(right, got.raw(i))) errors += std::pow(got.raw(i) - right, 2);
    if (std::isfinite(right)) energy += std::pow(right - expected.desc().quant.zero_point, 2);
  }
  return errors <= (problem.operands[0].fill_role.factor != 0 ? 5e-4 : 1e-6) * energy;
}

}  // namespace

const std::array<FixedTolerance, 4>& fixed_tolerances() {
  static constexpr std::array<FixedTolerance, 4> kAll{{
      {"tight", "PyTorch's defaults: 1e-5 plus 1.3e-6 (f32), 1e-3 (f16) or 1.6e-2 (bf16) of the value; integers exact",
       passes_tight},
      {"loose", "1e-3 (f32) or 1e-2 (16-bit), both absolute and relative; integers within one step", passes_loose},
      {"nmse", "the tensor's squared error over its energy, at most 5e-4 for products and 1e-6 for the rest",
       passes_mean_square},
      {"1e-2",
       "that of most kernel benchmarks: both absolute and relative, in every float type; integers within one step",
       passes_percent},
  }};
  return kAll;
}

}  // namespace layercheck::selftest
