#include "core/program.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace layercheck {
namespace {

std::filesystem::path given_program_path;

/// Then /proc/self/exe is the loader, for which the kernel has mapped no interpreter.
bool was_started_by_loader() {
  return getauxval(AT_BASE) == 0;
}

}  // namespace

void set_program_path(std::filesystem::path path) {
  given_program_path = std::move(path);
}

std::filesystem::path program_path() {
  if (!given_program_path.empty()) return given_program_path;
  return was_started_by_loader() ? program_invocation_name : std::filesystem::read_symlink("/proc/self/exe");
}

const Words& loader_command() {
  static const Words command = [] {
    Words words = was_started_by_loader() ? read_command_line("/proc/self/cmdline") : Words{};
    words.erase(std::find(words.begin(), words.end(), program_invocation_name), words.end());
    return words;
  }();
  return command;
}

Words read_command_line(const char* path) {
  std::ifstream file(path);
  Words words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace layercheck
