#include "backends/opencl/programs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "backends/host/cache_folder.hpp"
#include "backends/host/cache_lock.hpp"
#include "backends/opencl/missing_devices.hpp"
#include "core/embedded.hpp"
#include "core/error.hpp"

namespace layercheck {
EmbeddedFiles opencl_sources();
}

namespace layercheck::opencl {
namespace {

/// Appends an embedded file, with each file that it includes in place of the first mention.
void append_source(const std::string& name, std::set<std::string>& seen, std::string& source) {
  if (!seen.insert(name).second) return;
  const EmbeddedFiles files = opencl_sources();
  const auto file = std::find_if(files.begin(), files.end(), [&](const auto& each) { return each.name == name; });
  require(file != files.end(), "a kernel's source file is not embedded");
  std::istringstream lines{std::string(file->text)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include \"")) {
      append_source(split(line, '"')[1], seen, source);
    } else {
      source += line + "\n";
    }
  }
}

/// A cache entry is a line with the hash of the binary, then the binary. Empty if it is absent or damaged.
std::string read_cached_binary(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string hash;
  std::ostringstream binary;
  if (!std::getline(file, hash) || !(binary << file.rdbuf())) return {};
  return hash == hex_digest(stable_hash(binary.str())) ? binary.str() : "";
}

/// Empty if the driver gives none.
std::string program_binary(cl_program program) {
  std::string binary(query<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* target = binary.data();
  return clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof target, &target, nullptr) == CL_SUCCESS ? binary : "";
}

/// Best effort: without a cache everything still works. The rename keeps other workers from reading half a file.
void write_cached_binary(const std::filesystem::path& path, const std::string& binary) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::string temporary = fmt::format("{}.{}", path.string(), getpid());
  std::ofstream file(temporary, std::ios::binary);
  file << hex_digest(stable_hash(binary)) << '\n' << binary;
  file.close();
  std::filesystem::rename(temporary, path, ignored);
  std::filesystem::remove(temporary, ignored);
}

}  // namespace

std::string build_log(cl_program program, cl_device_id device) {
  const std::string obstacle = platform_obstacle(query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM));
  return obstacle.empty() ? query_text(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG) : obstacle;
}

std::string retarget_to_hopper(std::string ptx) {
  constexpr std::string_view kTarget = "\n.target sm_90";
  constexpr std::string_view kMark = "//sm_90a ";
  const std::size_t target = ptx.find(kTarget);
  if (target == std::string::npos) return {};
  if (ptx[target + kTarget.size()] != 'a') ptx.insert(target + kTarget.size(), "a");
  for (std::size_t at = ptx.find(kMark); at != std::string::npos; at = ptx.find(kMark, at)) ptx.erase(at, kMark.size());
  // A kernel may move registers between its warps only if the assembler knows how many they start with.
  if (const std::size_t size = ptx.find(".reqntid");
      size != std::string::npos && ptx.find("setmaxnreg") != std::string::npos)
    ptx.insert(size, ".minnctapersm 1\n");
  return ptx;
}

KernelSpec& KernelSpec::define(std::string_view name, std::string_view text) {
  definitions += fmt::format("#define {} {}\n", name, text);
  return *this;
}

KernelSpec& KernelSpec::define(std::string_view name, int64_t value) {
  return define(name, std::to_string(value));
}

KernelSpec& KernelSpec::fix(std::string_view member, int64_t value) {
  specialization += fmt::format("p.{} = {}; ", member, value);
  return *this;
}

KernelSpec& KernelSpec::refine(std::string_view member, int64_t value) {
  refinement += fmt::format("p.{} = {}; ", member, value);
  return *this;
}

KernelSpec& KernelSpec::limit_registers(int64_t count) {
  options = fmt::format("-cl-nv-maxrregcount={}", count);
  return define("LIMITS_REGISTERS", 1);
}

std::string Programs::preamble(const KernelSpec& spec) const {
  const bool is_refined = spec.fit == Fit::refined;
  return fmt::format(
      "#define GROUP {}\n#define GPU {:d}\n#define PTX {:d}\n#define GENERAL {:d}\n#define REFINED {:d}\n"
      "#define HALVES {:d}\n#define SUB_GROUPS {:d}\n#define SPECIALIZE {}{}\n{}",
      spec.group, hardware_.is_gpu(), hardware_.extensions.ptx, spec.fit == Fit::general,
      is_refined && !spec.refinement.empty(), hardware_.extensions.halves, hardware_.extensions.sub_groups,
      spec.fit == Fit::general ? "" : spec.specialization, is_refined ? spec.refinement : "", spec.definitions);
}

cl_kernel Programs::kernel(const KernelSpec& spec) {
  std::string source = preamble(spec);
  const std::string key = source + spec.file + spec.options;
  Owned<cl_kernel>& kernel = kernels_[key + spec.entry];
  if (kernel) return kernel.get();
  Owned<cl_program>& program = programs_[key];
  if (!program) {
    std::set<std::string> seen;
    append_source(spec.file, seen, source);
    program = build(source, fmt::format("-w {} {}", hardware_.extensions.build_options, spec.options), spec.for_hopper);
  }
  Owned<cl_kernel> made = create("clCreateKernel", clReleaseKernel, clCreateKernel, program.get(), spec.entry.c_str());
  check_fit(made.get(), spec);
  kernel = std::move(made);
  return kernel.get();
}

void Programs::check_fit(cl_kernel kernel, const KernelSpec& spec) const {
  // NVIDIA's driver understates both limits, and its compiler fits a kernel to its required size.
  if (hardware_.device_class == DeviceClass::nvidia) return;
  const auto items = static_cast<int64_t>(
      query<std::size_t>(clGetKernelWorkGroupInfo, kernel, hardware_.id, CL_KERNEL_WORK_GROUP_SIZE));
  const auto bytes =
      static_cast<int64_t>(query<cl_ulong>(clGetKernelWorkGroupInfo, kernel, hardware_.id, CL_KERNEL_LOCAL_MEM_SIZE));
  if (spec.group <= items && bytes <= hardware_.local_bytes) return;
  throw KernelTooLarge(
      fmt::format("the kernel {} needs {} work-item(s) and {} bytes of local memory, and the device gives it {} and {}",
                  spec.entry, spec.group, bytes, items, hardware_.local_bytes),
      items, bytes > hardware_.local_bytes);
}

Owned<cl_program> Programs::build(const std::string& source, const std::string& options, bool for_hopper) const {
  const DeviceInfo& device = hardware_.info;
  // Oclgrind cannot run what LLVM makes of an inlined `restrict`, and its messages need the source, not a binary.
  if (device.emulated) return compile(source, options + " -Drestrict=", for_hopper);
  if (cache_folder().empty()) return compile(source, options, for_hopper);
  const std::string identity =
      join({source, options, device.name, hardware_.driver_identity(), device.details.at("platform")}, "\n");
  const std::filesystem::path path = cache_folder() / "programs" / hex_digest(stable_hash(identity));
  Owned<cl_program> program = restore(read_cached_binary(path), options);
  if (program) return program;
  // Workers meet the same programs at the same time, and would all compile each.
  constexpr uint64_t kLocks = 256;
  const CacheLock turn(fmt::format("program {}", stable_hash(identity) % kLocks));
  program = restore(read_cached_binary(path), options);
  if (!program) {
    program = compile(source, options, for_hopper);
    write_cached_binary(path, program_binary(program.get()));
  }
  return program;
}

Owned<cl_program> Programs::compile(const std::string& source, const std::string& options, bool for_hopper) const {
  const char* text = source.c_str();
  Owned<cl_program> program = create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource,
                                     context_.get(), 1, &text, nullptr);
  const cl_int status = clBuildProgram(program.get(), 1, &hardware_.id, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    throw std::runtime_error(
        fmt::format("an OpenCL program did not build (error {}):\n{}", status, build_log(program.get(), hardware_.id)));
  }
  if (for_hopper) program = restore(retarget_to_hopper(program_binary(program.get())), options);
  if (!program) throw std::runtime_error("the driver refuses Hopper's own instructions");
  return program;
}

Owned<cl_program> Programs::restore(const std::string& binary, const std::string& options) const {
  if (binary.empty()) return nullptr;
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_program handle = clCreateProgramWithBinary(context_.get(), 1, &hardware_.id, &size, &bytes, nullptr, nullptr);
  if (handle == nullptr) return nullptr;
  Owned<cl_program> program(handle, clReleaseProgram);
  return clBuildProgram(handle, 1, &hardware_.id, options.c_str(), nullptr, nullptr) == CL_SUCCESS ? program : nullptr;
}

}  // namespace layercheck::opencl
