#pragma once

// The files that make up a Python kernel.

#include <filesystem>
#include <set>

#include "core/text.hpp"

namespace layercheck {

/// A Python file, and whatever lies beside it and is named in it: modules, packages, and files whose name is a string.
/// The same goes for those modules in turn.
std::set<std::filesystem::path> with_named_neighbours(const std::filesystem::path& file);

/// A module that this worker has imported from outside the installed packages.
void note_python_module(const std::string& path);

/// The noted modules, and the source code that these plugins name, which they may load later.
std::set<std::filesystem::path> python_code_in_use(const Words& plugins);

}  // namespace layercheck
