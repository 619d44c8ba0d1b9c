#include "app/cli/model_import.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <set>

#include "app/cli/command.hpp"
#include "app/config/flag_reader.hpp"
#include "app/config/flags.hpp"
#include "app/config/replay.hpp"
#include "app/report/style.hpp"
#include "backends/plugin/python_command.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

namespace fs = std::filesystem;

bool has_ending(const std::string& word, std::string_view ending) {
  return !word.starts_with('-') && lowercase(word).ends_with(ending);
}

struct ModelWords {
  Words models;
  Words for_importer;
  Words others;
};

ModelWords sort_model_words(const Words& words) {
  // Not every layer has every type or layout, and ONNX's importer knows which.
  const bool has_onnx = std::ranges::any_of(words, [](const std::string& word) { return has_ending(word, ".onnx"); });
  const FlagReader common(nullptr, {});
  ModelWords sorted;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string flag = word.starts_with("--") ? word.substr(0, word.find('=')) : "";
    const std::string key = common.key_of(flag);
    if (has_onnx && (key == "dtype" || key == "layout")) {
      sorted.for_importer.push_back(flag_name(key) + word.substr(flag.size()));
    } else if (!key.empty() || common.is_switch(flag)) {
      sorted.others.push_back(word);
      const bool awaits_value = word == flag && !common.is_switch(flag);
      if (awaits_value && i + 1 < words.size()) sorted.others.push_back(words[++i]);
    } else if (names_model(word)) {
      sorted.models.push_back(word);
    } else {
      (has_ending(word, ".json") ? sorted.others : sorted.for_importer).push_back(word);
    }
  }
  return sorted;
}

/// A folder that is removed unless it has been renamed.
struct DraftFolder {
  fs::path path;

  ~DraftFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

std::string digest_of_folder(const fs::path& folder) {
  const fs::recursive_directory_iterator files(folder);
  uint64_t digest = stable_hash("");
  for (const fs::path& file : std::set<fs::path>(fs::begin(files), fs::end(files))) {
    if (fs::is_regular_file(file))
      digest = stable_hash(file.lexically_relative(folder).string() + file_digest(file), digest);
  }
  return hex_digest(digest);
}

/// Its folder is named by its content. So runs share it, and no later import changes what a replay line names.
fs::path import_model(const std::string& model, const Words& flags, const std::string& interpreter) {
  constexpr const char* kConfigName = "model.json";
  const fs::path imports = lasting_folder("imports");
  std::string pattern = imports / "draft-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw InputError("{}: cannot write there", imports.string());
  std::optional<DraftFolder> draft(std::in_place);
  draft->path = pattern;

  Words command = plugin::python_command(interpreter, "layercheck.importer");
  command.push_back(model);
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), {"-o", draft->path / kConfigName});
  for (std::string& word : command) word = shell_word(word);
  const int status = std::system(fmt::format("exec {} >&2", join(command, " ")).c_str());
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
    draft.reset();
    std::raise(SIGINT);
  }
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  if (code == kExitNothingRan) throw NothingToRun(fmt::format("{} has no layer to check", model));
  if (code == 126 || code == 127)
    throw InputError("{}: importing it needs Python, and {} does not run; --python PROGRAM chooses another interpreter",
                     model, interpreter);
  if (code == kExitBadInput) throw InputError("{} was not imported", model);  // The importer has said why.
  if (code != 0)
    throw InputError("{}: the importer failed under {}; --python PROGRAM chooses another interpreter", model,
                     interpreter);

  const fs::path folder = imports / digest_of_folder(draft->path);
  // What is already there may have lost a file since.
  if (fs::exists(folder) && digest_of_folder(folder) != folder.filename()) fs::remove_all(folder);
  std::error_code already_there;
  fs::rename(draft->path, folder, already_there);
  show(stderr, printable(fmt::format("imported {} as {}\n", model, (folder / kConfigName).string())));
  return folder / kConfigName;
}

}  // namespace

bool names_model(const std::string& word) {
  return has_ending(word, ".onnx") || has_ending(word, ".gguf");
}

Words with_models_imported(const Words& words, const std::string& interpreter) {
  const ModelWords sorted = sort_model_words(words);
  if (sorted.models.empty()) return words;
  for (const std::string& word : sorted.for_importer) {
    std::error_code absent;
    const std::string file = word.substr(word.rfind('=') + 1);
    if (fs::is_regular_file(file, absent)) note_input_file(file);
  }
  Words result;
  for (const std::string& model : sorted.models) {
    note_input_file(model);
    result.push_back(import_model(model, sorted.for_importer, interpreter));
  }
  result.insert(result.end(), sorted.others.begin(), sorted.others.end());
  return result;
}

}  // namespace layercheck
