#include "app/remote/bundle.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "app/runner/software.hpp"
#include "backends/plugin/loader.hpp"
#include "backends/plugin/python_command.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck::remote {
namespace {

/// A driver that was built against an older glibc names these, and they must be of one release with libc.
constexpr std::array kPartsOfGlibc{"libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2"};

bool belongs_to_a_driver(std::string_view library) {
  constexpr std::array kNames{"libOpenCL.", "libcuda.", "libnvidia-", "libvulkan.", "libEGL.", "libGL", "libmali"};
  return std::any_of(kNames.begin(), kNames.end(), [&](const char* start) { return library.starts_with(start); });
}

Path program_in(const Path& folder) {
  for (const Path& place : {kProgramPlace, kProgramPlace.filename()}) {
    const std::optional<ElfFile> elf = read_elf(folder / place);
    if (elf && !elf->loader.empty()) return std::filesystem::canonical(folder / place);
  }
  throw InputError("--remote-bundle: {} has no program {}; scripts/make-bundle.sh makes a bundle", folder.string(),
                   kProgramPlace.string());
}

}  // namespace

Bundle::Bundle(const std::string& folder)
    : is_running_program_(folder.empty()),
      name_(folder.empty() ? "this layercheck" : "the bundle " + folder),
      program_(folder.empty() ? std::filesystem::absolute(program_path()) : program_in(folder)) {
  const ElfFile program = read_elf(program_).value();
  arch_ = program.arch;
  core_[kProgramPlace] = program_;
  loader_place_ = kLibraryFolder / Path(program.loader).filename();
  if (is_running_program_) {
    for (const SoftwareFile& library : software_in_use({}).libraries) {
      const Path place = kLibraryFolder / Path(library.path).filename();
      if (!belongs_to_a_driver(place.filename().string())) core_[place] = library.path;
    }
  } else {
    folders_.push_back(folder / kLibraryFolder);
  }
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  for (const std::string& each : split(search_path == nullptr ? "" : search_path, ':')) {
    if (!each.empty()) folders_.emplace_back(each);
  }
  ElfFile wanted = program;
  wanted.needed.push_back(loader_place_.filename());
  Cargo libraries;
  if (const Words missing = add_libraries(wanted, folders_, libraries); !missing.empty())
    throw InputError("--remote: {} lacks {}; scripts/make-bundle.sh makes a whole one", name_, join(missing, ", "));
  core_.merge(libraries);
  for (const char* part : kPartsOfGlibc) {
    const Path file = find_library(part, arch_, {core_[kLibraryFolder / "libc.so.6"].parent_path()});
    if (!file.empty()) core_.emplace(kLibraryFolder / part, file);
  }
  for (const auto& each : core_) note_input_file(each.second);
}

Words Bundle::add_libraries(const ElfFile& user, std::vector<Path> folders, Cargo& cargo) const {
  folders.insert(folders.end(), user.own_folders.begin(), user.own_folders.end());
  Words missing;
  for (const std::string& name : user.needed) {
    const Path place = kLibraryFolder / name;
    if (name.find('/') != std::string::npos || belongs_to_a_driver(name)) continue;
    if (core_.contains(place) || cargo.contains(place)) continue;
    Path file = find_library(name, arch_, folders);
    if (file.empty()) file = find_library(name, arch_, system_folders(arch_));
    if (file.empty()) {
      missing.push_back(name);
      continue;
    }
    cargo[place] = file;
    for (std::string& deeper : add_libraries(read_elf(file).value(), folders, cargo))
      missing.push_back(std::move(deeper));
  }
  return missing;
}

Cargo Bundle::needs_of_python() const {
  const Path folder = kProgramPlace.parent_path() / "python";
  Cargo cargo{{folder / "worker.so", plugin::python_worker_library(program_)}};
  const Path package = plugin::python_package();
  for (const Path& file : std::filesystem::recursive_directory_iterator(package)) {
    if (file.extension() == ".py" || file.filename() == "py.typed")
      cargo[folder / "layercheck" / file.lexically_relative(package)] = file;
  }
  return cargo;
}

Cargo Bundle::needs_of_backend(const std::string& backend) const {
  if (!plugin::python_module_of(backend).empty()) return needs_of_python();
  Cargo cargo;
  for (const auto& [name, file] : plugin::find_adapters(program_)) {
    if (backend != "every" && lowercase(split(backend, ':').front()) != name) continue;
    cargo.merge(needs_of_plugin(file));
    cargo[kProgramPlace.parent_path() / "adapters" / file.filename()] = file;
  }
  return cargo;
}

Cargo Bundle::needs_of_plugin(const Path& plugin) const {
  if (plugin::is_python_file(plugin.native())) return needs_of_python();
  const std::optional<ElfFile> elf = read_elf(plugin);
  if (!elf) return {};  // The worker says what is wrong with it.
  if (elf->arch != arch_) {
    throw InputError("plugin {}: it is built for {}, and {} for {}; build it with {}-linux-gnu-gcc", plugin.string(),
                     elf->arch, name_, arch_, arch_);
  }
  std::vector<Path> folders = folders_;
  folders.push_back(plugin.parent_path());
  Cargo cargo;
  add_libraries(*elf, folders, cargo);  // The device may have those that the host lacks.
  return cargo;
}

}  // namespace layercheck::remote
