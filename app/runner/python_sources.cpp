#include "app/runner/python_sources.hpp"

#include <algorithm>
#include <array>
#include <fstream>

namespace layercheck {
namespace {

using SourceFiles = std::set<std::filesystem::path>;

/// Every word of a line that imports, and every string that could name a module, a file or a folder.
Words names_in_line(std::string line) {
  std::ranges::replace_if(
      line, [](char each) { return each == '\t' || each == '\r'; }, ' ');
  std::string code = split(line, '#').front();
  Words names;
  const Words pieces = split(replace_all(code, '\'', '"'), '"');
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    if (pieces[i].find("..") == std::string::npos && pieces[i].find_first_not_of("./") != std::string::npos &&
        pieces[i][0] != '/')
      names.push_back(pieces[i]);
  }
  std::ranges::replace_if(
      code, [](char each) { return std::string_view(",.;:()/").find(each) != std::string::npos; }, ' ');
  const Words words = split(code, ' ');
  if (std::ranges::count(words, "import") > 0) names.insert(names.end(), words.begin(), words.end());
  std::erase(names, "");
  return names;
}

void add_with_neighbours(const std::filesystem::path& file, const std::filesystem::path& folder, SourceFiles& found) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (!fs::is_regular_file(file, absent) || !found.insert(file).second || file.extension() != ".py") return;
  std::set<std::string> names;
  std::ifstream source(file);
  for (std::string line; std::getline(source, line);) {
    for (std::string& name : names_in_line(line)) names.insert(std::move(name));
  }
  for (const std::string& name : names) {
    add_with_neighbours(folder / name, folder, found);
    add_with_neighbours(folder / (name + ".py"), folder, found);
    for (const fs::path& part :
         fs::recursive_directory_iterator(folder / name, fs::directory_options::skip_permission_denied, absent)) {
      if (part.extension() == ".py" || part.extension() == ".so") add_with_neighbours(part, folder, found);
    }
  }
  // A compiled module's file has its interpreter's tag after the name.
  for (const fs::path& part : fs::directory_iterator(folder, absent)) {
    if (part.extension() == ".so" && names.contains(split(part.filename().string(), '.').front()))
      add_with_neighbours(part, folder, found);
  }
}

SourceFiles& noted_python_modules() {
  static SourceFiles modules;
  return modules;
}

}  // namespace

SourceFiles with_named_neighbours(const std::filesystem::path& file) {
  SourceFiles found;
  std::error_code absent;
  add_with_neighbours(file, std::filesystem::weakly_canonical(file, absent).parent_path(), found);
  return found;
}

void note_python_module(const std::string& path) {
  noted_python_modules().insert(path);
}

SourceFiles python_code_in_use(const Words& plugins) {
  // Another file that a kernel names may be one that it writes, such as its log.
  constexpr std::array kCode{".py", ".c", ".cc", ".cpp", ".h", ".hpp", ".cl", ".cu", ".cuh", ".ptx"};
  SourceFiles code = noted_python_modules();
  for (const std::string& plugin : plugins) {
    for (const std::filesystem::path& file : with_named_neighbours(plugin)) {
      if (std::ranges::count(kCode, file.extension().string()) > 0) code.insert(file);
    }
  }
  return code;
}

}  // namespace layercheck
