#pragma once

#include <map>
#include <memory>
#include <span>

#include "core/error.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// All tensors of one case together, padding included.
constexpr int64_t kMaxCaseBytes = int64_t{64} << 30;

/// By operand name.
using Formats = std::map<std::string, DType>;

/// How a case stores its tensors.
struct Storage {
  DType dtype = DType::f32;  ///< Shorthand for the layer's usual format of each operand.
  Layout layout = Layout::nchw;
  Sides padding{};
  Formats formats{};  ///< Of the operands that have another.
  std::map<std::string, int64_t> offsets{};
  std::map<std::string, Shape> strides{};
  bool in_place = false;  ///< Where the layer allows it, and the elements are of one size.
};

/// A layer with every tensor described: all that a kernel or the reference needs to know, except the data.
struct Problem {
  std::shared_ptr<const Layer> layer;
  DType dtype = DType::f32;
  std::vector<Operand> operands;  ///< In the order of Role.
  bool mixes_formats = false;     ///< Some operand's format does not follow from `dtype`.
  /// If this is a block of a larger problem, the layer of that one.
  std::shared_ptr<const Layer> whole_layer{};

  template <class LayerType>
  bool is() const {
    return dynamic_cast<const LayerType*>(layer.get()) != nullptr;
  }
  template <class LayerType>
  const LayerType& as() const {
    return dynamic_cast<const LayerType&>(*layer);
  }

  std::size_t count(Role role) const;
  /// Constants too.
  std::size_t input_count() const { return operands.size() - count(Role::output); }
  std::span<const Operand> inputs() const { return std::span(operands).first(input_count()); }
  std::span<Operand> inputs() { return std::span(operands).first(input_count()); }
  std::span<const Operand> outputs() const { return std::span(operands).subspan(input_count()); }
  std::span<Operand> outputs() { return std::span(operands).subspan(input_count()); }

  const TensorDesc& input(std::size_t index = 0) const { return operands.at(index).desc; }
  const TensorDesc& output(std::size_t index = 0) const { return operands.at(input_count() + index).desc; }

  bool is_in_place() const { return outputs().front().overwrites.has_value(); }

  /// Whether some operand has no element.
  bool has_empty_operand() const;

  /// The position of the named operand, or -1.
  int find(std::string_view name) const;

  /// Every valid element read or written once.
  int64_t traffic_bytes() const;
};

/// `layer` is resolved. Throws InputError past the size limits, and FieldError for a format that an operand cannot
/// have.
Problem make_problem(std::shared_ptr<const Layer> layer, const Storage& storage);

}  // namespace layercheck
