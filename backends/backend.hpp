#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/device.hpp"
#include "core/tensor.hpp"
#include "layers/declarations.hpp"
#include "layers/problem.hpp"

namespace layercheck {

/// A problem's constant operands, row-major; null where it has none. They live only as long as `prepare` runs.
struct Constants {
  const Tensor* weights = nullptr;
  const Tensor* bias = nullptr;
};

/// The buffers of one run. Each tensor starts TensorDesc::offset() elements into its buffer, which may be aligned to
/// no more than an element and may end right at the tensor's last byte.
struct Arguments {
  std::vector<Buffer*> inputs;  ///< The first Problem::run_input_count() inputs.
  Buffer* output = nullptr;
  Buffer* workspace = nullptr;  ///< Aligned to 64 bytes, with arbitrary contents; null if none was asked for.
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
  /// Empty if `prepare` will work. Never asked about a chain, nor about what Layer::impossible_reason rules out.
  /// Quantization parameters are final by now.
  virtual std::string unsupported_reason(const Problem& problem) = 0;
  virtual std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) = 0;
  /// Something odd about the kernel last prepared, which is worth telling only if it fails.
  virtual std::string suspicion() const { return {}; }
};

}  // namespace layercheck
