#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace layercheck {

/// A regular expression as the instructions of a backtracking matcher.
struct PatternProgram {
  static constexpr int kMaxInstructions = 250'000;
  static constexpr int kMaxNesting = 1000;

  enum class Op : uint8_t {
    byte,               ///< Takes the byte `value`.
    any_of,             ///< Takes a byte of `sets[value]`.
    jump,               ///< By `value`.
    next_or_jump,       ///< Tries both, in this order.
    jump_or_next,       ///< Tries both, in this order.
    at_start,           ///< ^
    at_end,             ///< $
    word_edge,          ///< \b if `value` is 1, and \B if it is 0.
    lookahead,          ///< Its body follows, up to an `accept`. Then it jumps by `value`.
    negated_lookahead,  ///< The same, if the body fails.
    open_group,         ///< Number `value`.
    close_group,        ///< Number `value`.
    back_reference,     ///< To group `value`.
    accept,
  };
  struct Instruction {
    Op op;
    int value = 0;
  };

  std::vector<Instruction> code;
  std::vector<std::bitset<256>> sets;
  std::vector<int> referenced_groups;  ///< Only their matches need remembering.
};

/// ECMAScript syntax, as std::regex reads it. Throws InputError with the cause.
PatternProgram compile_pattern(std::string_view pattern);

}  // namespace layercheck
