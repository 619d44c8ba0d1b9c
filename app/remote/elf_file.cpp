#include "app/remote/elf_file.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cstring>
#include <fstream>

namespace layercheck::remote {
namespace {

/// Past the end of the file, it reads zeros.
class ElfReader {
 public:
  explicit ElfReader(const Path& path) : file_(path, std::ios::binary) {}

  template <class Record>
  Record at(uint64_t offset) {
    Record record{};
    return seek(offset).read(reinterpret_cast<char*>(&record), sizeof record) ? record : Record{};
  }

  std::string text_at(uint64_t offset) {
    std::string text;
    std::getline(seek(offset), text, '\0');
    return text;
  }

 private:
  std::istream& seek(uint64_t offset) {
    file_.clear();
    return file_.seekg(static_cast<std::streamoff>(offset));
  }

  std::ifstream file_;
};

std::string arch_of(const Elf64_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return "a 32-bit processor";
  if (header.e_machine == EM_X86_64) return "x86_64";
  return header.e_machine == EM_AARCH64 ? "aarch64" : fmt::format("ELF machine {}", header.e_machine);
}

Path with_origin(const std::string& folder, const Path& file) {
  for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
    if (folder.starts_with(origin)) return file.parent_path().string() + folder.substr(origin.size());
  }
  return folder;
}

void read_dynamic_section(ElfReader& reader, uint64_t offset, uint64_t names, const Path& path, ElfFile& elf) {
  for (Elf64_Dyn entry; (entry = reader.at<Elf64_Dyn>(offset)).d_tag != DT_NULL; offset += sizeof entry) {
    if (entry.d_tag == DT_NEEDED) elf.needed.push_back(reader.text_at(names + entry.d_un.d_val));
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) continue;
    for (const std::string& folder : split(reader.text_at(names + entry.d_un.d_val), ':'))
      elf.own_folders.push_back(with_origin(folder, path));
  }
}

void read_defined_versions(ElfReader& reader, uint64_t offset, uint64_t names, ElfFile& elf) {
  for (Elf64_Verdef entry{.vd_next = 1}; entry.vd_next != 0; offset += entry.vd_next) {
    entry = reader.at<Elf64_Verdef>(offset);
    elf.versions.insert(reader.text_at(names + reader.at<Elf64_Verdaux>(offset + entry.vd_aux).vda_name));
  }
}

}  // namespace

std::optional<ElfFile> read_elf(const Path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  ElfReader reader(path);
  const auto header = reader.at<Elf64_Ehdr>(0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  ElfFile elf{arch_of(header)};
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return elf;
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = reader.at<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_INTERP) elf.loader = reader.text_at(segment.p_offset);
  }
  const auto section_at = [&](uint64_t i) { return reader.at<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr)); };
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr section = section_at(i);
    const uint64_t names = section_at(section.sh_link).sh_offset;
    if (section.sh_type == SHT_DYNAMIC) read_dynamic_section(reader, section.sh_offset, names, path, elf);
    if (section.sh_type == SHT_GNU_verdef) read_defined_versions(reader, section.sh_offset, names, elf);
  }
  return elf;
}

std::vector<Path> system_folders(const std::string& arch) {
  const std::string system = arch + "-linux-gnu";
  return {"/usr/local/lib",
          "/usr/local/lib64",
          "/usr/lib/" + system,
          "/lib/" + system,
          "/usr/lib64",
          "/lib64",
          "/usr/lib",
          "/lib",
          "/usr/" + system + "/lib"};
}

Path find_library(const std::string& name, const std::string& arch, const std::vector<Path>& folders) {
  for (const Path& folder : folders) {
    const std::optional<ElfFile> elf = read_elf(folder / name);
    if (elf && elf->arch == arch) return folder / name;
  }
  return {};
}

}  // namespace layercheck::remote
