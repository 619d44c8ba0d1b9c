#pragma once

#include <cstdint>
#include <string_view>

#include "core/shape.hpp"
#include "core/text.hpp"

namespace layercheck {

/// Ways in which a correct kernel may round more than the default budget allows; see docs/error-budgets.md.
enum class Rounding : uint8_t {
  f16_accumulator,
  truncating_accumulator,  ///< Matrix units.
  rounded_before_bias,     ///< The sum is stored in the output type before the bias is added.
  winograd_f16,            ///< Transformed tiles are kept in f16.
  winograd_other_points,   ///< Matrices other than ours.
  softmax_f16_exp,
  softmax_scales_first,   ///< Multiplies by beta or log2(e) before it subtracts the maximum.
  requantizes_twice,      ///< A rounding multiply, then a rounding shift.
  fixed_point_math,       ///< Softmax computed in integers.
  nondeterministic,       ///< The same input may give other bits.
  approximate_functions,  ///< exp, log, tanh and erf are good to 16 bits.
  flushes_subnormals,     ///< Of f16 too; those of f32 always may be.
  rounded_partial_sums,   ///< The parts of a split sum are stored in the output type.
  rounded_weights,        ///< Low-bit weights are decoded into a 16-bit type before they are multiplied.
  rounded_intermediates,  ///< The steps of a fused layer each store their result in the output type.
  fp8_accumulator,        ///< A matrix unit that keeps 14 bits of its sums, and hands them on every 128 terms.
};

/// A kernel's own quantizing of `src`: each block of a row becomes int8, with its largest size as 127.
struct ActivationBlocks {
  int64_t size = 0;            ///< 0 if it does not.
  bool has_f16_scale = false;  ///< The scale is rounded once the codes are chosen.

  bool operator==(const ActivationBlocks&) const = default;
};

/// What a kernel says about its own arithmetic. The budget follows it and the report shows it.
struct Declarations {
  uint32_t roundings = 0;
  Pair winograd_tile{};  ///< Zeros unless a convolution runs as Winograd.

  ActivationBlocks int8_activations{};

  bool has(Rounding rounding) const { return (roundings >> static_cast<int>(rounding) & 1U) != 0; }
  Declarations& add(Rounding rounding) {
    roundings |= 1U << static_cast<int>(rounding);
    return *this;
  }
  /// A rounding's name, `winograd:HxW` or `int8_activations:BLOCK[:f16]`. Throws InputError.
  Declarations& add(std::string_view word);
  Declarations& add(const Declarations& other);
  bool uses_winograd() const { return winograd_tile[0] > 0; }
  /// In the form that `add` reads.
  Words words() const;

  bool operator==(const Declarations&) const = default;
};

/// In the order of Rounding.
const Words& rounding_names();

}  // namespace layercheck
