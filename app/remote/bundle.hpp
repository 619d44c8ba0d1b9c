#pragma once

#include <map>

#include "app/remote/elf_file.hpp"

namespace layercheck::remote {

/// Files of the host, by the place that they get in a run's folder on the device.
using Cargo = std::map<Path, Path>;

/// Places in that folder.
inline const Path kProgramPlace = "bin/layercheck";
inline const Path kLibraryFolder = "lib";

/// A build of layercheck for a device, with all that it needs to run.
class Bundle {
 public:
  /// A folder from scripts/make-bundle.sh, a build folder or an install. Empty stands for the running program.
  /// Throws InputError.
  explicit Bundle(const std::string& folder);

  const std::string& arch() const { return arch_; }
  /// For messages.
  const std::string& name() const { return name_; }
  bool is_running_program() const { return is_running_program_; }
  /// The program, its dynamic loader and its libraries.
  const Cargo& core() const { return core_; }
  const Path& loader_place() const { return loader_place_; }
  /// What else must go over before that backend can be opened. "every" stands for all.
  Cargo needs_of_backend(const std::string& backend) const;
  /// The libraries that a plugin needs, or our Python package. Throws InputError if it is for another architecture.
  Cargo needs_of_plugin(const Path& plugin) const;

 private:
  Cargo needs_of_python() const;
  /// Returns the names that were not found.
  Words add_libraries(const ElfFile& user, std::vector<Path> folders, Cargo& cargo) const;

  bool is_running_program_;
  std::string name_;
  Path program_;
  std::string arch_;
  std::vector<Path> folders_;  ///< Searched for libraries before the system's.
  Path loader_place_;
  Cargo core_;
};

}  // namespace layercheck::remote
