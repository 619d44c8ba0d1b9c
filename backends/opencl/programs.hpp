#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "backends/opencl/hardware.hpp"

namespace layercheck::opencl {

/// Why a program did not build: the compiler's messages, or what keeps the driver from building any.
std::string build_log(cl_program program, cl_device_id device);

/// NVIDIA's OpenCL compiler has no option for the target sm_90a, but its binaries are PTX text. This changes their
/// target and uncovers the lines that start with HOPPER. Empty if `ptx` is anything else.
std::string retarget_to_hopper(std::string ptx);

/// How closely a program is cut to its problem. Each step makes it faster, and shared by fewer cases.
enum class Fit : uint8_t { general, specialized, refined };

/// Which kernel to build, and how. See kernels/prelude.cl.
struct KernelSpec {
  std::string file;
  std::string entry;
  int64_t group = 1;
  std::string definitions;
  std::string specialization;
  std::string refinement;  ///< More of it, which only large problems repay.
  std::string options;
  Fit fit = Fit::refined;   ///< Which of those two count.
  bool for_hopper = false;  ///< It has lines that start with HOPPER.

  KernelSpec& define(std::string_view name, std::string_view text);
  KernelSpec& define(std::string_view name, int64_t value);
  /// Tells the compiler the value of a member of the parameters.
  KernelSpec& fix(std::string_view member, int64_t value);
  /// The same, for large problems only, so that a sweep of small ones shares few programs.
  KernelSpec& refine(std::string_view member, int64_t value);
  /// For NVIDIA's compiler, which left alone takes a few too many for one more work-group to fit.
  KernelSpec& limit_registers(int64_t count);
};

/// A kernel was built, but its work-group does not fit the device. One with smaller sizes may.
class KernelTooLarge : public Unsupported {
 public:
  KernelTooLarge(const std::string& reason, int64_t largest_group, bool lacks_local_memory)
      : Unsupported(reason), largest_group(largest_group), lacks_local_memory(lacks_local_memory) {}

  int64_t largest_group;  ///< For this kernel.
  bool lacks_local_memory;
};

/// Builds kernels, and keeps them in memory and on disk.
class Programs {
 public:
  Programs(Hardware hardware, Owned<cl_context> context)
      : hardware_(std::move(hardware)), context_(std::move(context)) {}

  /// Owned by this object. Throws with the compiler's log, or KernelTooLarge.
  cl_kernel kernel(const KernelSpec& spec);

 private:
  void check_fit(cl_kernel kernel, const KernelSpec& spec) const;
  std::string preamble(const KernelSpec& spec) const;
  Owned<cl_program> build(const std::string& source, const std::string& options, bool for_hopper) const;
  Owned<cl_program> compile(const std::string& source, const std::string& options, bool for_hopper) const;
  /// Null if the driver refuses it.
  Owned<cl_program> restore(const std::string& binary, const std::string& options) const;

  Hardware hardware_;
  Owned<cl_context> context_;
  std::map<std::string, Owned<cl_program>> programs_;
  std::map<std::string, Owned<cl_kernel>> kernels_;
};

}  // namespace layercheck::opencl
