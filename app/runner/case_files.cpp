#include "app/runner/case_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "app/config/export_folder.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

using Folders = std::vector<std::filesystem::path>;

Folders include_folders(const std::string& build_options) {
  Folders folders{"."};
  Words words = split(build_options, ' ');
  std::erase(words, "");
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with("-I")) continue;
    std::string folder = words[i] == "-I" && i + 1 < words.size() ? words[++i] : words[i].substr(2);
    std::erase(folder, '"');
    folders.emplace_back(folder);
  }
  return folders;
}

/// Empty unless the line is an #include.
std::string included_name(std::string_view line) {
  const std::size_t start = line.find_first_of("\"<");
  std::string directive(line.substr(0, start));
  std::erase_if(directive, [](char letter) { return letter == ' ' || letter == '\t'; });
  if (start == std::string_view::npos || !directive.ends_with("#include")) return {};
  return std::string(line.substr(start + 1, line.find_first_of("\">", start + 1) - start - 1));
}

/// What an `#include MACRO` may come to name, if `text` defines the macro.
Words file_names_in(std::string text) {
  for (const char separator : std::string_view("\"'<>=(),\\\t\r")) text = replace_all(text, separator, ' ');
  Words names = split(text, ' ');
  std::erase_if(names, [](const std::string& name) { return name.find('.') == std::string::npos; });
  return names;
}

/// Drivers search in different ways, so this takes every file that one of them could find.
KernelSources source_with_includes(const std::string& file, const std::string& build_options) {
  Words files{file};
  Words spellings{file};
  if (is_stream(file)) return {files, spellings};  // It may have no end, and the backend refuses it.
  for (std::size_t i = 0; i < files.size(); ++i) {
    Folders folders = include_folders(build_options);
    folders.push_back(std::filesystem::path(files[i]).parent_path());
    std::ifstream source(files[i]);
    Words names = file_names_in(build_options);
    for (std::string line; std::getline(source, line);) {
      if (std::string name = included_name(line); !name.empty()) {
        names.push_back(std::move(name));
      } else if (line.find('#') < line.find("define") && line.find("define") != std::string::npos) {
        const Words defined = file_names_in(line.substr(0, std::min(line.find("//"), line.find("/*"))));
        names.insert(names.end(), defined.begin(), defined.end());
      }
    }
    for (const std::string& name : names) {
      for (const std::filesystem::path& folder : folders) {
        std::error_code absent;
        const std::string header = std::filesystem::canonical(folder / name, absent);
        if (!std::filesystem::is_regular_file(header, absent)) continue;
        spellings.push_back(folder / name);
        if (std::find(files.begin(), files.end(), header) == files.end()) files.push_back(header);
      }
    }
  }
  return {files, spellings};
}

}  // namespace

const KernelSources& CaseFiles::sources_of(const UserKernel& kernel, DType dtype) {
  std::string options = kernel.build_options;
  constexpr std::string_view kType = "{dtype}";
  for (std::size_t at = 0; (at = options.find(kType)) != std::string::npos;)
    options.replace(at, kType.size(), to_string(dtype));
  KernelSources& sources = kernel_sources_[kernel.file + "\n" + options];
  if (sources.files.empty()) sources = source_with_includes(kernel.file, options);
  return sources;
}

Words CaseFiles::note_inputs(const Case& item) {
  Words outside_id;
  if (item.opencl_kernel) outside_id = sources_of(*item.opencl_kernel, item.dtype).files;
  if (!item.actual.empty()) std::ranges::copy(returned_files(item), std::back_inserter(outside_id));
  if (has_actual_folder(item)) outside_id.push_back(item.actual / kCaseFile);
  for (const std::string& path : outside_id) note_input_file(path);
  for (const auto& input : item.inputs) {
    if (const auto* file = std::get_if<InputFile>(&input.second)) note_input_file(file->path);
  }
  return outside_id;
}

}  // namespace layercheck
