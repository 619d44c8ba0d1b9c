#pragma once

#include "backends/backend.hpp"
#include "datasets/random.hpp"
#include "layers/problem.hpp"
#include "layers/registry.hpp"

namespace layercheck::cpu_test {

/// A layer with what else makes it a problem.
struct Setting {
  std::shared_ptr<Layer> layer;
  DType dtype = DType::f32;
  Layout layout = Layout::nchw;
  Sides padding{};
  Formats formats{};

  Problem problem() const { return make_problem(layer, {dtype, layout, padding, formats}); }
};

/// Small, but with an occasional extent that crosses the kernels' block sizes.
Setting random_setting(const LayerInfo& info, uint64_t seed);

/// For some seeds, a float format of its own for each operand, if the backend takes that.
Setting sometimes_mixed(const Setting& setting, Backend& backend, uint64_t seed);

/// Row-major data for each input. It also settles the quantization that the layer leaves open.
std::vector<Tensor> random_inputs(Problem& problem, uint64_t seed);

/// Where the layer leaves it open, a quantization that the highest of the true `values` saturate.
void calibrate_output(Problem& problem, const std::vector<double>& values);

/// GoogleTest's --gtest_random_seed draws other problems.
uint64_t first_seed();

std::string describe(const Setting& setting);

}  // namespace layercheck::cpu_test
