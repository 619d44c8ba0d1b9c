#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/report/style.hpp"
#include "core/text.hpp"

namespace layercheck {

struct TableRow {
  Words cells;
  std::optional<Colour> colour{};
};

struct Table {
  std::string title;
  Words headings;
  std::string alignment;  ///< 'l' or 'r' for each heading.
  std::vector<TableRow> rows{};
  std::size_t left_out = 0;  ///< Rows past the limit.
  Words notes{};             ///< Lines below it.

  void add_column(std::string heading, char side) {
    headings.push_back(std::move(heading));
    alignment += side;
  }
};

/// A column with nothing in it is not shown.
std::string terminal_table(const Table& table, const Style& style);
std::string markdown_table(const Table& table);
/// Stays plain text: no markup, HTML, link, mention, emoji or end of a cell.
std::string markdown_text(std::string_view text);

/// "1.25x"
std::string ratio_text(double ratio);

}  // namespace layercheck
