#include "app/config/flags.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "app/config/config_file.hpp"
#include "app/config/field_json.hpp"
#include "app/config/json_file.hpp"
#include "app/config/settings.hpp"
#include "layers/network.hpp"

namespace layercheck {
namespace {

constexpr std::string_view kKernelFlagPrefix = "cl_";

Json number_from_flag(const std::string& text) {
  const double number = parse_number(text);
  if (!std::isfinite(number)) throw InputError(R"("{}" is not a finite number)", text);
  return number;
}

/// One value of a field: "2x3+2x5", "8x1000", "3", "true" or a word.
Json field_value_from_flag(const Field& field, const std::string& text, int depth) {
  if (depth > 0) {
    Json list = Json::array();
    for (const std::string& part : split(lowercase(text), depth == 2 ? '+' : 'x'))
      list.push_back(field_value_from_flag(field, part, depth - 1));
    return list;
  }
  if (std::holds_alternative<bool*>(field.member))
    return find_word("truth value", text, {"false", "true", "no", "yes", "0", "1"}) % 2 == 1;
  if (std::isinf(field.max)) return json_number(parse_number(text));
  const bool is_range = std::holds_alternative<int64_t*>(field.member) && text.find("..") != std::string::npos;
  return std::holds_alternative<WordMember>(field.member) || is_range ? Json(text) : number_from_flag(text);
}

bool is_json_text(const std::string& text) {
  return text.starts_with('{') || text.starts_with('[');
}

Json json_from_flag(const std::string& text) {
  return JsonFile("its value", text).parse();
}

/// "NAME=REST"
std::pair<std::string, std::string> split_assignment(const std::string& text, std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) throw InputError(R"(expected {}, got "{}")", form, text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// Gathers flags into one object of settings.
class FlagReader {
 public:
  /// Without a layer, only the common fields are flags.
  FlagReader(const LayerInfo* info, const Words& other_flags) : fields_(common_.fields()), other_flags_(other_flags) {
    keys_ = common_keys();
    if (info != nullptr) {
      network_ = Network::of(*info);
      keys_ = keys_of(*info);
      for (Field& field : network_->fields()) fields_.push_back(std::move(field));
      settings_["layer"] = info->name;
    }
    keys_.insert(keys_.end(),
                 {"input", "type", "cl_file", "cl_entry", "cl_args", "cl_global", "cl_local", "cl_options"});
  }

  void read(const std::string& flag, const std::optional<std::string>& value) {
    std::string key = replace_all(flag.substr(2), '-', '_');
    const bool negated = key.starts_with("no_") && !value && is_switch(key.substr(3));
    if (negated) key.erase(0, 3);
    if (key == "layer" || std::find(keys_.begin(), keys_.end(), key) == keys_.end()) refuse(flag, key);
    if (!value && !is_switch(key)) throw InputError("{} needs a value", flag);
    try {
      assign(key, value.value_or(negated ? "false" : "true"));
    } catch (const InputError& error) {
      throw InputError("{}: {}", flag, error.what());
    }
  }

  SettingsSource source() const {
    const auto place = [](const std::string& path) {
      Words parts = split(path, '/');
      const bool names_operand =
          parts.size() > 1 && (parts[0] == "inputs" || parts[0] == "quant" || parts[0] == "types" ||
                               parts[0] == "offsets" || parts[0] == "strides" || parts[0] == "steps");
      if (parts[0] == "opencl_kernel" && parts.size() > 1) return flag_name(std::string(kKernelFlagPrefix) + parts[1]);
      if (parts[0] == "inputs" || parts[0] == "types") parts[0].pop_back();
      return path.empty() ? std::string("command line") : flag_name(parts[0]) + (names_operand ? " " + parts[1] : "");
    };
    return {std::make_shared<const Json>(settings_), place, {}, false, true};
  }

 private:
  bool is_switch(const std::string& key) const {
    const Field* field = find_field(fields_, key);
    return field != nullptr && std::holds_alternative<bool*>(field->member);
  }

  [[noreturn]] void refuse(const std::string& flag, const std::string& key) const {
    if (key != "layer" && std::find(every_key().begin(), every_key().end(), key) != every_key().end()) {
      if (network_)
        throw InputError("{0} is not a field of {1}; see `layercheck run {1} --help`", flag, network_->kind().name);
      throw InputError("{} belongs to a layer, so it cannot override a config file or go without the layer's name",
                       flag);
    }
    Words flags = other_flags_;
    for (const std::string& each : keys_) {
      if (each != "layer") flags.push_back(flag_name(each));
    }
    throw InputError("{}", unknown_word_message("option", flag, flags));
  }

  static void set_once(Json& object, const std::string& key, Json value) {
    if (object.contains(key)) throw InputError("{} is given twice; a comma sweeps", key);
    object[key] = std::move(value);
  }

  Json& object_at(const std::string& key) {
    if (!settings_.contains(key)) settings_[key] = Json::object();
    if (!settings_[key].is_object()) throw InputError("{} is given twice", key);
    return settings_[key];
  }

  void assign(const std::string& key, const std::string& text) {
    if (const Field* field = find_field(fields_, key)) return set_once(settings_, key, field_sweep(*field, text));
    if (key.starts_with(kKernelFlagPrefix)) {
      const std::string part = key.substr(kKernelFlagPrefix.size());
      const bool is_list = part == "args" || part == "global" || part == "local";
      return set_once(object_at("opencl_kernel"), part, is_list ? Json(split_expressions(text)) : Json(text));
    }
    if (key == "input") {
      const auto [name, source] = split_assignment(text, "NAME=FILE or NAME=FILL");
      return set_once(object_at("inputs"), name, source.starts_with('{') ? json_from_flag(source) : Json(source));
    }
    if (key == "type" || (key == "types" && !is_json_text(text))) return assign_types(text);
    if ((key == "offsets" || key == "strides") && !is_json_text(text)) {
      for (const std::string& part : split(text, ',')) assign_by_operand(key, part);
      return;
    }
    if (key == "quant" && !is_json_text(text)) {
      const auto [name, numbers] = split_assignment(text, "NAME=SCALE:ZERO_POINT or JSON");
      const bool is_word = lowercase(numbers).starts_with("per") || lowercase(numbers).starts_with("sym");
      if (numbers.starts_with('{')) return set_once(object_at("quant"), name, json_from_flag(numbers));
      return set_once(object_at("quant"), name,
                      is_word ? Json(numbers) : named_numbers(numbers, {"scale", "zero_point"}));
    }
    if (key == "tolerance" && !is_json_text(text) && text != "derived") {
      return set_once(settings_, key, named_numbers(text, {"abs", "rel", "mismatch_fraction"}));
    }
    assign_setting(*find_setting(key), text);
  }

  /// "NAME=FORMAT,FORMAT,NAME=FORMAT": a format without a name sweeps the operand before it.
  void assign_types(const std::string& text) {
    Json& types = object_at("types");
    std::string name;
    for (const std::string& part : split(text, ',')) {
      if (!name.empty() && part.find('=') == std::string::npos) {
        if (!types[name].is_array()) types[name] = Json::array({types[name]});
        types[name].push_back(part);
        continue;
      }
      const auto assignment = split_assignment(part, "NAME=FORMAT");
      set_once(types, name = assignment.first, assignment.second);
    }
  }

  void assign_by_operand(const std::string& key, const std::string& assignment) {
    const auto [name, text] = split_assignment(assignment, key == "offsets" ? "NAME=N" : "NAME=AxBx...");
    Shape numbers;
    set_once(object_at(key), name, field_value_from_flag({key, &numbers, ""}, text, key == "strides" ? 1 : 0));
  }

  void assign_setting(const Setting& setting, const std::string& text) {
    const std::string key(setting.name);
    switch (setting.form) {
      case Setting::Form::word:
        return set_once(settings_, key, key == "dataset" ? Json(split(text, ',')) : Json(text));
      case Setting::Form::number:
        return set_once(settings_, key, number_from_flag(text));
      case Setting::Form::object:
      case Setting::Form::objects:
        return set_once(settings_, key, is_json_text(text) ? json_from_flag(text) : Json(text));
      case Setting::Form::words:
        for (const std::string& word : split(text, ',')) settings_[key].push_back(word);
    }
  }

  static Json field_sweep(const Field& field, const std::string& text) {
    Json values = Json::array();
    for (const std::string& part : split(text, ','))
      values.push_back(field_value_from_flag(field, part, own_depth(field)));
    return values.size() == 1 ? values[0] : values;
  }

  /// "1e-5:1e-3" or "abs=1e-5,rel=1e-3"
  static Json named_numbers(const std::string& text, const Words& names) {
    const Words parts = split(text, text.find('=') == std::string::npos ? ':' : ',');
    if (parts.size() > names.size()) throw InputError(R"(expected {}, got "{}")", join(names, ":"), text);
    Json result = Json::object();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto [name, number] = parts[i].find('=') == std::string::npos ? std::pair(names[i], parts[i])
                                                                          : split_assignment(parts[i], "NAME=NUMBER");
      set_once(result, name, number_from_flag(number));
    }
    return result;
  }

  /// Splits at the commas outside parentheses.
  static Words split_expressions(const std::string& text) {
    Words expressions(1);
    int depth = 0;
    for (const char letter : text) {
      depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
      if (letter == ',' && depth == 0) {
        expressions.emplace_back();
      } else {
        expressions.back() += letter;
      }
    }
    return expressions;
  }

  CommonFields common_;
  std::optional<Network> network_;
  std::vector<Field> fields_;
  const Words& other_flags_;
  Words keys_;
  Json settings_ = Json::object();
};

struct SortedWords {
  Words targets;
  std::vector<std::pair<std::string, std::optional<std::string>>> flags;
};

SortedWords sort_words(const Words& words) {
  SortedWords sorted;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::size_t equals = word.find('=');
    if (!word.starts_with("--")) {
      sorted.targets.push_back(word);
    } else if (equals != std::string::npos) {
      sorted.flags.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    } else if (i + 1 < words.size() && !words[i + 1].starts_with("--")) {
      sorted.flags.emplace_back(word, words[++i]);
    } else if (word != "--") {
      sorted.flags.emplace_back(word, std::nullopt);
    }
  }
  return sorted;
}

SettingsSource read_flags(const LayerInfo* layer, const SortedWords& sorted, const Words& other_flags) {
  FlagReader reader(layer, other_flags);
  for (const auto& [flag, value] : sorted.flags) reader.read(flag, value);
  return reader.source();
}

bool names_config(const std::string& word) {
  std::error_code ignored;
  const bool is_layer = std::find(network_names().begin(), network_names().end(), word) != network_names().end();
  return !is_layer &&
         (word.find_first_of("./") != std::string::npos || std::filesystem::is_regular_file(word, ignored));
}

}  // namespace

std::string flag_name(std::string_view key) {
  return "--" + replace_all(key, '_', '-');
}

SettingsSource settings_from_flags(const LayerInfo* layer, const Words& words, const Words& other_flags) {
  const SortedWords sorted = sort_words(words);
  if (!sorted.targets.empty())
    throw InputError(R"(unexpected "{}": x joins the numbers of a value, and a comma sweeps)", sorted.targets.front());
  return read_flags(layer, sorted, other_flags);
}

std::vector<Test> tests_from_words(const Words& words, const Words& other_flags) {
  const SortedWords sorted = sort_words(words);
  const LayerInfo* layer =
      sorted.targets.empty() || names_config(sorted.targets[0]) ? nullptr : &find_network_kind(sorted.targets[0]);
  if (sorted.targets.empty())
    throw InputError("name a layer or a config file; `layercheck list layers` shows the layers");
  if (layer != nullptr && sorted.targets.size() > 1) {
    throw InputError(R"(unexpected "{}" after the layer {}: x joins the numbers of a value, and a comma sweeps)",
                     sorted.targets[1], layer->name);
  }
  const SettingsSource flags = read_flags(layer, sorted, other_flags);
  if (layer != nullptr) return {Test{{flags}}};

  std::vector<Test> tests;
  for (const std::string& path : sorted.targets) {
    std::vector<Test> more = read_config(path);
    std::move(more.begin(), more.end(), std::back_inserter(tests));
  }
  for (Test& test : tests) test.sources.push_back(flags);
  return tests;
}

}  // namespace layercheck
