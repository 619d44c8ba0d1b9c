#pragma once

#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml.h>

#include <functional>
#include <unordered_map>

#include "backends/adapters/adapter.hpp"

namespace layercheck::adapter {

/// The type into which ggml brings a factor, before it multiplies that by one of this type.
inline ggml_type type_beside(ggml_type type) {
  return ggml_get_type_traits_cpu(type)->vec_dot_type;
}
/// The declaration for that step, if it quantizes.
inline const char* rounding_beside(ggml_type type) {
  if (type_beside(type) == GGML_TYPE_Q8_0) return "int8_activations:32:f16";
  return type_beside(type) == GGML_TYPE_Q8_K ? "int8_activations:256" : "";
}

/// A ggml graph whose leaves are the case's tensors, and whose other tensors lie in the workspace.
class Graph final : public Operation {
 public:
  using Filler = std::function<void(const lc_problem& problem, void* data)>;
  enum class Filled : uint8_t { once, at_each_run };

  explicit Graph(const lc_problem& problem);

  ggml_context* context() const { return context_.get(); }

  /// A tensor of the case as it lies. `axes` are its logical axes, innermost first; by default from last to first.
  ggml_tensor* operand(const lc_tensor& tensor, Extents axes = {});
  /// The named input, dense and in f32, which is how ggml's models hold their activations.
  ggml_tensor* floats(const char* name);
  /// These two copy only a tensor that has another type, or that lies otherwise.
  ggml_tensor* dense(ggml_tensor* tensor, ggml_type type = GGML_TYPE_F32) const;
  ggml_tensor* with_dense_rows(ggml_tensor* tensor, ggml_type type = GGML_TYPE_F32) const;
  /// What ggml leaves to its caller, such as a mask. `extents` are innermost first.
  ggml_tensor* filled(ggml_type type, const Extents& extents, Filled when, Filler filler);

  /// As llama.cpp does with a model's weights: if a kernel for this processor wants them in an order of its own, they
  /// are copied into that order beforehand.
  void repack_weights_of(ggml_tensor* product);

  /// Makes a dense result the named output, directly if that lies alike.
  void store(ggml_tensor* result, const char* name = "dst", const Extents& axes = {});

  void prepare(const lc_problem& problem) override;
  void run(const lc_problem& problem, void* workspace) override;

 private:
  struct CallersTensor {
    ggml_tensor* tensor;
    Filled when;
    Filler filler;
    std::vector<std::byte> bytes{};
  };

  const lc_problem& planned_;  ///< Valid only while the graph is being built.
  std::unique_ptr<ggml_context, void (*)(ggml_context*)> context_;
  ggml_cgraph* graph_;
  ggml_cplan plan_{};
  std::unordered_map<ggml_tensor*, int64_t> operand_positions_;
  std::unordered_map<ggml_tensor*, int64_t> workspace_offsets_;
  std::vector<ggml_tensor*> views_;
  std::vector<CallersTensor> filled_;
  ggml_tensor* repacked_ = nullptr;
  std::unique_ptr<ggml_backend_buffer, void (*)(ggml_backend_buffer_t)> repack_buffer_{nullptr,
                                                                                       ggml_backend_buffer_free};
};

}  // namespace layercheck::adapter
