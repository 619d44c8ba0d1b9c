#pragma once

#include <string>
#include <string_view>

#include "core/field.hpp"

namespace layercheck {

enum class ActivationKind : uint8_t {
  identity,
  relu,
  clip,        ///< to [a, b]
  leaky_relu,  ///< slope a
  elu,         ///< alpha a
  sigmoid,
  tanh,  ///< a * tanh(b * x)
  softplus,
  swish,  ///< x * sigmoid(a * x)
  hard_swish,
  gelu,
  abs,
  square,
  sqrt,
  linear,  ///< a * x + b
  gelu_tanh,
  hard_sigmoid,  ///< a * x + b, clipped to [0, 1]
  exp,
  log,
  rsqrt,
  erf,
  sin,
  cos,
};

/// An elementwise function, written `name` or `name:arg:arg`. NaN stays NaN in all of them.
struct ActivationFunction {
  ActivationKind kind = ActivationKind::identity;
  float a = 0;
  float b = 0;

  /// Whether it is NaN below 0.
  bool needs_positive_input() const {
    return kind == ActivationKind::sqrt || kind == ActivationKind::log || kind == ActivationKind::rsqrt;
  }
  bool is_periodic() const { return kind == ActivationKind::sin || kind == ActivationKind::cos; }
  bool operator==(const ActivationFunction&) const = default;
};

/// In the order of ActivationKind.
const Words& activation_names();
Words activation_aliases();
/// Throws InputError.
ActivationFunction parse_activation(std::string_view text);
std::string to_string(const ActivationFunction& function);
Field activation_field(ActivationFunction& member);

}  // namespace layercheck
