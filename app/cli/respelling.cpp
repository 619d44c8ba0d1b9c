#include "app/cli/respelling.hpp"

#include <algorithm>
#include <cctype>

#include "app/cli/list_command.hpp"
#include "app/cli/model_import.hpp"
#include "app/cli/other_names.hpp"
#include "app/config/flag_reader.hpp"
#include "app/config/flags.hpp"
#include "core/spelling.hpp"
#include "layers/vocabulary/field_names.hpp"

namespace layercheck {
namespace {

constexpr std::string_view kTargetFlags = "--layer --operator --config --model";

bool looks_like_flag(const std::string& word) {
  const std::size_t letter = word.find_first_not_of('-');
  return (letter == 1 || letter == 2) && std::isalpha(static_cast<unsigned char>(word[letter])) != 0 && word != "-inf";
}

std::string quoted_line(Words words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

/// Goes through the arguments of one command.
class Respeller {
 public:
  Respeller(const Command& command, const Words& arguments)
      : command_(command),
        rest_(arguments.rbegin(), arguments.rend()),
        layer_(layer_named_in(command, arguments)),
        fields_(layer_, {}) {}

  Words take_all() && {
    while (!rest_.empty() && rest_.back() != "--") {
      const std::string word = take_word();
      std::error_code absent;
      const bool is_file = !word.starts_with("--") && word.size() > 2 && std::filesystem::is_regular_file(word, absent);
      if (!looks_like_flag(word) || is_file || word == "-h" || word == "--help") {
        result_.push_back(word);
        continue;
      }
      const std::size_t equals = word.find('=');
      attached_ = equals == std::string::npos ? std::nullopt : std::optional(word.substr(equals + 1));
      if (!take_flag(word.substr(0, equals)) && !take_joined_letter(word)) pass_on(word);
    }
    result_.insert(result_.end(), rest_.rbegin(), rest_.rend());
    return std::move(result_);
  }

 private:
  bool takes_fields() const { return command_.take_other_words != nullptr; }

  std::string take_word() {
    std::string word = std::move(rest_.back());
    rest_.pop_back();
    return word;
  }

  /// Empty if there is none.
  std::string next_value() const { return attached_.value_or(rest_.empty() ? "" : rest_.back()); }
  std::string take_value() { return attached_ || rest_.empty() ? next_value() : take_word(); }

  /// The command's own name for an option goes first, then a field, and then what other tools call the option.
  bool take_flag(const std::string& flag) {
    const Option* option = find_option(command_, flag);
    if (option != nullptr && is_listed(flag, option->name)) return take_option(*option);
    if (const std::string_view meaning = meaning_of_shorthand(flag); !meaning.empty() && !attached_) {
      rest_.emplace_back(meaning);
      return true;
    }
    const std::string numbered = own_name_before_number(
        layer_, flag, next_value(), [&](std::string_view key) { return fields_.key_of(key) == key; });
    if (!numbered.empty()) return take_field(flag_name(numbered));
    const bool is_field = !fields_.key_of(flag).empty() || fields_.is_switch(flag);
    if (takes_fields() && names_target(flag, is_field)) {
      result_.insert(result_.begin(), take_value());
      return true;
    }
    if (takes_fields() && is_field && !is_command_field(flag, option)) return take_field(flag);
    const std::string_view advice = takes_fields() ? advice_on_field(layer_, flag) : "";
    if (!advice.empty()) throw InputError("{}: {}", flag, advice);
    if (option != nullptr) return take_option(*option);
    if (is_listed(flag, "--json") && !lowercase(next_value()).ends_with(".json")) attached_ = "-";
    if (is_listed(flag, "--json") && attached_) return take_option(output_option(command_, *attached_));
    if (is_output_flag(flag)) return take_option(output_option(command_, next_value()));
    return false;
  }

  /// As explore's --seed is.
  bool is_command_field(const std::string& flag, const Option* option) const {
    return option != nullptr && is_listed(fields_.key_of(flag), option->name);
  }

  bool names_target(const std::string& flag, bool is_field) const {
    const std::string value = next_value();
    if (is_field || value.empty()) return false;
    if (is_listed(flag, "--op")) return is_layer_name(value);
    if (is_listed(flag, "-c -m")) return names_model(value) || value.ends_with(".json");
    return is_listed(flag, kTargetFlags);
  }

  bool take_option(const Option& option) {
    const bool lacks_value = !attached_ && (rest_.empty() || looks_like_flag(rest_.back()));
    if (option.is_switch()) {
      result_.push_back(attached_ ? option.name + "=" + *attached_ : option.name);
    } else if (option.name == "--jobs" && (lacks_value || next_value() == "auto")) {
      if (!lacks_value) take_value();  // Both stand for the default, as in make and pytest.
    } else if (lacks_value && rest_.empty()) {
      throw InputError("{} needs {}: {}", option.name, option.value_name, option.help);
    } else {
      result_.insert(result_.end(), {option.name, take_value()});
    }
    return true;
  }

  bool take_field(const std::string& flag) {
    const std::string name = flag.starts_with("--") ? flag : "-" + flag;
    result_.push_back(attached_ ? name + "=" + *attached_ : name);
    // Its value may look like a flag, as in --cl-options -w.
    if (!attached_ && !fields_.is_switch(flag) && !rest_.empty() && !rest_.back().starts_with("--"))
      result_.push_back(take_word());
    return true;
  }

  /// "-j4" or "-xv"
  bool take_joined_letter(const std::string& word) {
    if (word.starts_with("--") || word.size() < 3 || !advice_on(word).empty()) return false;
    const std::string letter = word.substr(0, 2);
    const Option* option = find_option(command_, letter);
    const bool is_switch = option != nullptr && option->is_switch();
    // Else a misspelt -output would name the file "utput".
    if (!is_switch && word.find_first_of("0123456789./") == std::string::npos) return false;
    if (is_switch) rest_.push_back("-" + word.substr(2));
    attached_ = is_switch ? std::nullopt : std::optional(word.substr(2));
    return take_flag(letter);
  }

  /// To a model's importer, or to FlagReader, which refuses it.
  void pass_on(const std::string& word) {
    const std::string flag = word.substr(0, word.find('='));
    if (const std::string_view advice = advice_on(flag); !advice.empty() && takes_fields())
      throw InputError("{}: {}", flag, advice);
    if (is_listed(flag, "--json")) throw InputError("{}: write --report {}", flag, shell_word(next_value()));
    if (is_listed(flag, "--html --csv --markdown")) output_option(command_, "out." + folded(flag));
    if (takes_fields()) return result_.push_back(word.starts_with("--") ? word : "-" + word);
    Words known{"--help"};
    for (const Option& option : command_.options) {
      if (option.name.starts_with('-')) known.push_back(option.name);
    }
    throw InputError("{}", unknown_word_message("option", flag, known));
  }

  const Command& command_;
  Words rest_;  ///< Last first.
  const LayerInfo* layer_;
  FlagReader fields_;
  std::optional<std::string> attached_;  ///< To the present flag.
  Words result_;
};

[[noreturn]] void refuse_command(const std::vector<Command>& commands, const Words& words) {
  const std::string& word = words.front();
  if (const std::string_view advice = advice_on(word); !advice.empty() && !word.starts_with('-'))
    throw InputError(R"(unknown command "{}"; {})", word, advice);
  if (word.starts_with('-')) {
    Words moved = words;
    const auto command = std::ranges::find_if(
        moved, [&](const std::string& each) { return !each.starts_with('-') && find_command(commands, each); });
    if (command != moved.end()) {
      std::rotate(moved.begin(), command, command + 1);
    } else {
      if (is_layer_name(folded(word))) moved.front().erase(0, word.find_first_not_of('-'));
      moved.insert(moved.begin(), "run");
    }
    throw InputError("a command comes first, as in: layercheck {}", quoted_line(moved));
  }
  if (is_layer_name(first_name_in(word)) || names_model(word) || lowercase(word).ends_with(".json"))
    throw InputError("a command comes first, as in: layercheck run {}", quoted_line(words));
  Words names{"help"};
  for (const Command& command : commands) names.push_back(command.name);
  throw InputError("{}", unknown_word_message("command", word, names));
}

}  // namespace

const LayerInfo* layer_named_in(const Command& command, const Words& arguments) {
  for (std::size_t i = 0; command.take_other_words && i < arguments.size(); ++i) {
    std::string word = arguments[i];
    if (looks_like_flag(word)) {
      const std::string flag = word.substr(0, word.find('='));
      const Option* option = find_option(command, flag);
      const bool takes_next = flag == word && i + 1 < arguments.size() && !looks_like_flag(arguments[i + 1]) &&
                              (option != nullptr ? !option->is_switch() : word.size() == 2 || word.starts_with("--")) &&
                              !is_listed(flag, "-h --help --json") && meaning_of_shorthand(flag).empty();
      word = takes_next ? arguments[++i] : word.substr(std::min(flag.size() + 1, word.size()));
      if (!is_listed(flag, kTargetFlags) && !is_listed(flag, "--op")) continue;
    }
    if (names_config(word)) return nullptr;
    if (is_layer_name(first_name_in(word))) return find_layer_name(first_name_in(word)).info;
  }
  return nullptr;
}

Words respelled(const std::vector<Command>& commands, const Words& words) {
  if (words.empty()) return words;
  const std::string& first = words.front();
  Words rest(words.begin() + 1, words.end());
  if (is_listed(first, "version") || (rest.empty() && is_listed(first, "-v"))) return {"--version"};
  if (is_listed(first, "help -h")) {
    if (rest.empty() || is_listed(rest.front(), "help -h")) return {"--help"};
    if (find_command(commands, rest.front()) == nullptr && is_layer_name(rest.front()))
      rest.insert(rest.begin(), "run");
    rest.emplace_back("--help");
    return respelled(commands, rest);
  }
  const Command* command =
      first.starts_with('-') && !is_listed(first, "list") ? nullptr : find_command(commands, first);
  if (command == nullptr) {
    const std::string topic = folded(first).substr(folded(first).starts_with("list") ? 4 : 0);
    if (!is_list_topic(topic)) refuse_command(commands, words);
    rest.insert(rest.begin(), {"list", topic});
    return respelled(commands, rest);
  }
  // A misspelt layer is the news, and not that its fields are unknown.
  if (command->take_other_words && !rest.empty() && !rest.front().starts_with('-')) check_target(rest.front());
  Words result = Respeller(*command, rest).take_all();
  result.insert(result.begin(), command->name);
  return result;
}

}  // namespace layercheck
