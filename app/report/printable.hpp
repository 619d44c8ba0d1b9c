#pragma once

// Text from users, files and drivers must not drive the terminal, nor reorder what it shows.

#include <string>
#include <string_view>

namespace layercheck {

/// Spells out control characters but newline and tab, direction marks, and bytes that are no UTF-8.
std::string printable(std::string_view text);
/// The same, with spaces for newlines and tabs: for a name, which must not start lines of its own.
std::string printable_line(std::string_view text);
/// Like `printable`, but a CR LF stays too.
std::string printable_keeping_line_ends(std::string_view text);
/// The same JSON, with those characters as escapes.
std::string printable_json(std::string_view json);

}  // namespace layercheck
