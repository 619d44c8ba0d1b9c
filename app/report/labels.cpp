#include "app/report/labels.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace layercheck {

void set_labels(Json& run, const Words& labels) {
  for (const std::string& label : labels) {
    const std::size_t equals = label.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw InputError(R"(--label: expected KEY=VALUE, such as commit=3f2a1c, got "{}")", label);
    // As it will be written: two keys that differ only in bytes that are no UTF-8 would be duplicates.
    const std::string key = Json::parse(to_text(label.substr(0, equals)));
    run["labels"][key] = label.substr(equals + 1);
  }
}

void inherit_labels(Json& run, const Json& other) {
  const Json labels = other.value("labels", Json());
  if (!labels.is_object()) return;
  for (const auto& label : labels.items()) run["labels"].emplace(label.key(), Json(label.value()));
}

std::string labels_text(const Json& run) {
  const Json labels = run.value("labels", Json::object());
  Words words;
  for (const auto& label : labels.items()) {
    const Json& value = label.value();
    words.push_back(label.key() + "=" + (value.is_string() ? value.get<std::string>() : to_text(value)));
  }
  return join(words, " ");
}

}  // namespace layercheck
