#include "app/report/style.hpp"

#include <fmt/core.h>
#include <unistd.h>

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

}  // namespace layercheck
