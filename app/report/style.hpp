#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "app/report/printable.hpp"

namespace layercheck {

enum class Colour : char { bold = '0', red = '1', green = '2', yellow = '3' };

/// Colours text for one stream: only on a terminal, and not if NO_COLOR is set.
class Style {
 public:
  explicit Style(std::FILE* stream);

  bool is_terminal() const { return is_terminal_; }
  std::string paint(Colour colour, std::string_view text) const;

 private:
  bool is_terminal_;
  bool coloured_;
};

/// Prints for a person. Unlike fmt::print it never throws: a closed stream must change no verdict.
void show(std::FILE* stream, std::string_view text);
/// "5.12 us", "31.4 ms", "2.05 s"
std::string format_microseconds(double microseconds);
/// "41.2 GB/s" or "638 TFLOP/s", from billions of `unit` a second.
std::string format_rate(double billions, std::string_view unit);
/// "0.31", "0.996", "1.04", "2300". Only a share of exactly 1, which still passes, reads "1".
std::string format_budget_share(double share);
/// "1 case", "2 cases"
std::string counted(int64_t count, std::string_view noun);

}  // namespace layercheck
