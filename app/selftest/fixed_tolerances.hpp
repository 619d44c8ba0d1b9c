#pragma once

#include <array>
#include <string_view>

#include "core/tensor.hpp"
#include "layers/problem.hpp"

namespace layercheck::selftest {

/// A pass mark of the kind that test suites commonly use, to set the budgets against.
struct FixedTolerance {
  std::string_view name;
  std::string_view meaning;
  bool (*passes)(const Problem& problem, const Tensor& expected, const Tensor& got);
};

const std::array<FixedTolerance, 4>& fixed_tolerances();

}  // namespace layercheck::selftest
