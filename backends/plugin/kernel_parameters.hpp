#pragma once

// What a lone kernel's source declares, and whether an argument fits that.

#include <optional>
#include <string>

#include "backends/opencl/api.hpp"
#include "backends/plugin/launch.hpp"
#include "core/error.hpp"

namespace layercheck::plugin {

struct KernelParameter {
  KernelParameter(cl_kernel kernel, cl_uint index);

  cl_kernel kernel;
  cl_uint index;
  std::string name;
  std::string declared_type;  ///< As the driver spells it, such as "float4*".
  std::string type;           ///< Without the star. Drivers leave a typedef unresolved, so the owner may replace it.
  cl_kernel_arg_address_qualifier space;
  bool is_read_only;
  bool is_image_or_sampler;
};

/// The scalar and vector types that every OpenCL compiler knows.
const Words& built_in_types();

class NumberDoesNotFit : public InputError {
 public:
  using InputError::InputError;
};

/// Sets the argument, unless it is a tensor. Throws InputError, with the reason, if it does not fit.
void bind_argument(const KernelParameter& parameter, const LaunchArgument& argument);

/// A pointer to another type than its tensor holds. That is mostly a mistake, but `float4` also moves eight halves.
struct OddPointer {
  std::string complaint;
  int64_t widening;  ///< How many of the tensor's elements fit one of its own.
};

std::optional<OddPointer> odd_pointer(const KernelParameter& parameter, const LaunchArgument& argument);

}  // namespace layercheck::plugin
