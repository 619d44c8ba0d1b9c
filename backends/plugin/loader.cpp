#include "backends/plugin/loader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/float_mode.hpp"
#ifdef LAYERCHECK_OPENCL_PLUGINS
#include "backends/opencl/loader.hpp"
#endif

namespace layercheck::plugin {
namespace {

/// Up to the last member that a plugin must have.
constexpr std::size_t kSmallestTable = offsetof(lc_plugin, run) + sizeof(lc_plugin::run);

const lc_plugin& exported_table(const std::filesystem::path& file) {
#ifdef LAYERCHECK_OPENCL_PLUGINS
  opencl::open_loader();  // A plugin may call OpenCL without having linked it.
#endif
  // With a bare file name, dlopen would search the library path and not the current folder.
  void* library = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError("cannot be loaded: {}", dlerror());
  const auto entry = reinterpret_cast<decltype(&layercheck_plugin)>(dlsym(library, "layercheck_plugin"));
  if (entry == nullptr) {
    throw InputError("exports no function layercheck_plugin; define it as <layercheck/plugin.h> declares it");
  }
  const lc_plugin* table = entry();
  if (table == nullptr) throw InputError("layercheck_plugin returned NULL");
  return *table;
}

lc_plugin copy_known_members(const lc_plugin& table) {
  if (table.abi_version != LC_ABI_VERSION) {
    throw InputError("has ABI version {}, and this layercheck has version {}; rebuild it with this release's header",
                     table.abi_version, LC_ABI_VERSION);
  }
  if (table.size < kSmallestTable || table.size % alignof(lc_plugin) != 0) {
    throw InputError("its table has size {}; set it to sizeof(lc_plugin)", table.size);
  }
  lc_plugin known{};
  std::memcpy(&known, &table, std::min(table.size, sizeof(known)));
  return known;
}

void check_members(const lc_plugin& table) {
  const std::string_view name = table.name == nullptr ? "" : table.name;
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string_view::npos) {
    throw InputError(R"(its name "{}" must consist of lower-case letters, digits, '_' and '-')", name);
  }
  if (name == "cpu" || name == "opencl" || name == "file") {
    throw InputError(R"(its name "{}" belongs to a built-in backend)", name);
  }
  if (table.device_type != kDLCPU && table.device_type != kDLOpenCL && table.device_type != kDLCUDA) {
    throw InputError("its device_type is {}; it must be kDLCPU, kDLOpenCL or kDLCUDA", table.device_type);
  }
  if (table.supports == nullptr || table.run == nullptr) throw InputError("its table needs both supports and run");
  if (table.revision < 0) throw InputError("its revision is {}; leave it 0 for that of its header", table.revision);
}

LoadedPlugin load_python(const PythonSource& source, femode_t& mode) {
  require(python_loader != nullptr, "this worker has not become Python");
  const PythonTable* table = [&] {
    const FloatModeScope scope(mode);
    return &python_loader(source);
  }();
  check_members(table->plugin);
  return {table->plugin, mode, table};
}

}  // namespace

LoadedPlugin load_python_backend(const PythonSource& source) {
  static femode_t mode = current_float_mode();
  return load_python(source, mode);
}

LoadedPlugin load_plugin(const std::filesystem::path& file) {
  static std::map<std::filesystem::path, femode_t> modes;  // A library's constructors run only the first time.
  femode_t& mode = modes.try_emplace(file, current_float_mode()).first->second;
  try {
    if (is_python_file(file.string())) return load_python({.file = file}, mode);
    const lc_plugin table = [&] {
      const FloatModeScope scope(mode);
      return copy_known_members(exported_table(file));
    }();
    check_members(table);
    return {table, mode};
  } catch (const InputError& error) {
    throw InputError("plugin {}: {}", file.string(), error.what());
  }
}

bool shares_our_openmp(const lc_plugin& table) {
  constexpr const char* kFunction = "omp_get_thread_num";
  Dl_info place{};
  if (dladdr(reinterpret_cast<void*>(table.run), &place) == 0) return false;
  void* library = dlopen(place.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr && dlsym(library, kFunction) == dlsym(RTLD_DEFAULT, kFunction);
}

std::map<std::string, std::filesystem::path> find_adapters(const std::filesystem::path& program) {
  const std::filesystem::path binary_folder = program.parent_path();
  std::map<std::string, std::filesystem::path> adapters;
  for (const char* folder : {LAYERCHECK_BUILT_ADAPTERS, LAYERCHECK_INSTALLED_ADAPTERS}) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(binary_folder / folder, absent)) {
      if (entry.path().extension() == ".so") adapters.emplace(entry.path().stem(), entry.path().lexically_normal());
    }
  }
  return adapters;
}

}  // namespace layercheck::plugin
