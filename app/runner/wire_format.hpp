#pragma once

// Typed values to JSON and back. A struct takes part through `members(field, value)` in this namespace, and an enum
// through `names_of`. Writing moves out of its source, and so does reading.

#include <nlohmann/json.hpp>

#include <concepts>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "app/json.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace layercheck::wire {

template <class Enum>
const Words& names_of();

template <class Value, template <class...> class Template>
constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIsA<Template<Arguments...>, Template> = true;

template <class Value>
concept Plain = std::is_arithmetic_v<Value> || std::same_as<Value, std::string> || std::same_as<Value, Json>;

/// Adds members to an object.
class Writer {
 public:
  explicit Writer(Json& object) : object_(object.get_ref<Json::object_t&>()) {
    constexpr std::size_t kUsualKeys = 8;
    object_.reserve(kUsualKeys);  // Growing copies every member in depth.
  }

  template <class Value>
  Writer& operator()(const char* key, Value& value) {
    object_.emplace_back(key, write(value));
    return *this;
  }

 private:
  template <class Value>
  static Json write(Value& value) {
    Json json;
    if constexpr (Plain<Value>) {
      json = std::move(value);
    } else if constexpr (std::is_enum_v<Value>) {
      json = names_of<Value>().at(static_cast<std::size_t>(value));
    } else if constexpr (kIsA<Value, std::optional>) {
      if (value) json = write(*value);
    } else if constexpr (kIsA<Value, std::vector>) {
      json = Json::array();
      for (auto& item : value) json.push_back(write(item));
    } else if constexpr (kIsA<Value, std::map>) {
      json = Json::object();
      for (auto& [key, item] : value) {
        auto name = key;
        json[write(name).template get<std::string>()] = write(item);
      }
    } else {
      json = Json::object();
      Writer writer(json);
      members(writer, value);
    }
    return json;
  }

  Json::object_t& object_;
};

/// Takes members from an object. Throws InputError for one that is missing or of another type.
class Reader {
 public:
  explicit Reader(Json& object) : object_(object) { expect(object.is_object(), "an object"); }

  template <class Value>
  Reader& operator()(const char* key, Value& value) {
    within_field(key, [&] {
      const auto member = object_.find(key);
      expect(member != object_.end(), "this key");
      read(*member, value);
    });
    return *this;
  }

 private:
  static void expect(bool holds, const char* wanted) {
    if (!holds) throw InputError("expected {}", wanted);
  }

  template <class Value>
  static void read(Json& json, Value& value) {
    if constexpr (std::same_as<Value, Json>) {
      value = std::move(json);
    } else if constexpr (std::same_as<Value, std::string>) {
      expect(json.is_string(), "a string");
      value = std::move(json.get_ref<std::string&>());
    } else if constexpr (std::same_as<Value, bool>) {
      expect(json.is_boolean(), "true or false");
      value = json.get<bool>();
    } else if constexpr (std::integral<Value>) {
      expect(json.is_number_unsigned() && std::in_range<Value>(json.get<uint64_t>()), "a count");
      value = json.get<Value>();
    } else if constexpr (std::floating_point<Value>) {
      expect(json.is_number(), "a number");
      value = json.get<Value>();
    } else if constexpr (std::is_enum_v<Value>) {
      expect(json.is_string(), "a string");
      value = static_cast<Value>(find_word("value", json.get<std::string>(), names_of<Value>()));
    } else if constexpr (kIsA<Value, std::optional>) {
      if (!json.is_null()) read(json, value.emplace());
    } else if constexpr (kIsA<Value, std::vector>) {
      expect(json.is_array(), "a list");
      for (Json& item : json) read(item, value.emplace_back());
    } else if constexpr (kIsA<Value, std::map>) {
      expect(json.is_object(), "an object");
      for (auto& [name, item] : json.get_ref<Json::object_t&>()) {
        Json spelled = name;
        typename Value::key_type key{};
        read(spelled, key);
        read(item, value[key]);
      }
    } else {
      Reader reader(json);
      members(reader, value);
    }
  }

  Json& object_;
};

}  // namespace layercheck::wire
