#include "app/config/operand_settings.hpp"

#include <nlohmann/json.hpp>

#include <cfloat>
#include <cmath>

#include "app/config/field_json.hpp"
#include "app/config/flag_values.hpp"
#include "app/config/input_files.hpp"
#include "layers/copying.hpp"

namespace layercheck {
namespace {

/// Also the inputs that a layer has only with other settings, so that a test may name `bias` and sweep it on and off.
Words value_names(const Case& item, bool with_outputs) {
  Words names;
  for (const Operand& value : item.graph.values) {
    if (with_outputs || value.role != Role::output) names.push_back(value.name);
  }
  for (const Node& node : item.graph.nodes) {
    for (const std::string& input : node.problem.layer->optional_inputs()) {
      if (node.name.empty() && node.problem.find(input) < 0) names.push_back(input);
    }
  }
  return names;
}

void check_view_keys(const Json& value, const Case& item) {
  check_keys(value, value_names(item, true), "operand");
  if (item.network.chain && !value.empty()) throw InputError("a chain's tensors lie where its memory plan puts them");
}

double read_value(const Json& value) {
  if (value.is_array()) throw InputError("values is one flat list in row-major order, without inner brackets");
  return value.is_string() ? parse_number(value.get<std::string>()) : read_number(value, -DBL_MAX, DBL_MAX);
}

std::vector<double> read_values(const Json& list) {
  if (!list.is_array()) throw InputError("expected a list of numbers, got {}", describe(list));
  std::vector<double> values;
  for (const Json& each : list)
    values.push_back(within_field(std::to_string(values.size()), [&] { return read_value(each); }));
  return values;
}

/// Arguments that carry the fill's own names, as in {"deviation": 1, "mean": 5}, may come in any order.
Json in_order_of_fill(const std::string& fill, const Json& arguments) {
  if (!arguments.is_object() || arguments.size() != 2) return arguments;
  const FillInfo& info = fill_catalogue()[find_word("fill", fill, fill_names())];
  const Json::const_iterator first = arguments.begin();
  const bool is_swapped = info.arguments == fmt::format(":{}:{}", std::next(first).key(), first.key());
  return is_swapped ? Json::array({*std::next(first), *first}) : arguments;
}

InputSource read_source(const Json& value) {
  if (value.is_string()) {
    const auto text = value.get<std::string>();
    return names_file(text) ? InputSource(InputFile{read_path(value)}) : parse_fill(text);
  }
  if (!value.is_object() || value.size() != 1) {
    throw InputError(R"(expected a .npy path, a fill such as {{"uniform": [-1, 1]}}, or {{"values": [...]}}, got {})",
                     describe(value));
  }
  Words known = fill_names();
  known.insert(known.end(), {"values", "fill"});
  check_keys(value, known, "fill");
  const std::string& key = value.begin().key();
  const Json& arguments = value.front();
  if (key == "values") return within_field(key, [&] { return read_values(arguments); });
  if (key == "fill") return parse_fill(read_string(arguments));
  std::string text = key;
  for (const Json& argument : arguments == true ? Json::array() : in_order_of_fill(key, arguments))
    text += fmt::format(":{}", read_value(argument));
  return parse_fill(text);
}

void check_source(const InputSource& source, const Graph& graph, const Operand& operand) {
  if (const auto* values = std::get_if<std::vector<double>>(&source)) {
    if (std::ssize(*values) != operand.desc.elements()) {
      throw InputError("{} has shape {} and needs {} values, not {}", operand.name, to_string(operand.desc.shape),
                       operand.desc.elements(), values->size());
    }
    check_operand_values(graph, operand, *values);
  } else if (const auto* fill = std::get_if<Fill>(&source)) {
    if ((fill->kind == FillKind::boxes) != (operand.fill.kind == FillKind::boxes))
      throw InputError("the fill boxes is for rois, and rois takes no other fill");
    if (operand.steers && *fill != operand.fill)
      throw InputError("{} says where a kernel reads, so it takes values or a file, and no fill", operand.name);
  }
}

/// As an id writes it: "0.02:128", "symmetric" or "auto:auto:per_channel".
Json quant_from_text(const std::string& text) {
  Json result{{"per_channel", false}};
  const Words words = split(text, ':');
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i < 2 && lowercase(words[i]) == "auto") continue;
    if (i < 2 && words[i].find_first_of("0123456789+-.") == 0) {
      result[i == 0 ? "scale" : "zero_point"] = number_from_flag(words[i]);
    } else {
      const Words switches{"symmetric", "per_channel"};
      result[switches[find_word("quantization", words[i], switches)]] = true;
    }
  }
  return result;
}

QuantChoice read_quant_choice(const Json& value) {
  constexpr double kSmallestScale = 1e-15;  // The product of two stays a normal float.
  if (value.is_string()) return read_quant_choice(quant_from_text(value.get<std::string>()));
  QuantChoice choice;
  check_keys(value, {"scale", "zero_point", "per_channel", "symmetric"});
  choice.is_symmetric = within_field("symmetric", [&] { return read_bool(value.value("symmetric", Json(false))); });
  within_field("scale", [&] {
    for (const Json& scale : value.value("scale", Json::array()))
      choice.scales.push_back(static_cast<float>(read_number(scale, kSmallestScale, 1 / kSmallestScale)));
  });
  if (value.contains("zero_point")) {
    choice.zero_point =
        within_field("zero_point", [&] { return read_integer(value["zero_point"], INT32_MIN, INT32_MAX); });
  } else if (!choice.scales.empty() && !choice.is_symmetric) {
    choice.zero_point = 0;
  }
  choice.per_channel =
      within_field("per_channel", [&] { return read_bool(value.value("per_channel", Json(false))); }) &&
      choice.scales.size() <= 1;
  return choice;
}

void check_quant_choice(const QuantChoice& choice, const Case& item, const Operand& operand) {
  if (operand.quant_rule == QuantRule::bias)
    throw InputError("a bias always has scale(src) * scale(weights) and zero point 0");
  if (operand.quant_rule == QuantRule::fixed) throw InputError("the layer fixes the quantization of {}", operand.name);
  const DTypeTraits& type = traits(operand.desc.dtype);
  if (is_fp8(type.dtype) && choice.zero_point.value_or(0) != 0)
    throw FieldError("zero_point", "{} has no zero point", type.name);
  if (const int32_t zero_point = choice.zero_point.value_or(0); zero_point < type.lowest || zero_point > type.highest) {
    throw FieldError("zero_point", "zero point {} is out of range for {}: {} to {}", zero_point, type.name, type.lowest,
                     type.highest);
  }
  if (const int32_t middle = middle_of(operand.desc.dtype);
      choice.is_symmetric && choice.zero_point.value_or(middle) != middle)
    throw FieldError("zero_point", "symmetric {} has the zero point {}", type.name, middle);
  if (!choice.per_channel && choice.scales.size() <= 1) return;
  if (!may_have_channel_scales(item, operand))
    throw FieldError("scale",
                     "{} has one scale here; only weights and the sides of a conversion may have one per channel",
                     operand.name);
  const int64_t channels = channel_count(item.graph.first_user(operand).problem, operand);
  if (!choice.per_channel && std::ssize(choice.scales) != channels) {
    throw FieldError("scale", "expected one scale or one for each of the {} output channels, got {}", channels,
                     choice.scales.size());
  }
}

}  // namespace

bool may_have_channel_scales(const Case& item, const Operand& value) {
  // The next step of a chain would not know what to do with them.
  return (value.is_weights() || !item.network.chain) && takes_channel_scales(*item.problem().layer, value);
}

bool names_file(std::string_view text) {
  return lowercase(text).ends_with(".npy") || text.find('/') != std::string::npos ||
         (text.find('.') != std::string::npos && text.find(':') == std::string::npos);
}

void read_types(const Json& value, Case& item) {
  check_keys(value, value_names(item, true), "operand");
  for (const auto& entry : value.items())
    item.formats[entry.key()] = within_field(entry.key(), [&] { return parse_format(read_string(entry.value())); });
}

void read_offsets(const Json& value, Case& item) {
  check_view_keys(value, item);
  for (const auto& entry : value.items())
    item.offsets[entry.key()] = within_field(entry.key(), [&] { return read_integer(entry.value(), 0, kMaxElements); });
}

void read_strides(const Json& value, Case& item) {
  check_view_keys(value, item);
  for (const auto& entry : value.items()) {
    within_field(entry.key(), [&] { read_field({"strides", &item.strides[entry.key()], "", 0}, entry.value()); });
  }
}

void read_inputs(const Json& value, Case& item) {
  check_keys(value, value_names(item, false), "operand");
  for (const auto& entry : value.items()) {
    within_field(entry.key(), [&] {
      InputSource source = read_source(entry.value());
      const Operand* operand = item.graph.find(entry.key());
      if (operand == nullptr) return;
      if (const auto* named = std::get_if<Fill>(&source); named != nullptr && named->kind == FillKind::own)
        source = operand->fill;
      check_source(source, item.graph, *operand);
      // Naming the default changes neither the data nor the id.
      const auto* fill = std::get_if<Fill>(&source);
      if (fill == nullptr || *fill != std::get<Fill>(item.source_of(*operand)))
        item.inputs[entry.key()] = std::move(source);
    });
  }
}

void read_quant(const Json& value, Case& item) {
  check_keys(value, value_names(item, true), "operand");
  for (const auto& entry : value.items()) {
    within_field(entry.key(), [&] {
      const QuantChoice choice = read_quant_choice(entry.value());
      const Operand* operand = item.graph.find(entry.key());
      // A float operand ignores it, so that one test may sweep float and 8-bit types together.
      if (operand == nullptr || !(takes_quantization(operand->desc.dtype) || operand->desc.dtype == DType::s32) ||
          entry.value().empty())
        return;
      check_quant_choice(choice, item, *operand);
      item.quant[entry.key()] = choice;
    });
  }
}

Json with_own_weights(Json quant, const Case& item) {
  const std::string name(kWeightsName);
  if (!quant.contains(name) || !within_field(name, [&] { return read_quant_choice(quant[name]); }).is_symmetric)
    return quant;
  const Json choice = quant[name];
  quant.erase(name);
  for (const Operand& value : item.graph.values) {
    if (value.is_weights() && !quant.contains(value.name)) quant[value.name] = choice;
  }
  return quant;
}

Json input_json(const InputSource& source) {
  if (const auto* fill = std::get_if<Fill>(&source)) return to_string(*fill);
  if (const auto* file = std::get_if<InputFile>(&source)) return file->path.string();
  Json values = Json::array();
  for (const double value : std::get<std::vector<double>>(source)) values.push_back(json_number(value));
  return {{"values", std::move(values)}};
}

Json quant_json(const QuantChoice& choice) {
  Json result = Json::object();
  if (choice.scales.size() == 1) result["scale"] = json_float(choice.scales[0]);
  for (std::size_t i = 0; choice.scales.size() > 1 && i < choice.scales.size(); ++i)
    result["scale"].push_back(json_float(choice.scales[i]));
  if (choice.zero_point) result["zero_point"] = *choice.zero_point;
  if (choice.is_symmetric) result["symmetric"] = true;
  // An empty object would read back as no choice, which has another id.
  if (choice.per_channel || result.empty()) result["per_channel"] = choice.per_channel;
  return result;
}

}  // namespace layercheck
