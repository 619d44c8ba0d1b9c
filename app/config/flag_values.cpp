#include "app/config/flag_values.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/config/field_json.hpp"
#include "app/config/range.hpp"
#include "app/config/sweep.hpp"
#include "core/spelling.hpp"
#include "layers/vocabulary/field_names.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

Json nested_from_flag(const Field& field, const std::string& text, int depth) {
  if (depth > 0) {
    Json list = Json::array();
    for (const std::string& part : split(lowercase(text), depth == 2 ? '+' : 'x'))
      list.push_back(nested_from_flag(field, part, depth - 1));
    return list;
  }
  if (std::holds_alternative<bool*>(field.member))
    return find_word("truth value", text, {"false", "true", "no", "yes", "0", "1", "off", "on"}) % 2 == 1;
  if (std::isinf(field.max)) return json_number(parse_number(text));
  return std::holds_alternative<WordMember>(field.member) ? Json(text) : number_from_flag(text);
}

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Without spaces, and with a comma where only spaces parted two items, as in NumPy's "[8 1000]".
std::string with_commas_for_spaces(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ' ') continue;
    if (!result.empty() && text[i - 1] == ' ' && !is_among(result.back(), "([,+") && !is_among(text[i], ")],+"))
      result += ',';
    result += text[i];
  }
  return result;
}

/// Python's "(8, 1000)" and "[8, 1000]" as "8x1000". A list of lists becomes shapes, or else a sweep.
std::string without_brackets(std::string_view text, int own_depth) {
  if (text.find_first_of("([])") == std::string_view::npos) return std::string(text);
  if (constexpr std::string_view kSize = "torch.Size"; text.starts_with(kSize)) text.remove_prefix(kSize.size());
  std::string result;
  int depth = 0;
  char last = ',';
  for (const char letter : with_commas_for_spaces(text)) {
    depth += is_among(letter, "([") ? 1 : is_among(letter, ")]") ? -1 : 0;
    const bool joins_items =
        (is_among(letter, "([") && !is_among(last, "([,+")) || (is_among(last, ")]") && !is_among(letter, ")],+"));
    if (joins_items) throw InputError(R"(expected a list such as (8, 1000), got "{}")", text);
    if (depth < 0) break;
    if (is_among(letter, ")]")) {
      if (last == ',') result.pop_back();
    } else if (letter == ',' && is_among(last, ")]")) {
      result += own_depth == 2 ? '+' : ',';
    } else if (!is_among(letter, "([")) {
      result += letter == ',' && depth > 0 && own_depth > 0 ? 'x' : letter;
    }
    last = letter;
  }
  if (depth != 0) throw InputError(R"(the brackets of "{}" do not match)", text);
  return result;
}

/// JAX and Keras write one padding as ((top, bottom), (left, right)), which would be a sweep here.
void refuse_pairs_of_pads(const Field& field, const std::string& text, const Words& parts) {
  if (!std::holds_alternative<Sides*>(field.member) || parts.size() != 2 || text.find_first_of("([") != 0) return;
  const Words rows = split(parts[0], 'x');
  const Words columns = split(parts[1], 'x');
  if (rows.size() != 2 || columns.size() != 2) return;
  throw InputError("write {}x{}x{}x{} for top, left, bottom and right, or {} to sweep", rows[0], columns[0], rows[1],
                   columns[1], join(parts, ","));
}

/// llama-bench's "1-8" and "64-512+64" as ranges.
std::string with_dots(std::string text) {
  const std::size_t dash = text.find_first_not_of("0123456789");
  return dash > 0 && dash != std::string::npos && text[dash] == '-' ? text.replace(dash, 1, "..") : text;
}

/// Replaces each range by each of its numbers in turn: "1..2x8" gives "1x8" and "2x8".
void expand_ranges(const Field& field, const std::string& text, Words& values) {
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) return values.push_back(text);
  constexpr std::size_t kLongestWithRanges = 200;
  if (text.size() > kLongestWithRanges)
    throw InputError("a value with ranges may have {} characters", kLongestWithRanges);
  const char* joints = own_depth(field) == 0 ? "" : own_depth(field) == 1 ? "xX" : "xX+";
  const std::size_t start = text.find_last_of(joints, dots) + 1;
  std::size_t end = text.find_first_of(joints, dots);
  if (end != std::string::npos && text[end - 1] == ':') end = text.find_first_of(joints, end + 1);
  const std::string after = end == std::string::npos ? "" : text.substr(end);
  const Range range(text.substr(start, text.size() - after.size() - start), std::max(field.lowest(), -0x1p53),
                    std::min(field.max, 0x1p53));
  for (int64_t i = 0; i < range.size(); ++i) {
    if (std::ssize(values) >= kMaxCases) throw InputError("too many cases: the limit is {}", kMaxCases);
    expand_ranges(field, text.substr(0, start) + std::to_string(range.at(i)) + after, values);
  }
}

Json numbers_from_flag(const Field& field, std::string text) {
  const bool is_whole = std::holds_alternative<int64_t*>(field.member);
  if (is_whole) text = with_dots(text);
  if (own_depth(field) > 0 && !Range::is_one(text)) {
    text = replace_all(own_depth(field) == 2 ? replace_all(text, ':', '+') : text, '*', 'x');
    for (std::size_t at = 0; (at = text.find("×")) != std::string::npos;) text.replace(at, std::strlen("×"), "x");
  }
  if (is_whole && text.find(':') != std::string::npos && !Range::is_one(text))
    throw InputError(R"("{}" is not a range; write FIRST..LAST, FIRST..LAST:STEP or FIRST..LAST:x2)", text);
  Words texts{text};
  if (is_whole || own_depth(field) > 0) expand_ranges(field, text, texts = {});
  Json values = Json::array();
  for (const std::string& each : texts) values.push_back(value_from_flag(field, each));
  return values;
}

}  // namespace

Json number_from_flag(const std::string& text) {
  const double number = parse_number(text);
  if (!std::isfinite(number)) throw InputError(R"("{}" is not a finite number)", text);
  return number;
}

Json value_from_flag(const Field& field, const std::string& text) {
  return nested_from_flag(field, text, own_depth(field));
}

Json sweep_from_flag(const LayerInfo* layer, const Field& field, const std::string& text) {
  const Words parts = split(without_brackets(text, own_depth(field)), ',');
  refuse_pairs_of_pads(field, text, parts);
  // It stays a range, since explore picks from ranges that are too long to list.
  if (std::holds_alternative<int64_t*>(field.member) && parts.size() == 1 && Range::is_one(with_dots(parts[0])))
    return with_dots(parts[0]);
  const std::string rule_words = layer == nullptr ? "" : join(rule_words_of(*layer, field.name), " ");
  Json values = Json::array();
  for (const std::string& part : parts) {
    if (is_listed(part, rule_words) || std::holds_alternative<WordMember>(field.member)) {
      values.push_back(own_value(layer, field.name, part));
      continue;
    }
    for (Json& value : numbers_from_flag(field, part)) values.push_back(std::move(value));
    if (std::ssize(values) > kMaxCases) throw InputError("too many cases: the limit is {}", kMaxCases);
  }
  return values.size() == 1 ? values[0] : values;
}

}  // namespace layercheck
