#pragma once

#include <string>
#include <vector>

#include "app/report/compare/comparison.hpp"
#include "app/report/table.hpp"

namespace layercheck {

struct DigestSection {
  std::string title;  ///< Empty for the overview.
  std::vector<Table> tables;
};

/// What people read of a comparison, in the terminal or as Markdown.
struct Digest {
  std::vector<DigestSection> sections;
  std::string conclusion;
};

/// Each table keeps its `most_rows` weightiest rows, and empty tables are dropped.
Digest make_digest(const ReportComparison& comparison, std::size_t most_rows);
/// "2 regressions: 1 worse verdict, 1 slowdown beyond noise and 10%"
std::string comparison_conclusion(const ReportComparison& comparison);

}  // namespace layercheck
