#include "backends/plugin/user_program.hpp"

#include <algorithm>
#include <array>

#include "backends/opencl/programs.hpp"

namespace layercheck::plugin {

using opencl::create;
using opencl::Owned;
using opencl::query;

UserProgram::UserProgram(const opencl::SharedDevice& device, const UserKernel& settings, const Launch& launch)
    : context_(static_cast<cl_context>(device.context)), device_(static_cast<cl_device_id>(device.device_id)) {
  const auto [program, is_built] = build(launch.source, launch);
  if (!is_built) {
    throw std::runtime_error(
        fmt::format("{} does not build:\n{}", settings.file, opencl::build_log(program.get(), device_)));
  }
  program_ = program;
}

std::pair<Owned<cl_program>, bool> UserProgram::build(const std::string& source, const Launch& launch) const {
  const char* text = source.c_str();
  const Owned<cl_program> program =
      create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource, context_, 1, &text, nullptr);
  const std::string options = "-cl-kernel-arg-info " + launch.build_options;
  return {program, clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr) == CL_SUCCESS};
}

/// A typedef may depend on the build options, so the compiler is asked. It answers with the required size of a kernel
/// that never runs.
const std::string& UserProgram::resolve(const std::string& type, const Launch& launch) {
  const Words& known = built_in_types();
  const auto [entry, is_new] = resolved_types_.try_emplace(type, type);
  if (!is_new || type == "void" || std::find(known.begin(), known.end(), type) != known.end()) return entry->second;
  std::string size = "1";
  for (std::size_t i = 0; i < known.size(); ++i) {
    const std::string term = fmt::format(" + {} * __builtin_types_compatible_p({}, {})", i + 1, type, known[i]);
    // Most GPUs have no double, and refuse the very word.
    size += known[i] == "double" ? "\n#ifdef cl_khr_fp64\n" + term + "\n#endif\n" : term;
  }
  const auto [program, is_built] =
      build(fmt::format(
                "{}\n\nkernel __attribute__((reqd_work_group_size({}, 1, 1))) void layercheck_type(int unused) {{}}\n",
                launch.source, size),
            launch);
  if (!is_built) return entry->second;
  const Owned<cl_kernel> kernel =
      create("clCreateKernel", clReleaseKernel, clCreateKernel, program.get(), "layercheck_type");
  const std::size_t answer = query<std::array<std::size_t, 3>>(clGetKernelWorkGroupInfo, kernel.get(), device_,
                                                               CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0];
  if (answer >= 2 && answer - 2 < known.size()) entry->second = known[answer - 2];
  return entry->second;
}

BoundKernel UserProgram::bind(const UserKernel& settings, const Launch& launch) {
  using Kind = LaunchArgument::Kind;
  const Words entries = split(opencl::query_text(clGetProgramInfo, program_.get(), CL_PROGRAM_KERNEL_NAMES), ';');
  const std::string& entry = settings.entry.empty() && entries.size() == 1 ? entries.front() : settings.entry;
  if (std::find(entries.begin(), entries.end(), entry) == entries.end()) {
    throw std::runtime_error(fmt::format("{}: {}", settings.file, unknown_word_message("kernel", entry, entries)));
  }
  Owned<cl_kernel> kernel = create("clCreateKernel", clReleaseKernel, clCreateKernel, program_.get(), entry.c_str());
  const auto count = query<cl_uint>(clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
  if (count != launch.arguments.size()) {
    throw std::runtime_error(
        fmt::format("{} takes {} arguments, but args has {}", entry, count, launch.arguments.size()));
  }
  // A kernel may take its output twice, once to read it.
  const auto is_passed_once = [&](cl_uint i) {
    return std::ranges::count(settings.arguments, settings.arguments[i]) == 1;
  };
  const auto local_limit = query<cl_ulong>(clGetDeviceInfo, device_, CL_DEVICE_LOCAL_MEM_SIZE);
  double local_bytes = 0;
  std::map<cl_uint, OddPointer> odd_pointers;
  for (cl_uint i = 0; i < count; ++i) {
    const LaunchArgument& argument = launch.arguments[i];
    KernelParameter parameter(kernel.get(), i);
    parameter.type = resolve(parameter.type, launch);
    const std::string misfit = fmt::format(R"("{}" does not fit the parameter "{} {}" of {}: )", settings.arguments[i],
                                           parameter.declared_type, parameter.name, entry);
    try {
      if (argument.kind == Kind::local_memory) local_bytes += argument.number.value;
      if (local_bytes > static_cast<double>(local_limit))
        throw InputError("the device has only {} bytes of local memory", local_limit);
      bind_argument(parameter, argument);
      if (argument.is_output && is_passed_once(i) && parameter.is_read_only)
        throw InputError("the kernel cannot write to it");
    } catch (const NumberDoesNotFit& error) {
      // A kernel with 32-bit sizes has a limit, not a fault.
      if (launch.passes_32_bits && argument.number.value > INT32_MAX) throw Unsupported(misfit + error.what());
      throw std::runtime_error(misfit + error.what());
    } catch (const InputError& error) {
      throw std::runtime_error(misfit + error.what());
    }
    if (const auto odd = odd_pointer(parameter, argument)) odd_pointers[i] = {misfit + odd->complaint, odd->widening};
  }
  return {std::move(kernel), std::move(odd_pointers)};
}

}  // namespace layercheck::plugin
