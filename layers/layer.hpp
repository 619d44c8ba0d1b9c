#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/field.hpp"
#include "core/tensor.hpp"
#include "layers/declarations.hpp"
#include "layers/free_axis.hpp"
#include "layers/operand.hpp"

namespace layercheck {

class Dice;
class Layer;

struct LayerInfo {
  std::string_view name;
  std::string_view summary;
  std::vector<DType> dtypes;
  std::string_view example;  ///< Flags that make a small case.
  std::unique_ptr<Layer> (*make)();
  bool can_be_step = true;  ///< Of a chain: its field with the role `shape` gives the shapes of all its inputs.
};

/// A way in which kernels commonly misread one input.
struct Misreading {
  std::string phrase;  ///< Completes "the output passes ...".
  std::size_t input;
  std::function<void(Tensor&)> apply;  ///< Turns the true data into what such a kernel sees.
};

/// The settings of one layer, and all that follows from them. It computes nothing.
class Layer {
 public:
  virtual ~Layer() = default;

  virtual const LayerInfo& info() const = 0;
  virtual std::unique_ptr<Layer> clone() const = 0;
  std::string_view name() const { return info().name; }

  // What it is.

  /// Each entry points into this object.
  virtual std::vector<Field> fields() = 0;
  /// Checks the fields against each other and settles those that follow from others. Throws FieldError.
  virtual void resolve(DType /*dtype*/, uint64_t /*seed*/) {}
  /// In the order of Role, all row-major. The first output is `dst`.
  virtual std::vector<Operand> operands(DType dtype) const = 0;
  /// The inputs that only some settings have.
  virtual Words optional_inputs() const { return {}; }
  /// Why no backend can run these settings; empty if one may.
  virtual std::string impossible_reason(DType /*dtype*/) const { return {}; }
  /// Whether `dst` has the shape of the first input, and callers commonly give both the same memory.
  virtual bool can_run_in_place() const { return false; }
  virtual std::vector<FreeAxis> free_axes() = 0;
  /// Sets the fields to a random valid problem, which is yet to be resolved.
  virtual void draw(Dice& dice, DType dtype) = 0;
  /// Numbers besides the fields that a lone kernel's launch may name.
  virtual std::map<std::string, int64_t> derived_sizes() const { return {}; }

  // What it costs, and the other ways to compute it.

  /// Of the plain algorithm, a multiply-add counting as two. Zero where memory traffic is the measure.
  virtual double flops() const { return 0; }
  /// As many flops of a product as take the reference as long, beyond its work on each output.
  virtual double reference_work() const { return flops(); }
  /// Of the algorithm that a kernel has declared.
  virtual double flops_given(const Declarations& /*declared*/) const { return flops(); }
  /// The Winograd tiles that a kernel might use without saying so.
  virtual std::vector<Pair> possible_tiles(DType /*dtype*/) const { return {}; }
  /// What the fields themselves say about a kernel's arithmetic.
  virtual Declarations implied_declarations() const { return {}; }

  // Its own data.

  /// The layer's version of a fill for an operand that does not steer: the real value at each logical index. Null where
  /// the plain fill serves, which `own` never does. It is called from several threads, and uses no math library.
  virtual std::function<double(int64_t)> own_fill(const Operand& /*operand*/, const Fill& /*fill*/,
                                                  uint64_t /*seed*/) const {
    return {};
  }
  /// Overwrites the elements that no kernel may use, whatever the data came from. The inputs are row-major.
  virtual void poison_unused(std::span<Tensor> /*inputs*/) const {}

  /// For an operand that steers: stored numbers, row-major.
  virtual std::vector<double> generate(const Operand& /*operand*/, uint64_t /*seed*/) const { return {}; }
  /// Throws InputError for data that no kernel could be expected to handle.
  virtual void check(const Operand& /*operand*/, const Tensor& /*data*/) const {}

  // For the diagnosis.

  /// What one index along each axis of an output is called; empty for an image's or a matrix's usual names.
  virtual Words axis_nouns() const { return {}; }
  /// Besides those that follow from the fields' and operands' roles.
  virtual std::vector<Misreading> misreadings() const { return {}; }
};

/// The base of each layer, which defines `static const LayerInfo& description()`.
template <class Derived>
class LayerOf : public Layer {
 public:
  static std::unique_ptr<Layer> make() { return std::make_unique<Derived>(); }

  const LayerInfo& info() const final { return Derived::description(); }
  std::unique_ptr<Layer> clone() const final { return std::make_unique<Derived>(static_cast<const Derived&>(*this)); }
};

}  // namespace layercheck
