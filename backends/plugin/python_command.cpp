#include "backends/plugin/python_command.hpp"

#include <cstdlib>

#include "core/error.hpp"
#include "core/program.hpp"

namespace layercheck::plugin {
namespace {

constexpr const char* kPythonBootstrap = R"(import sys
if sys.version_info < (3, 10): sys.exit("layercheck needs Python 3.10 or later, and this is " + sys.version)
if sys.path[0] == "": del sys.path[0]
import importlib.util, runpy
spec = importlib.util.spec_from_file_location("layercheck", sys.argv.pop(1) + "/__init__.py")
sys.modules["layercheck"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["layercheck"])
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True))";

/// The first of these files that exists beside the binary.
std::filesystem::path python_file(const std::filesystem::path& program, std::initializer_list<const char*> places) {
  const std::filesystem::path binary_folder = program.parent_path();
  for (const char* place : places) {
    std::error_code absent;
    if (std::filesystem::exists(binary_folder / place, absent))
      return std::filesystem::canonical(binary_folder / place);
  }
  throw InputError("the layercheck in {} was installed without its {}", binary_folder.string(), *places.begin());
}

}  // namespace

std::string default_python() {
  const char* given = std::getenv("LAYERCHECK_PYTHON");
  return given != nullptr && *given != '\0' ? given : "python3";
}

std::filesystem::path python_package() {
  // In a build folder, in an install, and in a wheel, where the package holds the binary.
  return python_file(program_path(), {"python/layercheck/py.typed",
                                      LAYERCHECK_INSTALLED_ADAPTERS "/python/layercheck/py.typed", "../py.typed"})
      .parent_path();
}

std::filesystem::path python_worker_library(const std::filesystem::path& program) {
  return python_file(program, {"python/worker.so", LAYERCHECK_INSTALLED_ADAPTERS "/python/worker.so"});
}

Words python_command(const std::string& interpreter, const std::string& module) {
  return {interpreter, "-c", kPythonBootstrap, python_package().string(), module};
}

}  // namespace layercheck::plugin
