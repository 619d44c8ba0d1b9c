#include "app/explore/pins.hpp"

#include "app/config/choices.hpp"
#include "app/config/field_json.hpp"
#include "app/config/own_terms.hpp"
#include "app/config/settings.hpp"

namespace layercheck::explore {
namespace {

std::vector<Field> all_fields(Case& item) {
  std::vector<Field> fields = item.network.fields();
  for (Field& field : item.fields()) fields.push_back(std::move(field));
  return fields;
}

}  // namespace

Words Pins::backends() const {
  if (has("backend")) return split(lowercase(join(read_words(flags_.values->at("backend")), ",")), ',');
  return {has("opencl_kernel") ? "opencl" : "default"};
}

std::function<void(Case&)> Pins::pick_fields(const LayerInfo& layer, Dice& dice) const {
  Case blank;
  blank.network = Network::of(layer);
  const std::vector<Field> fields = all_fields(blank);
  std::vector<std::pair<std::size_t, Json>> picks;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string key(fields[i].name);
    if (!has(key)) continue;
    try {
      const Choices choices(key, flags_.values->at(key), &fields[i]);
      const Json& value = picks.emplace_back(i, choices.at(dice.roll(0, choices.size() - 1))).second;
      if (const std::string word = rule_word_in(layer, key, value); !word.empty()) {
        throw InputError("explore pins a value, not a rule such as {}; `layercheck run {} --help` lists the values",
                         word, layer.name);
      }
      read_field(fields[i], value);
    } catch (const InputError& error) {
      throw InputError("{}: {}", flags_.place(key), error.what());
    }
  }
  return [picks = std::move(picks)](Case& item) {
    if (picks.empty()) return;
    const std::vector<Field> own = all_fields(item);
    for (const auto& [index, value] : picks) {
      // A list of shapes is read anew, or drawn from a pinned shorthand.
      for (const Field& field : own) {
        auto* const* shapes = std::get_if<std::vector<Shape>*>(&field.member);
        if (shapes != nullptr && own[index].gives_shapes()) (*shapes)->clear();
      }
      read_field(own[index], value);
    }
  };
}

Case Pins::with_settings(const Case& item, Dice& dice) const {
  Json pinned = Json::object();
  for (const auto& entry : flags_.values->items()) {
    const Setting* setting = find_setting(entry.key());
    if (setting != nullptr && !setting->is_label && entry.key() != "layer") pinned[entry.key()] = entry.value();
  }
  if (pinned.empty()) return item;

  SettingsSource drawn = flags_;
  drawn.values = std::make_shared<const Json>(case_settings(item));
  SettingsSource settings = flags_;
  settings.values = std::make_shared<const Json>(std::move(pinned));
  std::vector<Case> cases;
  expand_tests({Test{{drawn, settings}}},
               [&](const Case& each, const CaseLabels& /*labels*/) { cases.push_back(each); });
  return dice.pick(cases);
}

}  // namespace layercheck::explore
