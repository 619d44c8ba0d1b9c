#include <fmt/core.h>

#include <algorithm>

#include "app/report/compare/digest.hpp"
#include "app/report/compare/outputs.hpp"

namespace layercheck {
namespace {

constexpr std::size_t kTerminalRows = 20;
constexpr std::size_t kMarkdownRows = 50;
constexpr std::string_view kNoChanges = "No case changed.";

std::string left_out_text(const DigestTable& table) {
  return fmt::format("and {} more; --csv and --html hold them all", table.left_out);
}

std::string terminal_table(const DigestTable& table, const Style& style) {
  // One long case id must not push every other row's last cell off the screen.
  constexpr std::size_t kWidestPadded = 90;
  std::vector<DigestRow> rows{{table.headings}};
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.headings.size());
  for (DigestRow& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      row.cells[i] = printable_line(row.cells[i]);
      widths[i] = std::max(widths[i], std::min(row.cells[i].size(), kWidestPadded));
    }
  }
  std::string text = table.title.empty() ? "" : fmt::format("\n{}\n", printable_line(table.title));
  for (const DigestRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line += table.alignment[i] == 'r' ? fmt::format("  {:>{}}", row.cells[i], widths[i])
                                        : fmt::format("  {:<{}}", row.cells[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += (row.colour ? style.paint(*row.colour, line) : line) + "\n";
  }
  return table.left_out == 0 ? text : fmt::format("{}  {}\n", text, left_out_text(table));
}

/// Stays plain text: no markup, HTML, link, mention, emoji or end of a cell.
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

std::string markdown_row(const Words& cells, bool stressed = false) {
  std::string line = "|";
  for (const std::string& cell : cells) {
    line += stressed && !cell.empty() ? fmt::format(" **{}** |", markdown_text(cell))
                                      : fmt::format(" {} |", markdown_text(cell));
  }
  return line + "\n";
}

std::string markdown_table(const DigestTable& table) {
  std::string text = table.title.empty() ? "\n" : fmt::format("\n#### {}\n\n", markdown_text(table.title));
  text += markdown_row(table.headings) + "|";
  for (const char side : table.alignment) text += side == 'r' ? "--:|" : "---|";
  text += "\n";
  for (const DigestRow& row : table.rows)
    text += markdown_row(row.cells, row.colour == Colour::red || row.colour == Colour::bold);
  return table.left_out == 0 ? text : fmt::format("{}\n{}\n", text, left_out_text(table));
}

}  // namespace

std::string comparison_as_text(const ReportComparison& comparison, const Style& style) {
  const Digest digest = make_digest(comparison, kTerminalRows);
  std::string text;
  for (const DigestSection& section : digest.sections) {
    if (!section.title.empty())
      text += fmt::format("\n{}\n", style.paint(Colour::bold, "== " + printable_line(section.title)));
    if (section.tables.empty()) text += fmt::format("{}\n", kNoChanges);
    for (const DigestTable& table : section.tables) text += terminal_table(table, style);
  }
  text += "\n";
  for (const std::string& note : comparison.notes) text += style.paint(Colour::yellow, printable_line(note)) + "\n";
  return text + style.paint(comparison.regressions > 0 ? Colour::red : Colour::bold, digest.conclusion) + "\n";
}

std::string comparison_as_markdown(const ReportComparison& comparison) {
  const Digest digest = make_digest(comparison, kMarkdownRows);
  std::string text = fmt::format("## layercheck: {}\n", digest.conclusion);
  for (const std::string& note : comparison.notes) text += fmt::format("\n> {}\n", markdown_text(note));
  for (const DigestSection& section : digest.sections) {
    if (!section.title.empty()) text += fmt::format("\n### {}\n", markdown_text(section.title));
    if (section.tables.empty()) text += fmt::format("\n{}\n", kNoChanges);
    for (const DigestTable& table : section.tables) text += markdown_table(table);
  }
  return text;
}

}  // namespace layercheck
