#pragma once

#include <set>

#include "app/remote/elf_file.hpp"

namespace layercheck::remote {

/// A Python file, and whatever lies beside it and is named in it: modules, packages, and files whose name is a string.
/// The same goes for those modules in turn.
std::set<Path> with_named_neighbours(const Path& file);

}  // namespace layercheck::remote
