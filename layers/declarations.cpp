#include "layers/declarations.hpp"

#include <cmath>

#include "core/error.hpp"

namespace layercheck {

namespace {

ActivationBlocks parse_activation_blocks(std::string_view word, const Words& parts) {
  const bool has_f16_scale = parts.size() == 3 && parts[2] == "f16";
  const double size = parts.size() == 2 || has_f16_scale ? parse_number(parts[1]) : 0;
  if (!(size >= 1 && size <= kMaxElements) || size != std::floor(size))
    throw InputError(
        R"("{}" needs a block size, as in int8_activations:256, or int8_activations:32:f16 with f16 scales)", word);
  return {static_cast<int64_t>(size), has_f16_scale};
}

}  // namespace

const Words& rounding_names() {
  static const Words names{
      "f16_accumulator",       "truncating_accumulator", "rounded_before_bias",   "winograd_f16",
      "winograd_other_points", "softmax_f16_exp",        "softmax_scales_first",  "requantizes_twice",
      "fixed_point_math",      "nondeterministic",       "approximate_functions", "flushes_subnormals",
      "rounded_partial_sums",  "rounded_weights",        "rounded_intermediates", "fp8_accumulator"};
  return names;
}

Declarations& Declarations::add(std::string_view word) {
  const Words parts = split(lowercase(word), ':');
  if (parts.front() == "int8_activations") {
    int8_activations = parse_activation_blocks(word, parts);
    return *this;
  }
  if (parts.front() != "winograd") return add(static_cast<Rounding>(find_word("rounding", word, rounding_names())));
  const std::string& tile = parts.back();
  const auto is_side = [](char digit) { return digit >= '1' && digit <= '6'; };
  if (parts.size() != 2 || tile.size() != 3 || !is_side(tile[0]) || tile[1] != 'x' || !is_side(tile[2])) {
    throw InputError(R"("{}" needs an output tile with sides of 1 to 6, as in winograd:4x4)", word);
  }
  winograd_tile = {tile[0] - '0', tile[2] - '0'};
  return *this;
}

Declarations& Declarations::add(const Declarations& other) {
  roundings |= other.roundings;
  if (!uses_winograd()) winograd_tile = other.winograd_tile;
  if (int8_activations.size == 0) int8_activations = other.int8_activations;
  return *this;
}

Words Declarations::words() const {
  Words result;
  if (uses_winograd()) result.push_back("winograd:" + to_string(winograd_tile));
  if (int8_activations.size > 0)
    result.push_back(
        fmt::format("int8_activations:{}{}", int8_activations.size, int8_activations.has_f16_scale ? ":f16" : ""));
  for (std::size_t i = 0; i < rounding_names().size(); ++i) {
    if (has(static_cast<Rounding>(i))) result.push_back(rounding_names()[i]);
  }
  return result;
}

}  // namespace layercheck
