#include "tests/support/tool.hpp"

#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/file.hpp"
#include "core/text.hpp"

namespace layercheck::testing {

std::filesystem::path binary_path() {
  return LAYERCHECK_BINARY;
}

std::filesystem::path source_path(const std::string& relative) {
  return std::filesystem::path(LAYERCHECK_SOURCE_DIR) / relative;
}

Sandbox::Sandbox() {
  std::string pattern = std::filesystem::temp_directory_path() / "layercheck-test-XXXXXX";
  require(mkdtemp(pattern.data()) != nullptr, "cannot make a temporary folder");
  folder_ = pattern;
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::filesystem::path Sandbox::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories(path(name).parent_path());
  replace_file(path(name), text);
  return path(name);
}

std::string Sandbox::read(const std::string& name) const {
  return read_file(path(name), INT32_MAX);
}

Json Sandbox::read_json(const std::string& name) const {
  return Json::parse(read(name));
}

Finished Sandbox::shell(const std::string& line) const {
  const std::string script =
      fmt::format("cd {} && PATH={}:$PATH && export XDG_STATE_HOME=$PWD/.state && (\n{}\n) >.stdout 2>.stderr",
                  shell_word(folder_.string()), shell_word(binary_path().parent_path().string()), line);
  const int status = std::system(script.c_str());
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), read(".stdout"), read(".stderr")};
}

Json Sandbox::report(const std::string& arguments) const {
  const Finished finished = run(arguments + " --report -");
  if (finished.out.empty()) throw std::runtime_error("no report: " + finished.err);
  return Json::parse(finished.out);
}

bool has_opencl() {
  static const bool found = Sandbox().run("list devices --backend opencl").exit_code == 0;
  return found;
}

}  // namespace layercheck::testing
