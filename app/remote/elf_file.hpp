#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "core/text.hpp"

namespace layercheck::remote {

using Path = std::filesystem::path;

/// What a program or shared library of any architecture says to the dynamic loader.
struct ElfFile {
  std::string arch;                  ///< As `uname -m` has it.
  std::string loader{};              ///< Empty for a library.
  Words needed{};                    ///< The names of libraries.
  std::vector<Path> own_folders{};   ///< Its run path.
  std::set<std::string> versions{};  ///< Those that it defines, such as GLIBC_2.36.
};

/// Nothing unless it is a readable ELF file.
std::optional<ElfFile> read_elf(const Path& path);

/// Where Linux systems keep that architecture's libraries.
std::vector<Path> system_folders(const std::string& arch);
/// The first of that name and architecture in these folders; empty if there is none.
Path find_library(const std::string& name, const std::string& arch, const std::vector<Path>& folders);

}  // namespace layercheck::remote
