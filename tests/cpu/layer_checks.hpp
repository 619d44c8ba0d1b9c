#pragma once

#include "layers/convolution.hpp"
#include "tests/cpu/kernel_run.hpp"
#include "tests/cpu/random_problems.hpp"

namespace layercheck::cpu_test {

/// Compares every instruction set with the reference, and three threads with one.
void check_against_reference(Problem& problem, const std::vector<Tensor>& inputs);
/// The same on random inputs. The kernel's name must start with `path`.
void check_layer(std::shared_ptr<const Layer> layer, const Storage& storage, const std::string& path = "");

std::shared_ptr<Convolution> convolution_layer(const Shape& shape, int64_t outputs, const Pair& kernel);

}  // namespace layercheck::cpu_test
