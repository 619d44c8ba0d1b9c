#include "app/runner/oclgrind_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace layercheck {
namespace {

constexpr std::string_view kFatalHeading = "OCLGRIND FATAL ERROR";

std::string without_indent(const std::string& line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

/// From "At line 5 (column 17) of input.cl:" and the source that follows it. Empty if the optimizer lost the line.
std::string source_place(const std::string& position, std::string source) {
  constexpr std::size_t kLongestQuote = 80;
  const Words words = split(position, ' ');
  if (words.size() < 3 || words[2] == "0") return {};
  std::string place = "line " + words[2];
  // Oclgrind calls every program input.cl, and quotes that even for a line of a header.
  if (const std::string& file = words.back(); file != "input.cl:")
    return place + " of " + file.substr(0, file.rfind(':'));
  if (source.size() > kLongestQuote) source = source.substr(0, kLongestQuote) + "...";
  return source.empty() || source == "(source not available)" ? place : fmt::format("{} `{}`", place, source);
}

}  // namespace

std::optional<OclgrindReport> first_oclgrind_report(std::string_view log) {
  const std::size_t start = log.find_first_not_of('\n');
  if (start == std::string_view::npos) return std::nullopt;
  // A blank line within a report is indented.
  Words lines = split(log.substr(start, log.find("\n\n", start) - start), '\n');
  for (std::string& line : lines) line = without_indent(line);
  lines.emplace_back();

  const bool is_fatal = lines[0].starts_with(kFatalHeading);
  std::string summary = is_fatal ? "Oclgrind cannot run this kernel, so it is unchecked: " + lines[1]
                                 : "Oclgrind reports: " + lines[0].substr(0, lines[0].find(" address 0x"));
  Words places;
  for (std::size_t i = 1; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("Kernel:")) summary += ", in kernel " + split(lines[i], ' ').back();
    if (!lines[i].starts_with("At line ")) continue;
    std::string place = source_place(lines[i], lines[i + 1]);
    if (!place.empty() && std::ranges::find(places, place) == places.end()) places.push_back(std::move(place));
  }
  if (!places.empty()) summary += ", " + join(places, " and ");
  return OclgrindReport{std::move(summary), is_fatal};
}

std::string oclgrind_refusal(std::string_view printed) {
  const auto report = first_oclgrind_report(printed.substr(std::min(printed.find(kFatalHeading), printed.size())));
  return report ? report->summary : "";
}

}  // namespace layercheck
