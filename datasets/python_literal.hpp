#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace layercheck {

/// The part of Python's literals that the header of a .npy file can hold.
struct PythonLiteral {
  enum class Kind : uint8_t { string, integer, boolean, tuple, list, dictionary };

  Kind kind;
  std::string text{};
  int64_t number = 0;
  std::vector<PythonLiteral> items{};  ///< Of a dictionary: keys and values in turn.

  /// A dictionary's last value for the key; null if it has none.
  const PythonLiteral* find(std::string_view key) const;
};

/// Reads the literal that `text` starts with, and ignores what follows. Throws InputError with the position.
PythonLiteral parse_python_literal(std::string_view text);

}  // namespace layercheck
