#pragma once

#include <map>
#include <string>

#include "backends/opencl/api.hpp"
#include "backends/opencl/opencl_backend.hpp"
#include "backends/plugin/kernel_parameters.hpp"

namespace layercheck::plugin {

/// A kernel object of its own, with every argument set but the tensors.
struct BoundKernel {
  opencl::Owned<cl_kernel> kernel;
  std::map<cl_uint, OddPointer> odd_pointers;  ///< By argument.
};

/// One kernel of a user's source file, compiled.
class UserProgram {
 public:
  /// Throws with the compiler's log if the source does not build.
  UserProgram(const opencl::SharedDevice& device, const UserKernel& settings, const Launch& launch);

  /// Numbers take the types that the source declares. Throws if the arguments do not fit the kernel's parameters.
  BoundKernel bind(const UserKernel& settings, const Launch& launch);

 private:
  /// The program, and whether it built.
  std::pair<opencl::Owned<cl_program>, bool> build(const std::string& source, const Launch& launch) const;
  /// The built-in type behind a typedef; else `type` itself.
  const std::string& resolve(const std::string& type, const Launch& launch);

  cl_context context_;
  cl_device_id device_;
  opencl::Owned<cl_program> program_;
  std::map<std::string, std::string> resolved_types_;
};

}  // namespace layercheck::plugin
