#include "app/runner/software.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "app/runner/python_sources.hpp"
#include "core/file.hpp"
#include "core/program.hpp"

namespace layercheck {
namespace {

/// The linker's digest of an object, which saves reading a compiler's hundreds of megabytes. Empty if there is none.
std::string_view build_id(const dl_phdr_info& object) {
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t unit = segment.p_align == 8 ? 8 : 4;
    const auto padded = [unit](std::size_t bytes) { return (bytes + unit - 1) / unit * unit; };
    std::string_view notes(reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr), segment.p_memsz);
    for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
      std::memcpy(&note, notes.data(), sizeof note);
      notes.remove_prefix(std::min(notes.size(), padded(sizeof note + note.n_namesz)));
      if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(0, note.n_descsz);
      notes.remove_prefix(std::min(notes.size(), padded(note.n_descsz)));
    }
  }
  return {};
}

/// The program comes first.
std::vector<SoftwareFile> loaded_objects() {
  std::vector<SoftwareFile> objects;
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* target) {
    auto& found = *static_cast<std::vector<SoftwareFile>*>(target);
    std::error_code error;
    const std::string path = found.empty() ? program_path().string() : object->dlpi_name;
    const uintmax_t bytes = std::filesystem::file_size(path, error);
    if (error && !found.empty()) return 0;  // The operating system's vDSO has no file.
    const std::string_view id = build_id(*object);
    found.push_back({path, id.empty() ? file_digest(path) : hex_digest(stable_hash(id, bytes))});
    return 0;
  };
  dl_iterate_phdr(add, &objects);
  return objects;
}

bool steers_kernels(std::string_view variable) {
  constexpr std::array kFamilies{"POCL_",   "OCLGRIND_", "RUSTICL_", "CLOVER_",   "AMD_OCL_", "IGC_",        "CLVK_",
                                 "ONEDNN_", "DNNL_",     "MKL_",     "OPENBLAS_", "CLBLAST_", "NVIDIA_TF32_"};
  constexpr std::array kHarmless{"CACHE", "DEBUG", "VERBOSE", "_DIR", "_LOG"};
  return std::any_of(kFamilies.begin(), kFamilies.end(),
                     [&](const char* start) { return variable.starts_with(start); }) &&
         std::none_of(kHarmless.begin(), kHarmless.end(),
                      [&](const char* part) { return variable.find(part) != std::string_view::npos; });
}

}  // namespace

Software software_in_use(const Words& plugins) {
  Software software{.libraries = loaded_objects()};
  software.program = software.libraries.front();
  software.libraries.erase(software.libraries.begin());
  for (const std::string& path : plugins) {
    software.plugins.push_back({path, file_digest(path)});
    std::erase_if(software.libraries, [&](const SoftwareFile& library) { return library.path == path; });
  }
  for (const std::filesystem::path& path : python_code_in_use(plugins))
    software.plugins.push_back({path, file_digest(path)});
  for (const std::string& path : input_files()) software.data_files.push_back({path, file_digest(path)});
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string_view name = setting.substr(0, setting.find('='));
    if (steers_kernels(name)) software.environment.emplace(name, setting.substr(name.size()));
  }
  return software;
}

}  // namespace layercheck
