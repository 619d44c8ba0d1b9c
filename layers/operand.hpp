#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/tensor_desc.hpp"
#include "datasets/fill.hpp"

namespace layercheck {

/// How an operand reaches a kernel. A problem lists its operands in this order.
enum class Role : uint8_t {
  input,     ///< At every run, with the case's padding.
  constant,  ///< Once, to be packed: row-major and unpadded.
  output,
};

/// Where an integer operand's quantization comes from when the case does not give it.
enum class QuantRule : uint8_t {
  preset,      ///< The layer's choice, already in the descriptor.
  fixed,       ///< The same, and the case may not change it.
  calibrated,  ///< Spread over the reference's output.
  as_input,    ///< That of the first input.
  bias,        ///< The product of the first two inputs' scales.
};

constexpr std::string_view kWeightsName = "weights";

struct Operand {
  std::string name;
  TensorDesc desc;
  Role role = Role::input;
  bool keeps_logical_order = false;  ///< Whatever the case's layout.
  /// Its values say where a kernel reads, so the layer makes and checks them, and only whole rows may move.
  bool steers = false;
  Fill fill{};
  FillRole fill_role{};
  QuantRule quant_rule = QuantRule::preset;
  /// Of an output: the input that it updates in place. They share a buffer, and the reference sees both.
  std::optional<std::size_t> overwrites{};
  /// Those that `types` may give it besides formats like its own: see `building_blocks.hpp`.
  std::span<const DType> other_formats{};
  int since = 1;  ///< As for a Field.

  bool is_image() const {
    return role != Role::constant && !keeps_logical_order && desc.rank() == 4 && !is_block_scaled(desc.dtype);
  }
  /// The constant side of a sum of products.
  bool is_weights() const { return role == Role::constant && fill_role.factor == 2; }
};

}  // namespace layercheck
