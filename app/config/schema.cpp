#include "app/config/schema.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/config/config_file.hpp"
#include "app/config/field_json.hpp"
#include "app/config/range.hpp"
#include "app/config/settings.hpp"
#include "layers/network.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

Json list_of(Json item) {
  return {{"type", "array"}, {"minItems", 1}, {"items", std::move(item)}};
}

Json any_of(std::initializer_list<Json> forms) {
  return {{"anyOf", Json::array_t(forms)}};
}

Json one_or_list(const Json& item) {
  return any_of({item, list_of(item)});
}

Json closed_object(Json properties) {
  return {{"type", "object"}, {"properties", std::move(properties)}, {"additionalProperties", false}};
}

/// Any letter case, with arguments after a colon if `takes_arguments`. The examples feed an editor's completion.
Json word_schema(const Words& choices, const Words& aliases, bool takes_arguments) {
  Words patterns;
  for (const Words& words : {choices, aliases}) {
    for (const std::string& word : words) {
      std::string& pattern = patterns.emplace_back();
      for (const char letter : word.substr(0, word.find(':'))) {
        pattern += letter == '_'               ? "[_-]?"
                   : std::isalpha(letter) != 0 ? fmt::format("[{}{:c}]", letter, std::toupper(letter))
                                               : std::string(1, letter);
      }
    }
  }
  return {{"type", "string"},
          {"pattern", fmt::format("^({}){}$", join(patterns, "|"), takes_arguments ? "(:.*)?" : "")},
          {"examples", choices}};
}

Json value_schema(const Field& field) {
  if (std::holds_alternative<bool*>(field.member)) return {{"type", "boolean"}};
  if (const auto* word = std::get_if<WordMember>(&field.member)) {
    return word_schema(word->choices, word->aliases != nullptr ? word->aliases() : Words{}, word->arguments != nullptr);
  }
  if (std::isinf(field.max)) return any_of({Json{{"type", "number"}}, Json{{"enum", Json::array({"inf", "-inf"})}}});
  Json number{{"type", std::holds_alternative<float*>(field.member) ? "number" : "integer"},
              {"minimum", field.lowest()},
              {"maximum", field.max}};
  if (own_depth(field) == 0) return number;
  Json numbers = list_of(number);
  if (field.gives_shapes()) numbers["maxItems"] = kMaxRank;
  if (std::holds_alternative<Pair*>(field.member)) numbers["maxItems"] = 2;
  if (std::holds_alternative<Sides*>(field.member)) numbers["maxItems"] = 4;
  return own_depth(field) == 2 ? list_of(numbers) : any_of({number, numbers});
}

Json field_schema(const Field& field, const Words& rule_words) {
  Json value = value_schema(field);
  if (!rule_words.empty()) value = any_of({value, word_schema(rule_words, {}, false)});
  if (!field.required && field_value(field).is_null()) value = any_of({value, Json{{"type", "null"}}});
  Json sweep = list_of(value);
  if (own_depth(field) == 1) sweep["contains"] = {{"not", {{"type", "number"}}}};
  Json schema = any_of({value, sweep});
  if (std::holds_alternative<int64_t*>(field.member))
    schema["anyOf"].push_back({{"type", "string"}, {"pattern", Range::kPattern}});
  schema["description"] = field.help;
  return schema;
}

Json setting_schema(const Setting& setting) {
  static const Json objects = Json::parse(R"({
    "types": {"type": "object", "additionalProperties": {"type": ["string", "array"], "items": {"type": "string"}}},
    "offsets": {"type": "object", "additionalProperties": {"type": "integer", "minimum": 0}},
    "strides": {"type": "object", "additionalProperties": {"type": ["integer", "array"], "minimum": 0, "items": {"type": "integer", "minimum": 0}}},
    "inputs": {"type": "object", "additionalProperties": {"type": ["string", "object"], "minProperties": 1, "maxProperties": 1}},
    "quant": {"type": "object", "additionalProperties": {"type": ["object", "string"], "additionalProperties": false, "properties": {
      "scale": {"type": ["number", "array"], "exclusiveMinimum": 0, "items": {"type": "number", "exclusiveMinimum": 0}},
      "zero_point": {"type": "integer"}, "per_channel": {"type": "boolean"}, "symmetric": {"type": "boolean"}}}},
    "tolerance": {"anyOf": [{"const": "derived"}, {"type": "object", "additionalProperties": false, "properties": {
      "abs": {"type": "number", "minimum": 0}, "rel": {"type": "number", "minimum": 0},
      "mismatch_fraction": {"type": "number", "minimum": 0, "maximum": 1}}}]},
    "opencl_kernel": {"type": "object", "additionalProperties": false, "required": ["file"], "properties": {
      "file": {"type": "string"}, "entry": {"type": "string"}, "options": {"type": "string"}, "args": {}, "global": {}, "local": {}}},
    "steps": {"type": "array", "minItems": 1, "items": {"type": "object", "required": ["layer"]}}})");
  const std::string name(setting.name);
  Json schema = one_or_list(objects.value(name, Json{{"type", "string"}}));
  if (name == "layer") {
    Words others;
    for (const LayerInfo* kind : network_kinds()) std::ranges::move(other_names_of(*kind), std::back_inserter(others));
    schema = one_or_list(word_schema(network_names(), others, false));
  }
  if (setting.form == Setting::Form::words && name != "backend") schema["anyOf"][1].erase("minItems");
  if (setting.form == Setting::Form::number) schema = {{"type", "integer"}, {"minimum", 1}};
  schema["description"] = setting.help;
  return schema;
}

Json model_schema() {
  const Json text{{"type", "string"}};
  Json nodes = closed_object({{"operator", text},
                              {"count", {{"type", "integer"}, {"minimum", 1}}},
                              {"reason", text},
                              {"nodes", {{"type", Json::array({"array", "string"})}, {"items", text}}}});
  nodes["required"] = Json::array({"operator"});
  return closed_object({{"name", text}, {"left_out", {{"type", "array"}, {"items", nodes}}}});
}

/// Every key of every layer. A name that several layers use may take any of their forms.
Json all_properties() {
  Json properties;
  for (const Setting& setting : all_settings()) properties[std::string(setting.name)] = setting_schema(setting);
  const auto add = [&](const std::vector<Field>& fields, const LayerInfo* layer) {
    for (const Field& field : fields) {
      Json& known = properties[std::string(field.name)];
      const Json schema = field_schema(field, layer == nullptr ? Words{} : rule_words_of(*layer, field.name));
      if (known.is_null()) known = schema;
      for (const Json& form : schema["anyOf"]) {
        if (std::find(known["anyOf"].begin(), known["anyOf"].end(), form) == known["anyOf"].end())
          known["anyOf"].push_back(form);
      }
    }
  };
  add(CommonFields().fields(), nullptr);
  for (const LayerInfo* kind : network_kinds()) add(Network::of(*kind).fields(), kind);
  return properties;
}

}  // namespace

std::string config_schema_text() {
  Json test{{"allOf", Json::array({{{"$ref", "#/definitions/settings"}}})}};
  for (const LayerInfo* kind : network_kinds()) {
    const LayerInfo& info = *kind;
    const Json is_layer{{"properties", {{"layer", {{"const", info.name}}}}}, {"required", Json::array({"layer"})}};
    test["allOf"].push_back({{"if", is_layer}, {"then", {{"propertyNames", {{"enum", keys_of(info)}}}}}});
  }
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "layercheck config"}};
  schema.update(closed_object({{"version", {{"const", kConfigVersion}}},
                               {"$schema", {{"type", "string"}}},
                               {"description", {{"type", "string"}}},
                               {"model", model_schema()},
                               {"defaults", {{"$ref", "#/definitions/settings"}}},
                               {"tests", {{"type", "array"}, {"items", test}}}}));
  schema["required"] = Json::array({"tests"});
  schema["definitions"]["settings"] = closed_object(all_properties());
  return to_text(schema, 2);
}

}  // namespace layercheck
