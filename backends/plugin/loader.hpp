#pragma once

#include <layercheck/plugin.h>

#include <cfenv>
#include <filesystem>
#include <map>
#include <string>

namespace layercheck::plugin {

struct LoadedPlugin {
  lc_plugin table;      ///< Checked. Members that the plugin's header did not have yet are null.
  femode_t float_mode;  ///< As loading left it.
};

/// The library stays loaded: drivers and thread pools do not survive unloading. Throws InputError.
LoadedPlugin load_plugin(const std::filesystem::path& file);

/// Whether a loaded plugin links the OpenMP runtime that this program does.
bool shares_our_openmp(const lc_plugin& table);

/// The adapters beside this binary, by backend name.
std::map<std::string, std::filesystem::path> find_adapters();

}  // namespace layercheck::plugin
