#pragma once

#include <layercheck/plugin.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "backends/backend.hpp"

namespace layercheck::plugin {

/// What python/layercheck/kernels/plugin.py makes of a file of kernels.
struct PythonTable {
  lc_plugin plugin;
  decltype(lc_plugin::run) run_empty;  ///< All of `run` but the user's function.
  const char* (*remark)(void* state);  ///< Known once the kernel has run; may be empty.
  const char* device_selector;
  /// While the clock runs, copies of returned arrays may wait. Like `run`, it returns null or why it failed.
  const char* (*set_clock)(int32_t is_running);
};

/// Starts a reason from `prepare` or `run` that makes the case unsupported.
constexpr std::string_view kDeclinedInPython = "NotImplementedError: ";

/// A user's file, or else one of the package's backends.
struct PythonSource {
  std::string file{};
  std::string backend{};
  std::string module{};
  std::string selector{};
  std::map<std::string, std::string> settings{};
};

/// Loads a source, or throws InputError or NothingToRun. It is set only in a worker that runs inside an interpreter.
inline std::function<const PythonTable&(const PythonSource&)> python_loader;

inline bool is_python_file(std::string_view path) {
  return path.ends_with(".py");
}

/// The module in python/layercheck/backends/ of a backend such as "torch:cuda"; empty for any other.
inline std::string python_module_of(const std::string& backend) {
  const std::string family = lowercase(backend.substr(0, backend.find(':')));
  return family == "torch" ? "pytorch" : family == "onnxruntime" ? "onnx_runtime" : "";
}

/// A kernel that may be one whose call costs enough to report.
class InterpretedKernel : public Kernel {
 public:
  virtual bool is_interpreted() const = 0;
  /// If it is: a run in which the user's function does nothing, from the second time on.
  virtual void run_empty(const Arguments& arguments) const = 0;
};

}  // namespace layercheck::plugin
