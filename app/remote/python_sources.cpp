#include "app/remote/python_sources.hpp"

#include <fstream>

namespace layercheck::remote {
namespace {

namespace fs = std::filesystem;

/// Every word of an import, and every string that could be a file's name.
Words names_in_line(const std::string& line) {
  const std::string code = split(line, '#').front();
  if (code.starts_with("import ") || code.starts_with("from "))
    return split(replace_all(replace_all(code, ',', ' '), '.', ' '), ' ');
  const Words pieces = split(replace_all(code, '\'', '"'), '"');
  Words strings;
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    if (pieces[i].find('.') != std::string::npos && pieces[i].find("..") == std::string::npos && pieces[i][0] != '/')
      strings.push_back(pieces[i]);
  }
  return strings;
}

void add_with_neighbours(const Path& file, const Path& folder, std::set<Path>& found) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent) || !found.insert(file).second || file.extension() != ".py") return;
  std::ifstream source(file);
  for (std::string line; std::getline(source, line);) {
    for (const std::string& name : names_in_line(replace_all(replace_all(line, '\t', ' '), '\r', ' '))) {
      const bool is_module = !name.empty() && name.find('.') == std::string::npos;
      add_with_neighbours(folder / (is_module ? name + ".py" : name), folder, found);
      if (!is_module) continue;
      for (const Path& part :
           fs::recursive_directory_iterator(folder / name, fs::directory_options::skip_permission_denied, absent)) {
        if (part.extension() == ".py" || part.extension() == ".so") add_with_neighbours(part, folder, found);
      }
    }
  }
}

}  // namespace

std::set<Path> with_named_neighbours(const Path& file) {
  std::set<Path> found;
  std::error_code absent;
  add_with_neighbours(file, fs::weakly_canonical(file, absent).parent_path(), found);
  return found;
}

}  // namespace layercheck::remote
