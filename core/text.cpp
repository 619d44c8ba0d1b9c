#include "core/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/error.hpp"
#include "core/spelling.hpp"

namespace layercheck {
namespace {

std::string_view trim_spaces(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::string replace_all(std::string_view text, char from, char to) {
  std::string result(text);
  std::replace(result.begin(), result.end(), from, to);
  return result;
}

Words split(std::string_view text, char separator) {
  Words parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(trim_spaces(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string join(const Words& words, std::string_view separator) {
  std::string result;
  for (const std::string& word : words) {
    if (&word != words.data()) result += separator;
    result += word;
  }
  return result;
}

std::string unknown_word_message(std::string_view kind, std::string_view word, const Words& known) {
  constexpr std::size_t kLongestShown = 80;
  word = word.substr(0, kLongestShown);
  if (const Words likely = likely_meant(word, known); !likely.empty())
    return fmt::format(R"(unknown {} "{}"; did you mean "{}"?)", kind, word, join(likely, R"(" or ")"));
  return fmt::format(R"(unknown {} "{}"; known: {})", kind, word, join(known, ", "));
}

std::size_t find_word(std::string_view kind, std::string_view word, const Words& known) {
  const auto found = std::find(known.begin(), known.end(), replace_all(lowercase(trim_spaces(word)), '-', '_'));
  if (found == known.end()) throw InputError("{}", unknown_word_message(kind, word, known));
  return found - known.begin();
}

double parse_number(std::string_view text) {
  std::string_view digits = trim_spaces(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) throw InputError(R"("{}" is not a number)", text);
  return value;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

uint64_t stable_hash(std::string_view bytes, uint64_t state) {
  for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

std::string hex_digest(uint64_t hash) {
  return fmt::format("{:016x}", hash);
}

}  // namespace layercheck
