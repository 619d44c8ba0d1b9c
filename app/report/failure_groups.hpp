#pragma once

#include <string>
#include <vector>

#include "app/report/report.hpp"
#include "app/report/style.hpp"

namespace layercheck {

/// The same for entries that went wrong alike: in one layer of one backend, for one kind of reason, and put right by
/// the same confusion, if any.
std::string likely_cause(const Json& entry);

/// A few lines for each group of cases that went wrong alike: their findings, what sets them apart from the cases that
/// passed, and how to run the smallest.
std::string failure_groups_text(const std::vector<CaseEntry>& cases, const Style& style);

}  // namespace layercheck
