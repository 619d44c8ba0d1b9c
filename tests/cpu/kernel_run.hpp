#pragma once

#include <gtest/gtest.h>

#include "backends/backend.hpp"
#include "reference/reference.hpp"

namespace layercheck::cpu_test {

std::unique_ptr<Kernel> prepare(Backend& backend, const Problem& problem, const std::vector<Tensor>& inputs);
std::unique_ptr<Kernel> prepare(const std::string& instruction_set, int threads, const Problem& problem,
                                const std::vector<Tensor>& inputs);

/// The buffers of one run, with all bits set wherever there is no input. Without a device they are on the host, against
/// guard pages.
class KernelRun {
 public:
  KernelRun(const Kernel& kernel, const Problem& problem, const std::vector<Tensor>& inputs, Guard guard = Guard::after,
            Device* device = nullptr);

  void run() const { kernel_.run(arguments_); }
  /// Row-major. Fails the test if the output's padding changed.
  Tensor output(std::size_t index = 0) const;

 private:
  Buffer* add_buffer(const Tensor& contents, Guard guard);

  const Kernel& kernel_;
  Device* device_;
  Problem problem_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  Arguments arguments_;
};

Tensor run_once(const Kernel& kernel, const Problem& problem, const std::vector<Tensor>& inputs,
                Guard guard = Guard::after);

bool same_bits(const Tensor& a, const Tensor& b);

/// Whether each element is within its budget, and half a step of the type, of the true value.
testing::AssertionResult is_within(const Tensor& actual, const std::vector<double>& values,
                                   const reference::Budget& budget);

}  // namespace layercheck::cpu_test
