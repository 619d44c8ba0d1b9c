#include "app/config/flag_reader.hpp"

#include <algorithm>

#include "app/config/field_json.hpp"
#include "app/config/flag_values.hpp"
#include "app/config/flags.hpp"
#include "app/config/hints.hpp"
#include "app/config/json_file.hpp"
#include "app/config/range.hpp"
#include "app/config/settings.hpp"
#include "core/spelling.hpp"
#include "layers/vocabulary/field_names.hpp"

namespace layercheck {
namespace {

constexpr std::string_view kKernelFlagPrefix = "cl_";
constexpr std::string_view kKeysByOperand = "inputs quant types offsets strides";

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

void set_once(Json& object, const std::string& key, Json value) {
  if (object.contains(key)) throw InputError("{} is given twice; a comma sweeps", key);
  object[key] = std::move(value);
}

/// "1e-5:1e-3" or "abs=1e-5,rel=1e-3"
Json named_numbers(const std::string& text, const Words& names) {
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
Words split_expressions(const std::string& text) {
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

std::string_view without_dashes(std::string_view flag) {
  return flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
}

/// What "--no-bias" negates; empty for other flags.
std::string_view negated_in(std::string_view flag) {
  const std::string_view name = without_dashes(flag);
  return name.starts_with("no-") || name.starts_with("no_") ? name.substr(3) : std::string_view();
}

}  // namespace

FlagReader::FlagReader(const LayerInfo* layer, Words other_flags)
    : layer_(layer), other_flags_(std::move(other_flags)), fields_(common_.fields()), keys_(common_keys()) {
  if (layer != nullptr) {
    keys_ = keys_of(*layer);
    std::ranges::move(network_.emplace(Network::of(*layer)).fields(), std::back_inserter(fields_));
    for (const Field& field : borrowed_.emplace(*layer).fields()) keys_.emplace_back(fields_.emplace_back(field).name);
  }
  std::erase(keys_, "layer");
  keys_.insert(keys_.end(), {"input", "type", "atol", "rtol", "cl_file", "cl_entry", "cl_args", "cl_global", "cl_local",
                             "cl_options"});
}

bool FlagReader::is_key(std::string_view key) const {
  return std::ranges::count(keys_, key) > 0;
}

std::string FlagReader::key_of(std::string_view flag) const {
  for (const std::string& key : keys_) {
    if (is_listed(flag, key)) return key;
  }
  return own_field_name(layer_, flag, [this](std::string_view key) { return is_key(key); });
}

bool FlagReader::is_switch_key(const std::string& key) const {
  const Field* field = find_field(fields_, key);
  if (field == nullptr) return false;
  return std::holds_alternative<bool*>(field->member) ||
         (layer_ != nullptr && std::ranges::count(rule_words_of(*layer_, key), "true") > 0);
}

bool FlagReader::is_switch(std::string_view flag) const {
  return is_switch_key(key_of(flag)) || is_switch_key(key_of(negated_in(flag)));
}

void FlagReader::read(const std::string& flag, const std::optional<std::string>& value) {
  const bool negated = !value && is_switch_key(key_of(negated_in(flag)));
  std::string key = key_of(negated ? negated_in(flag) : flag);
  if (key.empty()) refuse(flag);
  if (!value && !is_switch_key(key)) throw InputError("{} needs a value", flag);
  std::string text = value.value_or(negated ? "false" : "true");
  if (const std::size_t equals = key.find('='); equals != std::string::npos) {
    text.insert(0, key.substr(equals + 1));
    key.erase(equals);
  } else if (is_listed(key, "input strides") && text.find_first_of("={") == std::string::npos &&
             text.find_first_of("0123456789([") == 0 && !text.ends_with(".npy")) {
    // Without an operand's name, these two are ONNX's strides and an input's shape.
    const std::string other = own_field_name(layer_, key, [this](std::string_view each) { return is_key(each); });
    if (!other.empty()) key = other;
  }
  try {
    assign(key, text);
  } catch (const InputError& error) {
    throw InputError("{}: {}", flag, error.what());
  }
}

void FlagReader::read_id_part(const std::string& part) {
  const auto [name, text] = split_assignment(part, "KEY=VALUE");
  if (text.find('#') != std::string::npos && !is_json_text(text)) {
    throw InputError(
        "{} is only a digest, so this id cannot give the case back; run its replay line, or select it with "
        "CONFIG --id ID",
        part);
  }
  const std::size_t dot = name.find('.');
  if (dot == std::string::npos) return read(flag_name(name), text);
  const std::string key = name.substr(0, dot);
  read(key == "inputs" ? "--input" : flag_name(key), name.substr(dot + 1) + "=" + text);
}

void FlagReader::fall_back_on(const FlagReader& id) {
  for (const auto& entry : id.settings_.items()) {
    Json value = entry.value();
    if (has(entry.key())) {
      // Other operands keep what the id gives them, but no part of its tolerance may loosen a new one.
      if (!is_listed(entry.key(), kKeysByOperand) || !value.is_object() || !settings_[entry.key()].is_object())
        continue;
      value.update(settings_[entry.key()]);
    }
    settings_[entry.key()] = std::move(value);
  }
  with_ranges_.insert(with_ranges_.end(), id.with_ranges_.begin(), id.with_ranges_.end());
}

SettingsSource FlagReader::source(const std::string& layer_name) const {
  const auto place = [](const std::string& path) {
    Words parts = split(path, '/');
    const bool names_operand = parts.size() > 1 && (is_listed(parts[0], kKeysByOperand) || parts[0] == "steps");
    if (parts[0] == "opencl_kernel" && parts.size() > 1) return flag_name(std::string(kKernelFlagPrefix) + parts[1]);
    if (parts[0] == "inputs" || parts[0] == "types") parts[0].pop_back();
    return path.empty() ? std::string("command line") : flag_name(parts[0]) + (names_operand ? " " + parts[1] : "");
  };
  const auto settings = std::make_shared<Json>(settings_);
  if (!layer_name.empty()) (*settings)["layer"] = layer_name;
  return {settings, place, {}, false, true};
}

Words FlagReader::hints() const {
  Words result;
  for (const Field& field : fields_) {
    if (!has(std::string(field.name)) || std::ranges::count(with_ranges_, field.name) > 0) continue;
    if (std::string hint = hint_on(layer_, field, settings_); !hint.empty()) result.push_back(std::move(hint));
  }
  if (has_atol_or_rtol_) {
    const Json& given = settings_["tolerance"];
    result.push_back(
        fmt::format("an element now passes within {} + {} * |reference|, in place of the derived budget; "
                    "for integer outputs, in raw steps",
                    flag_text(given.value("abs", Json(0))), flag_text(given.value("rel", Json(0)))));
  }
  return result;
}

void FlagReader::refuse(const std::string& flag) const {
  if (const std::string_view advice = advice_on_field(layer_, flag); !advice.empty())
    throw InputError("{}: {}", flag, advice);
  const auto is_any_key = [](std::string_view key) { return std::ranges::count(every_key(), key) > 0; };
  const std::string key = replace_all(without_dashes(flag), '-', '_');
  if (key != "layer" && (is_any_key(key) || !own_field_name(layer_, key, is_any_key).empty())) {
    if (layer_ == nullptr) {
      throw InputError("{} belongs to a layer, so it cannot override a config file or go without the layer's name",
                       flag);
    }
    throw InputError("{0} is not a field of {1}, as in: layercheck run {1} {2}\nSee `layercheck run {1} --help`", flag,
                     layer_->name, layer_->example);
  }
  Words flags = other_flags_;
  for (const std::string& each : keys_) flags.push_back(flag_name(each));
  if (!likely_meant(flag, flags).empty()) throw InputError("{}", unknown_word_message("option", flag, flags));
  Words own;
  for (const Field& field : std::span(fields_).subspan(CommonFields().fields().size()))
    own.push_back(flag_name(field.name));
  throw InputError(R"(unknown option "{}"; {}--help lists the options)", flag.substr(0, 80),
                   layer_ == nullptr ? "" : fmt::format("{} takes {}, and ", layer_->name, join(own, ", ")));
}

Json& FlagReader::object_at(const std::string& key) {
  if (!has(key)) settings_[key] = Json::object();
  if (!settings_[key].is_object()) throw InputError("{} is given twice", key);
  return settings_[key];
}

void FlagReader::assign(const std::string& key, const std::string& text) {
  if (const Field* field = find_field(fields_, key)) {
    if (Range::is_one(text)) with_ranges_.push_back(key);
    return set_once(settings_, key, sweep_from_flag(layer_, *field, text));
  }
  if (key.starts_with(kKernelFlagPrefix)) {
    const std::string part = key.substr(kKernelFlagPrefix.size());
    const bool is_list = part == "args" || part == "global" || part == "local";
    return set_once(object_at("opencl_kernel"), part, is_list ? Json(split_expressions(text)) : Json(text));
  }
  if (key == "input") {
    const auto [name, source] = split_assignment(text, "NAME=FILE or NAME=FILL, as in src=x.npy");
    return set_once(object_at("inputs"), name,
                    source.starts_with('{') ? json_from_flag(source) : Json(own_value(layer_, "fill", source)));
  }
  if (key == "atol" || key == "rtol") {
    has_atol_or_rtol_ = true;
    const std::string part = key == "atol" ? "abs" : "rel";
    if (object_at("tolerance").contains(part)) throw InputError("the tolerance is given twice");
    return set_once(object_at("tolerance"), part, number_from_flag(text));
  }
  if (key == "type") return assign_types(text);
  if (is_json_text(text)) return assign_setting(key, text);
  if (key == "types") return assign_types(text);
  if (key == "quant") return assign_quant(text);
  if (key == "offsets" || key == "strides") {
    for (const std::string& part : split(text, ',')) assign_by_operand(key, part);
    return;
  }
  if (key == "tolerance" && text != "derived")
    return set_once(settings_, key, named_numbers(text, {"abs", "rel", "mismatch_fraction"}));
  assign_setting(key, text);
}

/// "NAME=FORMAT,FORMAT,NAME=FORMAT": a format without a name sweeps the operand before it.
void FlagReader::assign_types(const std::string& text) {
  if (text.find('=') == std::string::npos) {
    throw InputError(R"(expected NAME=FORMAT, got "{0}"; write --dtype {0} for the whole case, or --type {1}={0})",
                     text, kWeightsName);
  }
  Json& types = object_at("types");
  std::string name;
  for (const std::string& part : split(text, ',')) {
    if (!name.empty() && part.find('=') == std::string::npos) {
      if (!types[name].is_array()) types[name] = Json::array({types[name]});
      types[name].push_back(own_value(layer_, "dtype", part));
      continue;
    }
    const auto assignment = split_assignment(part, "NAME=FORMAT");
    set_once(types, name = assignment.first, own_value(layer_, "dtype", assignment.second));
  }
}

void FlagReader::assign_by_operand(const std::string& key, const std::string& assignment) {
  const auto [name, text] = split_assignment(assignment, key == "offsets" ? "NAME=N" : "NAME=AxBx...");
  Shape numbers;
  set_once(object_at(key), name,
           key == "strides" ? value_from_flag({key, &numbers, ""}, text) : number_from_flag(text));
}

void FlagReader::assign_quant(const std::string& text) {
  if (text.find('=') == std::string::npos) {
    throw InputError(R"(expected NAME=SCALE:ZERO_POINT or JSON, got "{0}"; 8-bit data is --dtype int8, and a format )"
                     "is --type {1}=q4_0",
                     text, kWeightsName);
  }
  auto [name, choice] = split_assignment(text, "NAME=SCALE:ZERO_POINT or JSON");
  if (name.starts_with("quant.")) name.erase(0, name.find('.') + 1);
  if (choice.starts_with('{')) return set_once(object_at("quant"), name, json_from_flag(choice));
  const bool names_numbers = choice.find('=') != std::string::npos;
  set_once(object_at("quant"), name, names_numbers ? named_numbers(choice, {"scale", "zero_point"}) : Json(choice));
}

void FlagReader::assign_setting(const std::string& key, const std::string& text) {
  switch (find_setting(key)->form) {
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

}  // namespace layercheck
