#pragma once

#include <array>
#include <functional>
#include <stdexcept>

#include "backends/backend.hpp"

namespace layercheck {

/// The timed calls did not do the work that was checked. The text completes "the kernel ...".
class TimingFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Inputs, with a judge for their outputs. All tensors are row-major.
struct JudgedData {
  std::vector<const Tensor*> inputs;
  std::function<bool(std::span<const Tensor> outputs)> is_right;
};

/// A kernel or a chain in the buffers that it is timed in.
struct TimedWork {
  struct Port {
    Buffer* buffer;
    const Operand* operand;
  };

  std::function<void()> run;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  bool repeats_bits;
  JudgedData own;  ///< The case's data, on which it is timed.
  JudgedData other;
  /// If set, it comes between any two samples, and does the same work with other copies of the weights.
  std::function<void()> run_twin{};

  /// Then a run destroys its input.
  bool is_in_place() const { return outputs.front().buffer == inputs.front().buffer; }
  /// The inputs as their buffers hold them.
  std::vector<Tensor> stored_inputs(const JudgedData& data) const;
  void send(std::span<const Tensor> stored) const;
  /// Row-major.
  std::vector<Tensor> fetch_outputs() const;
};

/// Throws the TimingFault for an output that was not right when the clock stopped. It waits first, to see whether the
/// output `is_right_now`, and so that no thread of the kernel's is left writing to freed buffers.
[[noreturn]] void blame_timed_output(const std::function<bool()>& is_right_now, std::string_view noun = "output");

}  // namespace layercheck
