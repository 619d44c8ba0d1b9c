#include <fmt/core.h>

#include "app/report/compare/digest.hpp"
#include "app/report/compare/outputs.hpp"

namespace layercheck {
namespace {

constexpr std::size_t kTerminalRows = 20;
constexpr std::size_t kMarkdownRows = 50;
constexpr std::string_view kNoChanges = "No case changed.";

}  // namespace

std::string comparison_as_text(const ReportComparison& comparison, const Style& style) {
  const Digest digest = make_digest(comparison, kTerminalRows);
  std::string text;
  for (const DigestSection& section : digest.sections) {
    if (!section.title.empty())
      text += fmt::format("\n{}\n", style.paint(Colour::bold, "== " + printable_line(section.title)));
    if (section.tables.empty()) text += fmt::format("{}\n", kNoChanges);
    for (const Table& table : section.tables) text += terminal_table(table, style);
  }
  text += "\n";
  for (const std::string& note : comparison.notes) text += style.paint(Colour::yellow, printable_line(note)) + "\n";
  return text +
         style.paint(comparison.regressions > 0 ? Colour::red : Colour::bold, printable_line(digest.conclusion)) + "\n";
}

std::string comparison_as_markdown(const ReportComparison& comparison) {
  const Digest digest = make_digest(comparison, kMarkdownRows);
  std::string text = fmt::format("## layercheck: {}\n", markdown_text(digest.conclusion));
  for (const std::string& note : comparison.notes) text += fmt::format("\n> {}\n", markdown_text(note));
  for (const DigestSection& section : digest.sections) {
    if (!section.title.empty()) text += fmt::format("\n### {}\n", markdown_text(section.title));
    if (section.tables.empty()) text += fmt::format("\n{}\n", kNoChanges);
    for (const Table& table : section.tables) text += markdown_table(table);
  }
  return text;
}

}  // namespace layercheck
