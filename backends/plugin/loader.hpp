#pragma once

#include <layercheck/plugin.h>

#include <cfenv>
#include <filesystem>
#include <map>
#include <string>

#include "backends/plugin/python_plugin.hpp"
#include "core/program.hpp"

namespace layercheck::plugin {

struct LoadedPlugin {
  lc_plugin table;      ///< Checked. Members that the plugin's header did not have yet are null.
  femode_t float_mode;  ///< As loading left it.
  const PythonTable* python = nullptr;
};

/// The library stays loaded: drivers and thread pools do not survive unloading. Throws InputError.
LoadedPlugin load_plugin(const std::filesystem::path& file);
/// One of the Python package's backends. Throws NothingToRun if its library is missing.
LoadedPlugin load_python_backend(const PythonSource& source);

/// Whether a loaded plugin links the OpenMP runtime that this program does.
bool shares_our_openmp(const lc_plugin& table);

/// The adapters beside this binary, by backend name.
std::map<std::string, std::filesystem::path> find_adapters(const std::filesystem::path& program = program_path());

}  // namespace layercheck::plugin
