#include "app/config/settings.hpp"

#include <algorithm>

#include "app/config/case.hpp"
#include "app/config/field_json.hpp"
#include "layers/building_blocks.hpp"
#include "layers/network.hpp"

namespace layercheck {

std::vector<Field> CommonFields::fields() {
  constexpr double kLargestSeed = 0x1p53 - 1;  // Every JSON reader holds it exactly.
  Words fill_choices = fill_names();
  fill_choices[static_cast<std::size_t>(FillKind::boxes)] = "default";  // That one suits one operand only.
  const WordMember dtype_member{[this] { return to_string(dtype); },
                                [this](std::string_view word) { dtype = parse_dtype(word); }, dtype_names(),
                                dtype_aliases};
  const WordMember fill_member{[this] { return fill ? to_string(*fill) : "default"; },
                               [this](std::string_view word) {
                                 if (lowercase(word) != "default") fill = parse_fill(word);
                               },
                               fill_choices, nullptr,
                               [this] {
                                 return std::array{fill.value_or(Fill{}).a, fill.value_or(Fill{}).b};
                               }};
  return {{"dtype", dtype_member, "data type"},
          {"layout", enum_member(layout, "layout", layout_names()), "how rank-4 tensors lie in the backend's memory"},
          with_role(FieldRole::code, {"seed", &seed, "seed of the generated data", 0, kLargestSeed}),
          {"tensor_padding", &tensor_padding, "unused rows and elements around each plane: top, left, bottom, right", 0,
           kLargestWindow},
          {"in_place", &in_place, "dst is the first input's memory"},
          {"fill", fill_member, "data for every operand that inputs does not name"}};
}

void Case::resolve() {
  if (!formats.empty()) {
    // Naming the default changes neither the data nor the id.
    const Graph usual = network.resolve({dtype, layout, tensor_padding}, seed);
    std::erase_if(formats, [&](const auto& entry) {
      const Operand* value = usual.find(entry.first);
      return value == nullptr || value->desc.dtype == entry.second;
    });
  }
  graph = network.resolve(storage(), seed);
  std::erase_if(offsets, [&](const auto& entry) { return entry.second == 0 || graph.find(entry.first) == nullptr; });
  std::erase_if(strides, [&](const auto& entry) { return graph.find(entry.first) == nullptr; });
}

InputSource Case::source_of(const Operand& value) const {
  if (const auto given = inputs.find(value.name); given != inputs.end()) return given->second;
  const bool needs_its_own =
      value.steers || traits(value.desc.dtype).kind == DTypeKind::integer || fill == Fill{FillKind::own};
  return needs_its_own ? value.fill : fill.value_or(value.fill);
}

const std::vector<Setting>& all_settings() {
  using Form = Setting::Form;
  static const std::vector<Setting> settings{
      {"layer", Form::word, false, "the layer to check"},
      {"name", Form::word, true, "a label for reports"},
      {"tags", Form::words, true, "labels that --tag selects"},
      {"occurrences", Form::number, true, "how often the layer runs in a model, for bench's totals"},
      {"nodes", Form::words, true, "the model's nodes that the test stands for"},
      {"phase", Form::word, true, "a way to run the model that has a total of its own, such as decode"},
      {"dataset", Form::word, true, "a built-in list of rows, or a JSON file of rows; each row sets several fields"},
      {"backend", Form::words, true, "where to run; by default cpu and every OpenCL device"},
      {"types", Form::object, false, "an operand's own format, where it differs from dtype's"},
      {"offsets", Form::object, false, "unused elements before an operand's first"},
      {"strides", Form::object, false, "an operand's strides in elements, by logical axis; 0 repeats an input"},
      {"inputs", Form::object, false, "data by operand: a .npy file, a fill, or {\"values\": [...]}"},
      {"quant", Form::object, false, "scale and zero_point by operand; weights may be per_channel and symmetric"},
      {"tolerance", Form::object, false, "abs, rel and mismatch_fraction in place of the derived budget"},
      {"actual", Form::word, false,
       "an output that was computed elsewhere, or the folder of an export; selects the file backend"},
      {"declares", Form::words, false, "extra roundings that the kernel makes; the budget follows them"},
      {"opencl_kernel", Form::object, false, "a .cl file to check: file, entry, args, global, local, options"},
      {"steps", Form::objects, false, "layers without shapes, each with an optional name and from"},
  };
  return settings;
}

const Setting* find_setting(std::string_view name) {
  const auto found = std::find_if(all_settings().begin(), all_settings().end(),
                                  [&](const Setting& each) { return each.name == name; });
  return found == all_settings().end() ? nullptr : &*found;
}

const Words& common_keys() {
  static const Words keys = [] {
    Words result = field_names(CommonFields().fields());
    for (const Setting& setting : all_settings()) {
      if (setting.name != "steps") result.emplace_back(setting.name);
    }
    return result;
  }();
  return keys;
}

const Words& keys_of(const LayerInfo& kind) {
  static const std::map<const LayerInfo*, Words> by_kind = [] {
    std::map<const LayerInfo*, Words> result;
    for (const LayerInfo* each : network_kinds()) {
      Network network = Network::of(*each);
      Words& keys = result[each] = field_names(network.fields());
      if (network.chain) keys.emplace_back("steps");
      keys.insert(keys.end(), common_keys().begin(), common_keys().end());
    }
    return result;
  }();
  return by_kind.at(&kind);
}

const Words& every_key() {
  static const Words keys = [] {
    Words result;
    for (const LayerInfo* kind : network_kinds()) {
      for (const std::string& key : keys_of(*kind)) {
        if (std::find(result.begin(), result.end(), key) == result.end()) result.push_back(key);
      }
    }
    return result;
  }();
  return keys;
}

}  // namespace layercheck
