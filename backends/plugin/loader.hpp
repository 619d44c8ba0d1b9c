#pragma once

#include <layercheck/plugin.h>

#include <filesystem>
#include <map>
#include <string>

namespace layercheck::plugin {

/// The checked table of a shared library, which stays loaded: drivers and thread pools do not survive unloading.
/// Members that the plugin's header did not have yet are null. Throws InputError.
lc_plugin load_plugin(const std::filesystem::path& file);

/// Whether a loaded plugin links the OpenMP runtime that this program does.
bool shares_our_openmp(const lc_plugin& table);

/// The adapters beside this binary, by backend name.
std::map<std::string, std::filesystem::path> find_adapters();

}  // namespace layercheck::plugin
