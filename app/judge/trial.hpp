#pragma once

#include "app/judge/comparison.hpp"
#include "backends/backend.hpp"

namespace layercheck {

/// How a kernel did on one case.
struct Trial {
  std::unique_ptr<Kernel> kernel;
  double prepare_seconds;
  Criterion criterion;  ///< With what the kernel declared.
  Tensor output;        ///< Of the first run, row-major.
  Comparison comparison;
  Words faults;  ///< What the memory and rerun checks found; each completes "the kernel ...".

  bool passed() const { return comparison.passed && faults.empty(); }
};

/// Prepares `problem`, whose quantization is that of the first expectation, and judges it. With `memory_checks` it runs
/// three times: on the case's data with a guard after each buffer, then on new data and on the case's data again with
/// a guard before each.
Trial try_kernel(Backend& backend, const Problem& problem, CaseExpectations& expectations, Criterion criterion,
                 bool memory_checks);

bool passes_on_second_data(Backend& backend, const Problem& problem, CaseExpectations& expectations,
                           const Criterion& criterion, const Tensor& output);

bool same_bits(const Tensor& a, const Tensor& b);
/// "[0, 3, 5]"
std::string index_text(const Shape& coordinates);

}  // namespace layercheck
