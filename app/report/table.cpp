#include "app/report/table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace layercheck {
namespace {

std::string left_out_text(const Table& table) {
  return fmt::format("and {} more; compare's --csv and --html hold them all", table.left_out);
}

std::string markdown_row(const Words& cells, bool stressed = false) {
  std::string line = "|";
  for (const std::string& cell : cells) {
    line += stressed && !cell.empty() ? fmt::format(" **{}** |", markdown_text(cell))
                                      : fmt::format(" {} |", markdown_text(cell));
  }
  return line + "\n";
}

}  // namespace

std::string terminal_table(const Table& table, const Style& style) {
  // One long case id must not push every other row's last cell off the screen.
  constexpr std::size_t kWidestPadded = 90;
  std::vector<TableRow> rows{{table.headings}};
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.headings.size());
  for (TableRow& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row.cells[i] = printable_line(row.cells[i]);
      widths[i] = std::max(widths[i], std::min(row.cells[i].size(), kWidestPadded));
    }
  }
  std::vector<bool> is_used(widths.size());
  for (const TableRow& row : table.rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) is_used[i] = is_used[i] || !row.cells[i].empty();
  }
  std::string text = table.title.empty() ? "" : fmt::format("\n{}\n", printable_line(table.title));
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (!is_used[i]) continue;
      line += table.alignment[i] == 'r' ? fmt::format("  {:>{}}", row.cells[i], widths[i])
                                        : fmt::format("  {:<{}}", row.cells[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += (row.colour ? style.paint(*row.colour, line) : line) + "\n";
  }
  if (table.left_out > 0) text += fmt::format("  {}\n", left_out_text(table));
  for (const std::string& note : table.notes) text += style.paint(Colour::yellow, "  " + printable_line(note)) + "\n";
  return text;
}

std::string markdown_text(std::string_view text) {
  const std::string line = printable_line(text);
  std::string result;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const auto is_letter_at = [&](std::size_t at) {
      return at < line.size() && std::isalnum(static_cast<unsigned char>(line[at])) != 0;
    };
    const bool inside_word = is_letter_at(i - 1) && is_letter_at(i + 1);
    if (line[i] == '<' || line[i] == '>' || line[i] == '&') {
      result += line[i] == '&' ? "&amp;" : (line[i] == '<' ? "&lt;" : "&gt;");
      continue;
    }
    const std::string_view special = inside_word ? "\\`*[]|~$@" : "\\`*[]|~$@_#";
    if (special.find(line[i]) != std::string_view::npos) result += '\\';
    result += line[i];
  }
  return result;
}

std::string markdown_table(const Table& table) {
  std::string text = table.title.empty() ? "\n" : fmt::format("\n#### {}\n\n", markdown_text(table.title));
  text += markdown_row(table.headings) + "|";
  for (const char side : table.alignment) text += side == 'r' ? "--:|" : "---|";
  text += "\n";
  for (const TableRow& row : table.rows)
    text += markdown_row(row.cells, row.colour == Colour::red || row.colour == Colour::bold);
  if (table.left_out > 0) text += fmt::format("\n{}\n", left_out_text(table));
  for (const std::string& note : table.notes) text += fmt::format("\n> {}\n", markdown_text(note));
  return text;
}

std::string ratio_text(double ratio) {
  return ratio < 0.1 ? fmt::format("{:.2g}x", ratio) : fmt::format("{:.{}f}x", ratio, ratio < 100 ? 2 : 0);
}

}  // namespace layercheck
