#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/text.hpp"

namespace layercheck {

enum ExitCode : int { kExitPassed = 0, kExitFailed = 1, kExitBadInput = 2, kExitNothingRan = 3 };

/// One flag or positional argument of a command.
struct Option {
  /// A bool is a switch, and Words may be repeated.
  using Target = std::variant<bool*, int64_t*, double*, std::string*, Words*>;

  std::string name;  ///< "--report", or a bare word for a positional argument.
  Target target;
  std::string value_name;  ///< "FILE"
  std::string help;
  double min = 0;  ///< For numbers.
  double max = 1e9;

  bool is_switch() const { return std::holds_alternative<bool*>(target); }
};

/// A subcommand, described without CLI11, which only main.cpp includes. The targets of its options live in state that
/// `run` shares. InputError ends `run` with exit code 2, and NothingToRun with 3.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::function<ExitCode()> run;
  std::string footer{};  ///< Ends its --help: examples.
  /// For a command that takes a layer's fields as flags: gets the words that `options` left over, before `run`.
  std::function<void(const Words&)> take_other_words{};
};

}  // namespace layercheck
