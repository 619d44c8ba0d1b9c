#pragma once

#include <arm_compute/runtime/IFunction.h>
#include <arm_compute/runtime/Tensor.h>

#include <deque>
#include <functional>
#include <optional>

#include "backends/adapters/adapter.hpp"
#include "backends/adapters/strided_copy.hpp"

namespace layercheck::adapter {

namespace acl = arm_compute;

/// The logical axes of a tensor in the problem's layout, innermost first, as the library lists dimensions.
Extents axes_innermost_first(const lc_problem& problem, const lc_tensor& tensor);
/// The same as if the layout were row-major.
Extents logical_axes(const lc_tensor& tensor);
std::size_t dimension_of(const lc_problem& problem, const lc_tensor& tensor, int64_t axis);

/// One of the library's functions, with its tensors. Where the function wants no padding, it works right on the case's
/// memory, under the case's guards. Otherwise it gets tensors of its own, and each run copies their rows.
class AclFunction final : public Operation {
 public:
  /// The library's view of an operand, with `axes` as its dimensions, or else merged into `merged`.
  acl::Tensor* tensor(const lc_problem& problem, const lc_tensor& operand, const Extents& axes,
                      const Extents& merged = {});
  /// The same in the problem's layout. Null for a null operand.
  acl::Tensor* tensor(const lc_problem& problem, const lc_tensor* operand);

  /// Chooses the function. `arguments` are those of its `configure`. Throws Unsupported unless `validation` is good.
  template <class Function, class... Arguments>
  void use_if(const char* name, const acl::Status& validation, Arguments... arguments) {
    if (!validation) throw Unsupported(refusal(name, validation));
    implementation = name;
    configure_ = [arguments...] {
      auto function = std::make_unique<Function>();
      function->configure(arguments...);
      return function;
    };
  }
  /// The same for a function whose `validate` takes what `configure` does, with descriptions in place of tensors.
  template <class Function, class... Arguments>
  void use(const char* name, Arguments... arguments) {
    use_if<Function>(name, Function::validate(described(arguments)...), arguments...);
  }

  void prepare(const lc_problem& problem) override;
  void run(const lc_problem& problem, void* workspace) override;

 private:
  struct Slot {
    acl::Tensor tensor;
    std::string operand;
    Extents axes;
    std::optional<StridedCopy> copy;  ///< Into `tensor`, or out of it for the output. None if it is imported.
  };

  static acl::ITensorInfo* described(acl::Tensor* tensor) { return tensor == nullptr ? nullptr : tensor->info(); }
  template <class Setting>
  static const Setting& described(const Setting& setting) {
    return setting;
  }
  static std::string refusal(const char* name, const acl::Status& validation);
  static const lc_tensor& operand_of(const lc_problem& problem, const Slot& slot);

  std::deque<Slot> slots_;
  std::function<std::unique_ptr<acl::IFunction>()> configure_;
  std::unique_ptr<acl::IFunction> function_;
};

}  // namespace layercheck::adapter
