#pragma once

#include "backends/opencl/programs.hpp"
#include "core/dtype.hpp"

namespace layercheck::opencl {

/// A work-group that uses it has one warpgroup that copies and two that multiply.
constexpr int64_t kWgmmaGroup = 3 * int64_t{128};

/// One step of Hopper's tensor cores: sums[64][columns] += a[64][32 bytes] * b[columns][32 bytes].
struct Wgmma {
  DType dtype;
  int64_t columns;
  bool a_along_lines = false;
  bool b_along_lines = false;
  bool a_in_registers = false;
};

/// Defines `name(sums, a, b, adds)`. A factor is a result of `describe_step` in hopper.cl, or a fragment. Unless it
/// `adds`, the step overwrites the sums.
void define_wgmma(KernelSpec& spec, std::string_view name, const Wgmma& step);

}  // namespace layercheck::opencl
