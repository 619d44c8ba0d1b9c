#include <nlohmann/json.hpp>

#include "app/config/case.hpp"
#include "app/config/field_json.hpp"
#include "app/config/flags.hpp"
#include "app/config/input_files.hpp"
#include "app/config/operand_settings.hpp"
#include "layers/network.hpp"

namespace layercheck {
namespace {

enum class Detail : uint8_t { changed_fields, all_fields };

void write_fields(const std::vector<Field>& fields, const std::vector<Field>& defaults, Detail detail, Json& target) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Json value = field_value(fields[i]);
    const bool always =
        detail == Detail::all_fields || fields[i].name == "dtype" || (fields[i].required && !value.is_null());
    if (always || value != field_value(defaults[i])) target[std::string(fields[i].name)] = std::move(value);
  }
}

Json step_settings(const Step& step, Detail detail) {
  Json settings{{"layer", step.layer->name()}};
  const std::vector<Field> fields = step.layer->fields();
  const std::unique_ptr<Layer> fresh = step.layer->info().make();
  const std::vector<Field> defaults = fresh->fields();
  write_fields(fields, defaults, detail, settings);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    // A released chain's `steps` stay equal to those in its stored reports.
    const bool is_unused_addition = fields[i].since > 1 && field_value(fields[i]) == field_value(defaults[i]);
    if (fields[i].gives_shapes() || is_unused_addition) settings.erase(std::string(fields[i].name));
  }
  settings["name"] = step.name;
  if (!step.from.empty()) settings["from"] = step.from;
  return settings;
}

Json network_settings(Network network, Detail detail) {
  Json result{{"layer", network.kind().name}};
  write_fields(network.fields(), Network::of(network.kind()).fields(), detail, result);
  if (!network.chain) return result;
  for (const Step& step : network.steps) result["steps"].push_back(step_settings(step, detail));
  return result;
}

/// Leaves out the shapes that follow from a shorthand and the seed, and the fields whose role is `left_out`.
void drop_fields(Network network, Json& settings, std::optional<FieldRole> left_out = {}) {
  const std::vector<Field> fields = network.fields();
  const bool is_drawn = std::any_of(fields.begin(), fields.end(), [&](const Field& field) {
    return field.role == FieldRole::shorthand && settings.contains(field.name);
  });
  for (const Field& field : fields) {
    if (field.role == left_out || (is_drawn && field.role == FieldRole::shape)) settings.erase(std::string(field.name));
  }
}

Json settings_of(const Case& item, Detail detail) {
  Json result = network_settings(item.network, detail);
  write_fields(CommonFields(item).fields(), CommonFields().fields(), detail, result);
  for (const auto& [name, format] : item.formats) result["types"][name] = to_string(format);
  if (!item.offsets.empty()) result["offsets"] = item.offsets;
  if (!item.strides.empty()) result["strides"] = item.strides;
  for (const auto& [name, source] : item.inputs) result["inputs"][name] = input_json(source);
  for (const auto& [name, choice] : item.quant) result["quant"][name] = quant_json(choice);
  if (const auto& tolerance = item.tolerance) {
    result["tolerance"] = {
        {"abs", tolerance->abs}, {"rel", tolerance->rel}, {"mismatch_fraction", tolerance->mismatch_fraction}};
  }
  if (!item.actual.empty()) result["actual"] = item.actual.string();
  if (item.declares != Declarations{}) result["declares"] = item.declares.words();
  if (const auto& kernel = item.opencl_kernel) {
    result["opencl_kernel"] = {{"file", kernel->file},      {"entry", kernel->entry},
                               {"args", kernel->arguments}, {"global", kernel->global},
                               {"local", kernel->local},    {"options", kernel->build_options}};
  }
  return result;
}

/// Long values stand in an id as a digest.
std::string short_digest(const Json& value) {
  return "#" + hex_digest(stable_hash(to_text(value))).substr(0, 12);
}

std::string input_in_id(const InputSource& source) {
  if (const auto* fill = std::get_if<Fill>(&source)) return to_string(*fill);
  const auto* file = std::get_if<InputFile>(&source);
  return "#" + (file != nullptr ? file->digest : digest_of(std::get<std::vector<double>>(source))).substr(0, 12);
}

std::string quant_in_id(const QuantChoice& choice) {
  std::string text = choice.scales.empty() ? "auto" : fmt::format("{}", choice.scales.front());
  if (choice.scales.size() > 1) text = short_digest(quant_json(choice)["scale"]);
  return fmt::format("{}:{}{}{}", text, choice.zero_point ? std::to_string(*choice.zero_point) : "auto",
                     choice.per_channel ? ":per_channel" : "", choice.is_symmetric ? ":symmetric" : "");
}

std::string steps_in_id(const Json& steps) {
  constexpr std::size_t kMostListed = 4;
  Words layers;
  for (const Json& step : steps) layers.push_back(step["layer"].get<std::string>());
  return (layers.size() > kMostListed ? std::to_string(layers.size()) : join(layers, "+")) + short_digest(steps);
}

bool is_by_operand(const std::string& key) {
  return key == "types" || key == "offsets" || key == "strides";
}

std::string id_without(const Case& item, std::initializer_list<const char*> left_out,
                       std::optional<FieldRole> role_left_out = {}) {
  Json settings = settings_of(item, Detail::changed_fields);
  for (const char* key : {"layer", "inputs", "quant", "actual", "declares", "opencl_kernel"}) settings.erase(key);
  for (const char* key : left_out) settings.erase(key);
  drop_fields(item.network, settings, role_left_out);
  std::string id(item.network.kind().name);
  for (const auto& entry : settings.items()) {
    const Json& value = entry.value();
    if (is_by_operand(entry.key())) {
      for (const auto& each : value.items())
        id += fmt::format(" {}.{}={}", entry.key(), each.key(), flag_text(each.value()));
      continue;
    }
    id += " " + entry.key() + "=";
    if (entry.key() == "tolerance") {
      id += fmt::format("{}:{}:{}", flag_text(value["abs"]), flag_text(value["rel"]),
                        flag_text(value["mismatch_fraction"]));
    } else {
      id += entry.key() == "steps" && item.network.chain ? steps_in_id(value) : flag_text(value);
    }
  }

  for (const auto& [name, source] : item.inputs) id += fmt::format(" inputs.{}={}", name, input_in_id(source));
  for (const auto& [name, choice] : item.quant) id += fmt::format(" quant.{}={}", name, quant_in_id(choice));
  return id;
}

}  // namespace

Json case_settings(const Case& item) {
  return settings_of(item, Detail::changed_fields);
}

Json case_params(const Case& item, const std::map<std::string, Quantization>& quant) {
  Json params = settings_of(item, Detail::all_fields);
  Json tolerance = params.value("tolerance", Json("derived"));
  Json chosen = params.value("quant", Json(Json::object()));
  for (const char* key : {"inputs", "quant", "tolerance"}) params.erase(key);  // They go last, in one order.
  for (const Operand& value : item.graph.values) {
    if (value.role != Role::output) params["inputs"][value.name] = input_json(item.source_of(value));
  }
  if (!quant.empty()) chosen = Json::object();
  for (const auto& [name, settled] : quant)
    chosen[name] =
        quant_json({settled.scales, settled.zero_point, item.quant.contains(name) && item.quant.at(name).is_symmetric});
  params["quant"] = std::move(chosen);
  params["tolerance"] = std::move(tolerance);
  return params;
}

std::string case_id(const Case& item) {
  return id_without(item, {});
}

std::string work_key(const Case& item) {
  return id_without(item, {"tolerance"});
}

std::string reference_key(const Case& item) {
  return id_without(item, {"layout", "tensor_padding", "offsets", "in_place", "tolerance"}, FieldRole::algorithm);
}

Words case_words(const Case& item) {
  Json settings = case_settings(item);
  for (const char* key : {"layer", "seed", "inputs"}) settings.erase(key);
  drop_fields(item.network, settings);
  Words words{std::string(item.network.kind().name)};
  const auto add = [&](const std::string& flag, const std::string& value) {
    if (value.starts_with("--")) return words.push_back(flag + "=" + value);
    words.insert(words.end(), {flag, value});
  };
  for (const auto& entry : settings.items()) {
    if (is_by_operand(entry.key())) {
      for (const auto& each : entry.value().items())
        add(entry.key() == "types" ? "--type" : flag_name(entry.key()), each.key() + "=" + flag_text(each.value()));
    } else if (entry.value() == true) {
      words.push_back(flag_name(entry.key()));
    } else {
      add(flag_name(entry.key()), flag_text(entry.value()));
    }
  }

  for (const auto& [name, source] : item.inputs) add("--input", name + "=" + flag_text(input_json(source)));
  add("--seed", std::to_string(item.seed));
  return words;
}

std::string case_flags(const Case& item) {
  Words words = case_words(item);
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

}  // namespace layercheck
