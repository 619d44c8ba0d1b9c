#include "app/remote/runtime_choice.hpp"

#include <algorithm>
#include <cstdlib>

#include "app/remote/bundle.hpp"

namespace layercheck::remote {
namespace {

bool device_has_as_new(const Path& library, const std::vector<Path>& folders) {
  const ElfFile ours = read_elf(library).value();
  const std::optional<ElfFile> theirs = read_elf(find_library(library.filename(), ours.arch, folders));
  return theirs && !ours.versions.empty() &&
         std::includes(theirs->versions.begin(), theirs->versions.end(), ours.versions.begin(), ours.versions.end());
}

}  // namespace

WorkerCommand choose_runtime(const Path& run_folder) {
  const Path program = run_folder / kProgramPlace;
  const Path libraries = run_folder / kLibraryFolder;
  const ElfFile elf = read_elf(program).value();
  const char* given = std::getenv("LD_LIBRARY_PATH");
  const std::string search_path =
      libraries.string() + (given != nullptr && *given != '\0' ? ":" + std::string(given) : "");

  std::vector<Path> folders = system_folders(elf.arch);
  folders.pop_back();  // The loader does not look among a cross compiler's.
  if (!read_elf(elf.loader) || !device_has_as_new(libraries / "libc.so.6", folders))
    return emulated_alike({libraries / Path(elf.loader).filename(), "--library-path", search_path, program, "worker"});

  const std::vector<Path> brought(std::filesystem::directory_iterator(libraries), {});
  for (const Path& library : brought) {
    if (device_has_as_new(library, folders)) std::filesystem::remove(library);
  }
  setenv("LD_LIBRARY_PATH", search_path.c_str(), 1);
  return emulated_alike({program, "worker"});
}

}  // namespace layercheck::remote
