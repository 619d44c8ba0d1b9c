#pragma once

#include <filesystem>
#include <string>

#include "core/text.hpp"

namespace layercheck::plugin {

/// LAYERCHECK_PYTHON, or else python3.
std::string default_python();

/// The folder of the package `layercheck` that belongs to this binary. Throws InputError.
std::filesystem::path python_package();
/// The worker as a library that an interpreter can load. Throws InputError.
std::filesystem::path python_worker_library(const std::filesystem::path& program);

/// The words that run a module of that package, such as "layercheck.importer", as `python -m` would. Its arguments may
/// follow. Neither the working folder nor the package's neighbours get on the module path, so no file shadows a
/// library.
Words python_command(const std::string& interpreter, const std::string& module);

}  // namespace layercheck::plugin
