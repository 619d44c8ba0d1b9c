#pragma once

#include <layercheck/plugin.h>

#include <string>
#include <vector>

#include "backends/plugin/parameters.hpp"
#include "layers/problem.hpp"

namespace layercheck::plugin {

/// A problem in the plugin interface's C structs, and the storage that they point into. Its tensors start without data.
class ProblemView {
 public:
  ProblemView(const Problem& problem, const lc_device& device);
  ProblemView(const ProblemView&) = delete;
  ProblemView& operator=(const ProblemView&) = delete;

  const lc_problem* get() const { return &view_; }
  /// The view whose `get` gave that.
  static const ProblemView& behind(const lc_problem* problem) { return *static_cast<const Linked*>(problem)->owner; }
  const Problem& given() const { return given_; }
  /// See `with_plain_operands`.
  const Problem& plain() const { return problem_; }
  std::span<const lc_tensor> tensors() const { return tensors_; }
  DLTensor& operand(std::size_t index) { return tensors_[index].dl; }

  /// Where the kernel's buffers lie.
  DLDevice place() const {
    if (view_.device->cuda_stream != nullptr) return {kDLCUDA, static_cast<int>(view_.device->cuda_device)};
    return {view_.device->opencl_queue == nullptr ? kDLCPU : kDLOpenCL, 0};
  }

 private:
  struct Linked : lc_problem {
    const ProblemView* owner;
  };

  void add_tensor(Operand& operand, DType format);

  Problem given_;
  Problem problem_;
  std::string layer_name_;
  std::string dtype_name_;
  std::vector<Parameter> parameters_;
  std::vector<Shape> strides_;
  std::vector<lc_tensor> tensors_;  ///< By operand.
  std::vector<lc_param> params_;
  std::vector<const lc_tensor*> tensor_pointers_;
  std::vector<const lc_param*> param_pointers_;
  Linked view_{};
};

}  // namespace layercheck::plugin
