#include "app/report/style.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace layercheck {
namespace {

std::string_view environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Style::Style(std::FILE* stream)
    : is_terminal_(isatty(fileno(stream)) != 0 && environment_value("TERM") != "dumb"),
      coloured_(is_terminal_ && environment_value("NO_COLOR").empty()) {}

std::string Style::paint(Colour colour, std::string_view text) const {
  if (!coloured_) return std::string(text);
  if (colour == Colour::bold) return fmt::format("\033[1m{}\033[0m", text);
  return fmt::format("\033[3{}m{}\033[0m", static_cast<char>(colour), text);
}

void show(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::string format_microseconds(double microseconds) {
  if (microseconds < 999.5) return fmt::format("{:.3g} us", microseconds);
  if (microseconds < 999.5e3) return fmt::format("{:.3g} ms", microseconds / 1e3);
  return fmt::format("{:.2f} s", microseconds / 1e6);
}

std::string format_rate(double billions, std::string_view unit) {
  double rate = 1e3 * billions;
  std::string_view prefixes = "MGTP";
  for (; rate >= 999.5 && prefixes.size() > 1; rate /= 1e3) prefixes.remove_prefix(1);
  return fmt::format("{:.3g} {}{}/s", rate, prefixes.front(), unit);
}

std::string format_budget_share(double share) {
  if (share >= 99.5 && share < 1e6) return fmt::format("{:.0f}", share);
  if (share <= 0.99 || share == 1 || share >= 1.1) return fmt::format("{:.2g}", share);
  return fmt::format("{:.3g}", share < 1 ? std::min(share, 0.999) : std::max(share, 1.01));
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace layercheck
