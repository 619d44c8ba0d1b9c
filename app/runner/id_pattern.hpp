#pragma once

#include <string>

#include "app/runner/pattern_program.hpp"

namespace layercheck {

/// A regular expression that is searched for in case ids, in time linear in the id's length. No library serves: the
/// lists in configs/expected-failures use lookahead and back-references, which RE2 lacks, and std::regex and PCRE2
/// backtrack exponentially on a pattern like `(.*)*x`.
class IdPattern {
 public:
  /// ECMAScript syntax. Throws InputError.
  explicit IdPattern(std::string pattern);

  const std::string& text() const { return text_; }
  /// A whole id also finds itself, whatever it means as a pattern.
  /// Throws InputError if lookahead or back-references need more work than the limit.
  bool is_found_in(const std::string& id) const;

 private:
  std::string text_;
  PatternProgram program_;
};

}  // namespace layercheck
