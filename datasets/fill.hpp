#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.hpp"

namespace layercheck {

enum class FillKind : uint8_t {
  random_sign,
  uniform,
  normal,
  constant,
  ramp,
  full_range,
  all_values,
  exact,
  wide_exact,
  wide_exact_swapped,
  heavy_last,
  far_negative,
  far_positive,
  masked,
  boxes,
  sparse,
  striped_exact,
  lowest,
  highest,
  extremes,
  specials,
  sprinkled,
  scaled_rows,
  heavy_first,
  own,
};

/// A recipe for an operand's data, written `name` or `name:arg:arg`.
struct Fill {
  FillKind kind = FillKind::random_sign;
  double a = 0;
  double b = 0;

  bool operator==(const Fill&) const = default;
};

struct FillInfo {
  std::string_view name;
  std::string_view arguments;  ///< ":low:high"
  std::string_view help;
};
/// In the order of FillKind.
const std::vector<FillInfo>& fill_catalogue();
const Words& fill_names();

/// Throws InputError.
Fill parse_fill(std::string_view text);
std::string to_string(const Fill& fill);

/// Whether the elements are independent draws, each as likely negative as positive.
bool has_random_signs(const Fill& fill);
/// Whether the fill gives stored numbers. The others give real values, which an integer type quantizes.
bool gives_raw_values(const Fill& fill, DType dtype);

/// The part that an operand plays in its layer, for the fills that depend on it.
struct FillRole {
  int factor = 0;            ///< 1 or 2 for the two sides of a sum of products.
  int64_t terms = 1;         ///< The length of that sum.
  int64_t axis = -1;         ///< The axis that the layer reduces; -1 is the last.
  int64_t term_stride = 1;   ///< From one term of a sum to the next, in a second factor.
  int64_t summed_axis = -1;  ///< The outermost of the axes of a second factor that its sums run over.
};

/// Row-major values. `boxes` and `own` are not handled here: the layer makes them.
std::vector<double> generate_fill(const Fill& fill, const TensorDesc& desc, const FillRole& role, uint64_t seed,
                                  std::string_view operand);

/// The same values, from logical index `first` on.
void generate_fill(const Fill& fill, const TensorDesc& desc, const FillRole& role, uint64_t seed,
                   std::string_view operand, int64_t first, std::span<double> values);

}  // namespace layercheck
