// Nearly every changed byte breaks JSON's syntax, so most mutations change a value and reach the code behind it.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

#include "app/json.hpp"

extern "C" std::size_t LLVMFuzzerMutate(uint8_t* data, std::size_t size, std::size_t max_size);

namespace layercheck::fuzz {
namespace {

void collect_values(Json& value, std::vector<Json*>& values) {
  values.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& each : value) collect_values(each, values);
}

std::string mutated_text(std::string text) {
  const std::size_t size = text.size();
  text.resize(size + 32);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
  return text;
}

void mutate_value(Json& root, std::minstd_rand& random) {
  static const Json edges =
      Json::parse(R"([null, true, false, "", "nan", "\u0000", [], {}, 0, -0.0, 1, -1, 2, 3, 7, 0.5,
      1024, 46341, 65536, 1048576, 2147483647, 4294967296, 9223372036854775807, 18446744073709551615, 1e-45, 3.4e38,
      1e-320, 1.7e308, -1.7e308])");
  std::vector<Json*> values;
  collect_values(root, values);
  Json& value = *values[random() % values.size()];
  const Json other = *values[random() % values.size()];
  const auto choice = random() % 4;
  if (choice == 0) {
    value = random() % 2 == 0 ? other : Json::array({value, other});
  } else if (choice == 1 || value.empty() || !(value.is_string() || value.is_structured())) {
    value = edges[random() % edges.size()];
  } else if (value.is_string()) {
    value = mutated_text(value.get<std::string>());
  } else if (choice == 2) {
    value.erase(std::next(value.begin(), static_cast<std::ptrdiff_t>(random() % value.size())));
  } else if (value.is_array()) {
    value.push_back(Json(value.back()));
  } else if (other.is_object() && !other.empty()) {
    const auto member = std::next(other.begin(), static_cast<std::ptrdiff_t>(random() % other.size()));
    value[member.key()] = member.value();
  }
}

/// Changes the JSON that is the whole text, or else one line of it. False if there is none.
bool mutate_json(std::string& text, std::minstd_rand& random) {
  const std::size_t line = text.rfind('\n', random() % (text.size() + 1)) + 1;
  for (const auto& [start, size] : {std::pair(std::size_t{0}, text.size()), {line, text.find('\n', line) - line}}) {
    Json root = Json::parse(text.substr(start, size), nullptr, false, true);
    if (root.is_discarded()) continue;
    mutate_value(root, random);
    text.replace(start, size, to_text(root));
    return true;
  }
  return false;
}

}  // namespace
}  // namespace layercheck::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(uint8_t* data, std::size_t size, std::size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  if (random() % 4 == 0 || !layercheck::fuzz::mutate_json(text, random) || text.size() > max_size)
    return LLVMFuzzerMutate(data, size, max_size);
  std::copy(text.begin(), text.end(), data);
  return text.size();
}
