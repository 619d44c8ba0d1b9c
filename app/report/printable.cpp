#include "app/report/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/text.hpp"

namespace layercheck {
namespace {

struct Character {
  uint32_t code;
  std::size_t bytes;
  bool is_valid;  ///< Otherwise it is one stray byte.
};

Character first_character(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  const Character lone{lead, 1, bytes == 0};
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return lone;
  uint32_t code = lead & (0x7f >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xc0) != 0x80) return lone;
    code = code << 6 | (byte & 0x3f);
  }
  const bool is_valid = code >= kLeastOfLength[bytes] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return is_valid ? Character{code, bytes, true} : lone;
}

bool acts_on_terminal(uint32_t code) {
  const bool is_control = (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code <= 0x9f);
  const bool separates_lines = code == 0x2028 || code == 0x2029;
  const bool sets_direction = code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x202a && code <= 0x202e) ||
                              (code >= 0x2066 && code <= 0x2069);
  return is_control || separates_lines || sets_direction;
}

std::string spelled_out(std::string_view text, bool as_json) {
  std::string result;
  result.reserve(text.size());
  while (true) {
    const auto plain = std::find_if(text.begin(), text.end(), [](char byte) { return byte < ' ' || byte > '~'; });
    result.append(text.begin(), plain);
    text = {plain, text.end()};
    if (text.empty()) return result;
    const Character character = first_character(text);
    if (character.is_valid && !acts_on_terminal(character.code)) {
      result += text.substr(0, character.bytes);
    } else if (character.bytes == 1 && !as_json) {
      result += fmt::format("\\x{:02x}", character.code);
    } else {
      result += fmt::format("\\u{:04x}", character.code);
    }
    text.remove_prefix(character.bytes);
  }
}

}  // namespace

std::string printable(std::string_view text) {
  return spelled_out(text, false);
}

std::string printable_line(std::string_view text) {
  return printable(replace_all(replace_all(text, '\n', ' '), '\t', ' '));
}

std::string printable_keeping_line_ends(std::string_view text) {
  std::string result;
  for (std::size_t end = 0; (end = text.find("\r\n")) != std::string_view::npos; text.remove_prefix(end + 2))
    result += printable(text.substr(0, end)) + "\r\n";
  return result + printable(text);
}

std::string printable_json(std::string_view json) {
  return spelled_out(json, true);
}

}  // namespace layercheck
