#include "datasets/python_literal.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"

namespace layercheck {
namespace {

class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : size_(text.size()), rest_(text) {}

  PythonLiteral value(int depth) {
    constexpr int kDeepest = 32;
    if (depth > kDeepest) fail(fmt::format("at most {} levels of brackets", kDeepest));
    if (take("{")) return sequence(Kind::dictionary, "}", depth);
    if (take("(")) return sequence(Kind::tuple, ")", depth);
    if (take("[")) return sequence(Kind::list, "]", depth);
    if (take("True")) return {.kind = Kind::boolean, .number = 1};
    if (take("False")) return {.kind = Kind::boolean};
    if (!at_string()) return {.kind = Kind::integer, .number = integer()};
    PythonLiteral joined{Kind::string};
    while (at_string()) joined.text += string();
    return joined;
  }

 private:
  using Kind = PythonLiteral::Kind;

  [[noreturn]] void fail(std::string_view wanted) const {
    throw InputError("expected {} at character {}", wanted, size_ - rest_.size() + 1);
  }

  std::string_view advance(std::size_t count) {
    const std::string_view passed = rest_.substr(0, count);
    rest_.remove_prefix(passed.size());
    return passed;
  }

  void skip_blanks_and_comments() {
    do {
      if (rest_.starts_with('#')) advance(rest_.find_first_of("\r\n"));
      advance(rest_.find_first_not_of(" \t\f\r\n\\"));
    } while (rest_.starts_with('#'));
  }

  bool take(std::string_view token) {
    skip_blanks_and_comments();
    return rest_.starts_with(token) && !advance(token.size()).empty();
  }

  PythonLiteral sequence(Kind kind, std::string_view close, int depth) {
    PythonLiteral result{kind};
    bool ends_in_comma = true;
    while (!take(close)) {
      if (!ends_in_comma) fail(fmt::format(R"("," or "{}")", close));
      result.items.push_back(value(depth + 1));
      if (kind == Kind::dictionary) {
        if (!take(":")) fail(R"(":")");
        result.items.push_back(value(depth + 1));
      }
      ends_in_comma = take(",");
    }
    if (kind == Kind::tuple && result.items.size() == 1 && !ends_in_comma) return std::move(result.items.front());
    return result;
  }

  int64_t integer() {
    const bool is_negative = !take("+") && take("-");
    skip_blanks_and_comments();
    const std::string prefix = lowercase(rest_.substr(0, 2));
    const int base = prefix == "0x" ? 16 : prefix == "0o" ? 8 : prefix == "0b" ? 2 : 10;
    if (base != 10) advance(2);
    const std::string_view written = rest_.substr(0, rest_.find_first_not_of("0123456789abcdefABCDEF_"));
    std::string digits(written);
    std::erase(digits, '_');
    int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
    if (error == std::errc::result_out_of_range) fail("a number below 2^63");
    if (error != std::errc() || *end != '\0') fail("a string, a whole number, True, False or a bracket");
    advance(written.size());
    take("L");  // Python 2's long integers.
    return is_negative ? -number : number;
  }

  bool at_string() {
    skip_blanks_and_comments();
    const std::string_view unprefixed = rest_.substr(rest_.substr(0, 1).find_first_of("uUrR") == 0 ? 1 : 0);
    return unprefixed.starts_with('\'') || unprefixed.starts_with('"');
  }

  std::string string() {
    const bool is_raw = lowercase(advance(rest_.find_first_of("'\""))) == "r";
    const std::string_view quote = advance(rest_.starts_with(std::string(3, rest_.front())) ? 3 : 1);
    std::string text;
    while (!rest_.starts_with(quote)) {
      if (rest_.empty()) fail("a closing quote");
      const std::string_view letter = advance(1);
      text += letter == "\\" && !is_raw ? escaped() : std::string(letter);
    }
    advance(quote.size());
    return text;
  }

  /// What follows a backslash. Only ASCII means anything in a header, so other characters become "?".
  std::string escaped() {
    const std::size_t octal_digits = std::min({rest_.find_first_not_of("01234567"), rest_.size(), std::size_t{3}});
    if (octal_digits > 0) return character(octal_digits, 8);
    const std::string_view letter = advance(1);
    if (letter == "x") return character(2, 16);
    if (letter == "u") return character(4, 16);
    if (letter == "U") return character(8, 16);
    return letter == "\n" ? "" : "\\" + std::string(letter);
  }

  std::string character(std::size_t digits, int base) {
    const std::string_view written = advance(digits);
    uint32_t code = '?';
    std::from_chars(written.begin(), written.end(), code, base);
    return {code < 128 ? static_cast<char>(code) : '?'};
  }

  std::size_t size_;
  std::string_view rest_;
};

}  // namespace

const PythonLiteral* PythonLiteral::find(std::string_view key) const {
  for (std::size_t end = kind == Kind::dictionary ? items.size() : 0; end > 0; end -= 2) {
    if (items[end - 2].text == key) return &items[end - 1];
  }
  return nullptr;
}

PythonLiteral parse_python_literal(std::string_view text) {
  return LiteralParser(text).value(0);
}

}  // namespace layercheck
