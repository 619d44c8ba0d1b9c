#pragma once

#include <string>
#include <vector>

#include "backends/plugin/expression.hpp"
#include "backends/plugin/user_kernel.hpp"

namespace layercheck::plugin {

struct LaunchArgument {
  enum class Kind : uint8_t { operand, local_memory, number };

  Kind kind;
  Number number;             ///< The operand's position, the bytes of local memory, or the value itself.
  DType dtype = DType::f32;  ///< Of a tensor.
  bool is_output = false;
};

/// A lone kernel's settings, evaluated for one problem.
struct Launch {
  std::string source;
  std::string build_options;
  std::vector<LaunchArgument> arguments;
  std::vector<std::size_t> global;  ///< Rounded up to whole work-groups.
  std::vector<std::size_t> local;
  bool passes_32_bits = false;  ///< Some tensor does.
};

/// Why build options that say `{dtype}` would mislead the kernel about an operand; empty if they would not.
std::string untold_format_reason(const UserKernel& kernel, const Problem& problem);

/// Throws FieldError.
Launch plan_launch(const UserKernel& kernel, const Problem& problem);

}  // namespace layercheck::plugin
