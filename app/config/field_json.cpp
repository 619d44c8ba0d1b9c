#include "app/config/field_json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/error.hpp"

namespace layercheck {
namespace {

constexpr std::size_t kLongestNumberList = 1024;

/// A lone number counts as a list of one.
Shape read_integers(const Field& field, const Json& value) {
  if (!value.is_array() && !value.is_number())
    throw InputError("expected a list of whole numbers, got {}", describe(value));
  const std::size_t longest = field.gives_shapes() ? kMaxRank : kLongestNumberList;
  if (value.empty() || value.size() > longest)
    throw InputError("expected 1 to {} numbers, got {}", longest, value.size());
  Shape numbers;
  for (const Json& each : value) numbers.push_back(read_integer(each, field.lowest(), field.max));
  return numbers;
}

/// Fewer numbers repeat: one stands for every side, and two for (height, width).
template <std::size_t kSides>
std::array<int64_t, kSides> read_sides(const Field& field, const Json& value) {
  const Shape numbers = read_integers(field, value);
  if (kSides % numbers.size() != 0) {
    throw InputError("expected {} numbers, got {}; to sweep, nest the list, as in [[1], [2], [3]]",
                     kSides == 2 ? "1 or 2" : "1, 2 or 4", numbers.size());
  }
  std::array<int64_t, kSides> sides{};
  for (std::size_t i = 0; i < kSides; ++i) sides[i] = numbers[i % numbers.size()];
  return sides;
}

/// JSON has no infinities, so a field whose range holds them takes "inf" and "-inf".
float read_float(const Field& field, const Json& value) {
  if (std::isinf(field.max) && (value == "inf" || value == "-inf")) return value == "inf" ? INFINITY : -INFINITY;
  return static_cast<float>(
      read_number(value, std::max<double>(field.lowest(), -FLT_MAX), std::min<double>(field.max, FLT_MAX)));
}

struct FieldReader {
  const Field& field;
  const Json& value;

  void operator()(bool* member) const { *member = read_bool(value); }
  void operator()(int64_t* member) const { *member = read_integer(value, field.lowest(), field.max); }
  void operator()(float* member) const { *member = read_float(field, value); }
  void operator()(Pair* member) const { *member = read_sides<2>(field, value); }
  void operator()(Sides* member) const { *member = read_sides<4>(field, value); }
  void operator()(const WordMember& member) const { member.set(read_string(value)); }
  void operator()(Shape* member) const {
    *member = read_integers(field, value);
    if (field.gives_shapes()) element_count(*member);
  }
  void operator()(std::vector<Shape>* member) const {
    if (!value.is_array() ||
        !std::all_of(value.begin(), value.end(), [](const Json& each) { return each.is_array(); })) {
      throw InputError("expected a list of shapes, got {}", describe(value));
    }
    for (const Json& each : value) member->push_back(read_integers(field, each));
  }
};

struct FieldWriter {
  const Field& field;

  Json operator()(const bool* member) const { return *member; }
  Json operator()(const int64_t* member) const {
    return static_cast<double>(*member) < field.lowest() ? Json() : Json(*member);
  }
  Json operator()(const float* member) const { return json_float(*member); }
  Json operator()(const WordMember& member) const { return member.get(); }
  Json operator()(const std::vector<Shape>* member) const { return member->empty() ? Json() : Json(*member); }
  template <class Numbers>
  Json operator()(const Numbers* member) const {
    return member->empty() || static_cast<double>(member->front()) < field.lowest() ? Json() : Json(*member);
  }
};

}  // namespace

int own_depth(const Field& field) {
  const Field::Member& member = field.member;
  if (std::holds_alternative<std::vector<Shape>*>(member)) return 2;
  return std::holds_alternative<Shape*>(member) || std::holds_alternative<Pair*>(member) ||
                 std::holds_alternative<Sides*>(member)
             ? 1
             : 0;
}

void read_field(const Field& field, const Json& value) {
  std::visit(FieldReader{field, value}, field.member);
}

Json field_value(const Field& field) {
  return std::visit(FieldWriter{field}, field.member);
}

const Field* find_field(const std::vector<Field>& fields, std::string_view name) {
  const auto found = std::find_if(fields.begin(), fields.end(), [&](const Field& field) { return field.name == name; });
  return found == fields.end() ? nullptr : &*found;
}

Words field_names(const std::vector<Field>& fields) {
  Words names;
  for (const Field& field : fields) names.emplace_back(field.name);
  return names;
}

std::string flag_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (!value.is_array() || value.empty() || value.front().is_object()) return to_text(value);
  Words parts;
  for (const Json& each : value) parts.push_back(flag_text(each));
  return join(parts, value.front().is_array() ? "+" : value.front().is_string() ? "," : "x");
}

Json json_float(float value) {
  return json_number(parse_number(fmt::format("{}", value)));
}

Json json_number(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

std::string describe(const Json& value) {
  constexpr std::size_t kLongest = 60;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

double read_number(const Json& value, double min, double max) {
  if (!value.is_number()) throw InputError("expected a number, got {}", describe(value));
  const auto number = value.get<double>();
  if (number < min) throw InputError("{} is out of range: it must be at least {}", flag_text(value), min);
  if (number > max) throw InputError("{} is too large: the limit is {}", flag_text(value), max);
  return number;
}

int64_t read_integer(const Json& value, double min, double max) {
  if (!value.is_number() || value.get<double>() != std::floor(value.get<double>())) {
    throw InputError("expected a whole number, got {}", describe(value));
  }
  const double number = read_number(value, min, max);
  return number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MAX;  // As a double, that one is 2^63.
}

bool read_bool(const Json& value) {
  if (!value.is_boolean()) throw InputError("expected true or false, got {}", describe(value));
  return value.get<bool>();
}

std::string read_string(const Json& value) {
  if (!value.is_string()) throw InputError("expected a string, got {}", describe(value));
  return value.get<std::string>();
}

std::string read_exact_string(const Json& value) {
  std::string text = read_string(value);
  if (text.find('\0') != std::string::npos) throw InputError("{} holds a zero byte", describe(value));
  if (Json::parse(to_text(value)) != value)
    throw InputError("{} is not UTF-8, so no report could name it", describe(value));
  return text;
}

std::string read_path(const Json& value) {
  if (read_string(value).empty()) throw InputError("expected a file's name, got an empty string");
  return read_exact_string(value);
}

Words read_words(const Json& value) {
  if (!value.is_array()) return {read_string(value)};
  Words words;
  for (const Json& each : value) words.push_back(read_string(each));
  return words;
}

void check_keys(const Json& value, const Words& known, std::string_view kind) {
  if (!value.is_object()) throw InputError("expected an object, got {}", describe(value));
  for (const auto& entry : value.items()) {
    if (std::find(known.begin(), known.end(), entry.key()) != known.end()) continue;
    throw FieldError(entry.key(), "{}", unknown_word_message(kind, entry.key(), known));
  }
}

}  // namespace layercheck
