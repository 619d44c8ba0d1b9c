#pragma once

#include <filesystem>

#include "core/text.hpp"

namespace layercheck {

/// The file of the running layercheck.
std::filesystem::path program_path();
/// For a worker that has become an interpreter.
void set_program_path(std::filesystem::path path);

/// The dynamic loader and its options, if this process was started through them, as a bundle's is. Otherwise empty.
const Words& loader_command();

/// The words of a /proc/.../cmdline.
Words read_command_line(const char* path);

}  // namespace layercheck
