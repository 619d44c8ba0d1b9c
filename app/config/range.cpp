#include "app/config/range.hpp"

#include <nlohmann/json.hpp>

#include "app/config/field_json.hpp"
#include "core/error.hpp"

namespace layercheck {

Range::Range(const std::string& text, double min, double max) {
  const std::size_t dots = text.find("..");
  first_ = read_integer(parse_number(text.substr(0, dots)), min, max);
  const std::string rest = lowercase(text.substr(dots + 2));
  // A plus that signs the last number or its exponent starts no step.
  std::size_t end = std::min(rest.find_first_of(":*x"), rest.find(".."));
  const std::size_t plus = rest.rfind('+');
  if (end == std::string::npos && plus != std::string::npos && plus > 0 && rest[plus - 1] != 'e') end = plus;
  const int64_t last = read_integer(parse_number(rest.substr(0, end)), static_cast<double>(first_), max);

  if (end != std::string::npos) {
    const std::size_t digits = std::min(rest.find_first_not_of(":.*x+", end), rest.size());
    multiplies_ = rest.find_first_of("*x", end) < digits;
    const double step = digits < rest.size() ? parse_number(rest.substr(digits)) : 0;
    if (!(step >= (multiplies_ ? 2 : 1) && step <= kMaxElements) || (multiplies_ && first_ < 1))
      throw InputError(R"("{}" does not grow; write 16..64:16 for steps, or 1..1024:x2 to double)", text);
    step_ = read_integer(step, 1, kMaxElements);
  }
  if (!multiplies_) size_ = (last - first_) / step_ + 1;
  for (int64_t value = first_; multiplies_ && value <= last / step_; value *= step_) ++size_;
}

int64_t Range::at(int64_t index) const {
  if (!multiplies_) return first_ + index * step_;
  int64_t value = first_;
  while (index-- > 0) value *= step_;
  return value;
}

}  // namespace layercheck
