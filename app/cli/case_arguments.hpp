#pragma once

#include "app/cli/command.hpp"
#include "app/runner/plan.hpp"

namespace layercheck {

/// The cases that a command's remaining words name: layers, ids, configs or models. It shows any hints on them.
/// `options` are the command's own. Throws InputError, or NothingToRun if no case is selected.
std::vector<PlannedCase> cases_from_words(Words words, const std::vector<Option>& options, Selection selection,
                                          const std::string& interpreter,
                                          std::vector<PlannedCase>* unselected = nullptr);

}  // namespace layercheck
