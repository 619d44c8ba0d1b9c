#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/device.hpp"
#include "core/tensor.hpp"
#include "layers/declarations.hpp"
#include "layers/problem.hpp"

namespace layercheck {

/// The data of a problem's constant operands, row-major. It lives only as long as `prepare` runs.
class Constants {
 public:
  /// `inputs` are those of Problem::inputs(), of which only the constants need data.
  Constants(const Problem& problem, std::span<const Tensor> inputs) : problem_(problem), inputs_(inputs) {}

  /// Null if the problem has no such constant.
  const Tensor* find(std::string_view name) const {
    const int index = problem_.find(name);
    return index >= 0 && problem_.operands[index].role == Role::constant ? &inputs_[index] : nullptr;
  }
  const Tensor& at(std::string_view name) const {
    require(find(name) != nullptr, "the problem has no such constant");
    return *find(name);
  }

 private:
  const Problem& problem_;
  std::span<const Tensor> inputs_;
};

/// The buffers of one run. Each tensor starts TensorDesc::offset() elements into its buffer, which may be aligned to
/// no more than an element and may end right at the tensor's last byte.
struct Arguments {
  std::vector<Buffer*> operands;  ///< In the problem's order; null for a constant. In place, two are the same.
  std::size_t first_output = 0;
  Buffer* workspace = nullptr;  ///< Aligned to 64 bytes, with arbitrary contents; null if none was asked for.

  Arguments() = default;
  /// Without buffers so far.
  explicit Arguments(const Problem& problem) : operands(problem.operands.size()), first_output(problem.input_count()) {}

  Buffer* input(std::size_t index = 0) const { return operands[index]; }
  Buffer* output(std::size_t index = 0) const { return operands[first_output + index]; }
};

/// One problem, prepared: compiled, with its weights packed.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Names the code that really runs, such as "softmax/avx2".
  virtual std::string implementation() const = 0;
  virtual int64_t workspace_bytes() const { return 0; }
  virtual Declarations declarations() const { return {}; }
  /// Adopts a problem that differs only in its batch size, keeping the packed weights; false if it cannot.
  /// A smaller batch must not need more workspace.
  virtual bool reconfigure(const Problem& /*problem*/) { return false; }
  /// Allocates nothing, and may return before the device is done. On the host, several threads may call it at once
  /// with different buffers.
  virtual void run(const Arguments& arguments) const = 0;
};

/// A source of kernels for one device: supports -> prepare -> run.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Device& device() = 0;
  /// The device's, plus what the backend adds, such as a library's version.
  virtual DeviceInfo info() { return device().info(); }
  /// Empty if `prepare` will work. Never asked about what Layer::impossible_reason rules out.
  /// Quantization parameters are final by now.
  virtual std::string unsupported_reason(const Problem& problem) = 0;
  /// The part of that which does not depend on quantization, such as a limit on sizes.
  virtual std::string limit_reason(const Problem& /*problem*/) { return {}; }
  virtual std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) = 0;
  /// Something odd about the kernel last prepared, which is worth telling only if it fails.
  virtual std::string suspicion() const { return {}; }
};

}  // namespace layercheck
