#include "app/config/replay.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cstdlib>

#include "app/config/case.hpp"
#include "app/config/config_file.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

/// Linux allows one argument 128 KiB, and `sh -c` and `ssh` take the whole line as one, perhaps quoted again.
constexpr std::size_t kLongestReplayLine = 32 << 10;

/// These three give an empty path if there is no such folder.
std::filesystem::path folder_named_by(const char* variable, const char* inside) {
  const char* folder = std::getenv(variable);
  return folder == nullptr || *folder != '/' ? std::filesystem::path() : std::filesystem::path(folder) / inside;
}

std::filesystem::path state_folder() {
  const std::filesystem::path chosen = folder_named_by("XDG_STATE_HOME", "layercheck");
  return chosen.empty() ? folder_named_by("HOME", ".local/state/layercheck") : chosen;
}

std::filesystem::path temporary_folder() {
  static const std::string folder = [] {
    std::string pattern = folder_named_by("TMPDIR", "layercheck-XXXXXX");
    if (pattern.empty()) pattern = "/tmp/layercheck-XXXXXX";
    return mkdtemp(pattern.data()) == nullptr ? "" : pattern;
  }();
  return folder;
}

/// The file is named by its content, so runs share it. Empty if it cannot be saved.
std::filesystem::path save_config(const std::string& text) try {
  std::filesystem::path path = lasting_folder("replays") / (hex_digest(stable_hash(text)) + ".json");
  replace_file(path, text);
  return path;
} catch (const InputError&) {
  return {};
}

}  // namespace

std::filesystem::path lasting_folder(const std::string& name) {
  for (const auto find_folder : {state_folder, temporary_folder}) {
    const std::filesystem::path parent = find_folder();
    if (parent.empty()) continue;
    std::error_code ignored;
    std::filesystem::create_directories(parent / name, ignored);
    if (access((parent / name).c_str(), W_OK | X_OK) == 0) return parent / name;
  }
  throw InputError("no folder can be written; set XDG_STATE_HOME to one");
}

std::string replay_line(const std::string& flags, const std::string& settings, const std::string& options,
                        std::string_view command) {
  std::string whole = fmt::format("layercheck {} {} {}", command, flags, options);
  if (whole.size() <= kLongestReplayLine) return whole;
  // The seed stays on the line, so that a sweep over seeds saves one file.
  Json test = Json::parse(settings);
  const int64_t seed = test.value("seed", CommonFields().seed);
  test.erase("seed");
  const std::filesystem::path config =
      save_config(fmt::format("{{\"version\": {}, \"tests\": [{}]}}\n", kConfigVersion, to_text(test)));
  if (config.empty()) return whole;  // No reason to lose the verdict, and the line still describes the case.
  return fmt::format("layercheck {} {} --seed {} {}", command, shell_word(config.string()), seed, options);
}

}  // namespace layercheck
