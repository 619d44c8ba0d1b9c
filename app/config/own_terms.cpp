#include "app/config/own_terms.hpp"

#include <algorithm>

#include "app/config/case.hpp"
#include "app/config/field_json.hpp"
#include "app/config/flag_values.hpp"
#include "app/config/settings.hpp"
#include "core/spelling.hpp"
#include "layers/vocabulary/field_names.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

bool is_foreign(const LayerInfo& layer, const Json& settings) {
  for (const auto& entry : settings.items()) {
    if (std::ranges::count(keys_of(layer), entry.key()) == 0) return true;
    if (!rule_word_in(layer, entry.key(), entry.value()).empty()) return true;
  }
  return false;
}

}  // namespace

std::string rule_word_in(const LayerInfo& layer, const std::string& key, const Json& value) {
  if (!value.is_string()) return {};
  for (const std::string& word : rule_words_of(layer, key)) {
    if (is_listed(value.get<std::string>(), word)) return word;
  }
  return {};
}

std::optional<Json> in_own_terms(const LayerName& name, const Json& settings) {
  const LayerInfo& layer = *name.info;
  if (name.is_own() && !is_foreign(layer, settings)) return std::nullopt;
  Network network = Network::of(layer);
  CommonFields common;
  const BorrowedFields borrowed(layer);
  std::vector<Field> fields = network.fields();
  std::ranges::move(common.fields(), std::back_inserter(fields));
  std::ranges::copy(borrowed.fields(), std::back_inserter(fields));

  Terms::Values given;
  for (const Field& field : fields) {
    const std::string key(field.name);
    if (!settings.contains(key) || settings[key].is_null()) continue;
    if (!(given[key] = rule_word_in(layer, key, settings[key])).empty()) continue;
    within_field(key, [&] { read_field(field, settings[key]); });
    given[key] = flag_text(field_value(field));
  }
  Terms terms(name.word, given);
  restate(name, terms);

  Json result = settings;
  result["layer"] = layer.name;
  for (const auto& entry : given) {
    if (!terms.has(entry.first)) result.erase(entry.first);
  }
  for (const auto& [key, text] : terms.values()) {
    if (!given.contains(key) || given[key] != text) result[key] = value_from_flag(*find_field(fields, key), text);
  }
  return result;
}

void check_field_names(const LayerInfo* layer, const Json& settings, const Words& known, std::string_view kind) try {
  check_keys(settings, known, kind);
} catch (const FieldError& error) {
  const std::string meant =
      own_field_name(layer, error.field(), [&](std::string_view key) { return std::ranges::count(known, key) > 0; });
  if (meant.empty()) throw;
  throw FieldError(error.field(), R"(unknown {} "{}"; did you mean "{}"?)", kind, error.field(), meant);
}

}  // namespace layercheck
