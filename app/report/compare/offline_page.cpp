#include "app/report/compare/offline_page.hpp"

#include "core/error.hpp"

namespace layercheck {

EmbeddedFiles page_files();

namespace {

/// With no '<' left, no name in a report can end the script element that holds it.
std::string json_for_script_element(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    text.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  return text.append(json);
}

std::string_view page_file(std::string_view name, EmbeddedFiles own) {
  for (const EmbeddedFiles files : {own, page_files()}) {
    for (const EmbeddedFile& file : files) {
      if (file.name == name) return file.text;
    }
  }
  throw std::logic_error(fmt::format("the page has no file {}", name));
}

}  // namespace

std::string offline_page(std::string_view outline, std::string_view json, EmbeddedFiles own) {
  std::string_view rest = page_file(outline, own);
  std::string page;
  for (std::size_t start = rest.find("{{"); start != std::string_view::npos; start = rest.find("{{")) {
    const std::size_t end = rest.find("}}", start);
    const std::string_view name = rest.substr(start + 2, end - start - 2);
    page += rest.substr(0, start);
    page += name == "data" ? json_for_script_element(json) : page_file(name, own);
    rest.remove_prefix(end + 2);
  }
  return page.append(rest);
}

}  // namespace layercheck
