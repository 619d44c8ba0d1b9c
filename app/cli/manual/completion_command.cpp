#include "app/cli/manual/completion_command.hpp"

#include <algorithm>
#include <memory>

#include "app/cli/layer_help.hpp"
#include "app/cli/other_names.hpp"
#include "app/cli/respelling.hpp"
#include "app/config/flag_reader.hpp"
#include "app/config/flags.hpp"
#include "backends/registry.hpp"
#include "core/embedded.hpp"
#include "core/file.hpp"

namespace layercheck {

EmbeddedFiles completion_scripts();

namespace {

class Offers {
 public:
  explicit Offers(std::string typed) : typed_(std::move(typed)) {}

  const std::string& text() const { return text_; }

  void add(const std::string& word, std::string_view help = {}) {
    if (word.starts_with(typed_.substr(kept_))) text_ += fmt::format("{}{}\t{}\n", typed_.substr(0, kept_), word, help);
  }
  void add_files() { text_ += ":files\n"; }

  /// A layer's other names would crowd the list, so they come only where none of the layers' own fits.
  void add_layers() {
    keep_through(",");
    const std::size_t before = text_.size();
    for (const LayerInfo* info : network_kinds()) add(std::string(info->name), info->summary);
    if (text_.size() > before && typed_.size() - kept_ < 3) return;
    for (const LayerInfo* info : network_kinds()) {
      for (const std::string& name : other_names_of(*info)) add(name, info->name);
    }
  }

  void add_values(const FlagHelp& flag, const LayerInfo* layer) {
    keep_through(",=");
    const bool follows_name = std::ranges::count(typed_, '=') > (typed_.starts_with("--") ? 1 : 0);
    const bool is_source = follows_name && flag.value_name == "NAME=SOURCE";
    if (is_source || flag.value_name == "FILE" || flag.value_name == "PROGRAM") add_files();
    if (flag.value_name == "DIR") text_ += ":folders\n";
    Words words = flag.choices;
    if (flag.value_name.find('|') != std::string::npos) words = split(flag.value_name, '|');
    if (flag.flag == "--backend") words = usual_backend_names();
    if (flag.flag == "--dtype" && layer != nullptr) words = dtype_words(*layer);
    if (is_source) words = fill_names();
    if (follows_name && flag.value_name == "NAME=FORMAT") words = format_names();
    for (const std::string& word : words) add(flag.choices.empty() ? word : word.substr(0, word.find(':')));
    if (flag.flag != "--backend-option" || follows_name) return;
    for (const std::string& key : backend_setting_keys()) add(key + "=");
  }

 private:
  void keep_through(const char* marks) { kept_ = typed_.find_last_of(marks) + 1; }

  std::string typed_;
  std::size_t kept_ = 0;  ///< How much of it comes before the part that is completed.
  std::string text_;
};

std::vector<FlagHelp> flags_to_offer(const Command& command, const LayerInfo* layer) {
  std::vector<FlagHelp> flags;
  for (const Option& option : command.options) flags.push_back({option.name, option.value_name, option.help});
  const auto add = [&](const std::vector<FlagHelp>& more) {
    for (const FlagHelp& flag : more) {
      if (std::ranges::count(flags, flag.flag, &FlagHelp::flag) == 0) flags.push_back(flag);
    }
  };
  if (layer != nullptr) add(own_flags(*layer));
  if (layer != nullptr && command.name != "explore") add(borrowed_flags(*layer));
  if (command.take_other_words) add(common_flags());
  add({{"--help", "", "show the options"}});
  return flags;
}

/// The flag that a word names, if it takes a value.
std::optional<FlagHelp> flag_with_value(const Command& command, const LayerInfo* layer, const std::string& word) {
  if (!word.starts_with('-') || word.find('=') != std::string::npos) return std::nullopt;
  if (is_output_flag(word)) return FlagHelp{word, "FILE"};
  const std::string key = command.take_other_words ? FlagReader(layer, {}).key_of(word) : "";
  const Option* option = find_option(command, word);
  const std::string name = !key.empty() ? flag_name(key) : option != nullptr ? option->name : "";
  for (const FlagHelp& flag : flags_to_offer(command, layer)) {
    if (flag.flag == name && !flag.value_name.empty() && !flag.value_name.starts_with('[')) return flag;
  }
  return std::nullopt;
}

void offer_arguments(const Command& command, const Words& before, const std::string& typed, Offers& offers) {
  const LayerInfo* layer = layer_named_in(command, before);
  const bool has_own_value = typed.starts_with("--") && typed.find('=') != std::string::npos;
  const std::string last = has_own_value ? typed.substr(0, typed.find('=')) : before.empty() ? "" : before.back();
  if (const std::optional<FlagHelp> flag = flag_with_value(command, layer, last))
    return offers.add_values(*flag, layer);
  const std::vector<FlagHelp> flags = flags_to_offer(command, layer);
  const bool wants_flag = typed.starts_with('-') || layer != nullptr;
  for (const FlagHelp& flag : flags) {
    if (flag.flag.starts_with('-') && wants_flag) offers.add(flag.flag, flag.help);
    if (!flag.flag.starts_with('-') && !wants_flag) offers.add_values(flag, layer);
  }
  if (wants_flag || !command.take_other_words) return;
  if (before.empty() || !names_config(before.front())) offers.add_layers();
  if (command.name != "explore") offers.add_files();
}

}  // namespace

std::string completions(const std::vector<Command>& commands, Words words) try {
  const std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  Offers offers(typed);
  if (words.empty() || words == Words{"help"}) {
    for (const Command& command : commands) offers.add(command.name, command.summary);
    if (!words.empty()) offers.add_layers();
    if (words.empty()) offers.add("help", "Show the options of a command, or the fields of a layer");
    if (words.empty() && !typed.empty()) offers.add("--version");
  } else if (const Command* command = find_command(commands, words.front())) {
    offer_arguments(*command, {words.begin() + 1, words.end()}, typed, offers);
  }
  return offers.text();
} catch (const InputError&) {
  return {};  // A message would garble the line that is being typed.
}

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {"completion",
          "Print the script that completes commands in a shell",
          {{"shell", shell.get(), "bash|zsh", "the shell"}},
          [shell] {
            if (shell->empty()) throw InputError("name the shell: layercheck completion bash, or zsh");
            replace_file("-", completion_scripts()[find_word("shell", *shell, {"bash", "zsh"})].text);
            return kExitPassed;
          },
          "An install puts both where the shells look. Otherwise, add one of these to ~/.bashrc or ~/.zshrc:\n"
          "  source <(layercheck completion bash)\n"
          "  source <(layercheck completion zsh)    # after compinit"};
}

}  // namespace layercheck
