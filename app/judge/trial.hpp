#pragma once

#include "app/judge/assessment.hpp"
#include "app/judge/case_data.hpp"
#include "backends/backend.hpp"

namespace layercheck {

/// A prepared kernel, with the data that it is judged on.
struct Candidate {
  Backend& backend;
  const Problem& problem;  ///< With the quantization of `data`.
  const Kernel& kernel;
  NodeData& data;
};

constexpr const char* kWrongOnSecondSet = "is right on this data but wrong on a second set; other seeds should show it";

/// How a kernel did on one problem.
struct Trial {
  Criterion criterion;          ///< With what the kernel declared.
  std::vector<Tensor> outputs;  ///< Of the first run, row-major.
  Assessment assessment;
  Words faults{};  ///< What the memory and rerun checks found; each completes "the kernel ...".

  bool passed() const { return assessment.passed() && faults.empty(); }
  bool repeats_bits() const { return !criterion.declared.has(Rounding::nondeterministic); }
};

/// With `memory_checks` it runs three times: on the first data with a guard after each buffer, then on the second and
/// on the first again with a guard before each.
Trial try_kernel(const Candidate& candidate, Criterion criterion, bool memory_checks);

bool passes_on_second_data(const Candidate& candidate, const Criterion& criterion, std::span<const Tensor> outputs);

bool same_bits(const Tensor& a, const Tensor& b);
/// `a` may be only the first few of `b`.
bool same_bits(std::span<const Tensor> a, std::span<const Tensor> b);

/// "[0, 3, 5]"
std::string index_text(const Shape& coordinates);

}  // namespace layercheck
