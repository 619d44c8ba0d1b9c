#pragma once

#include <optional>

#include "app/judge/watched_buffer.hpp"
#include "backends/backend.hpp"

namespace layercheck {

/// What the memory that a kernel must not rely on holds before a run.
struct Poison {
  Pattern output;
  Pattern workspace;
  Pattern padding;

  static Poison all(const Pattern& pattern) { return {pattern, pattern, pattern}; }
};

struct RunOutcome {
  std::vector<Tensor> outputs;  ///< Row-major.
  Words faults;                 ///< Writes to the inputs or to the outputs' padding.
};

/// The buffers for runs of one prepared kernel. With Guard::none they are plain, and only the outputs are read
/// back.
class KernelBuffers {
 public:
  KernelBuffers(Device& device, const Problem& problem, const Kernel& kernel, Guard guard);

  /// `inputs` are row-major, in the order of Problem::inputs().
  RunOutcome run(std::span<const Tensor> inputs, const Poison& poison);
  /// Writes outside the buffers, by any run so far.
  Words canary_faults() const;

 private:
  Device& device_;
  const Problem& problem_;
  const Kernel& kernel_;
  bool watches_;
  std::vector<WatchedBuffer> buffers_;  ///< The inputs of each run, the outputs, and the workspace if there is one.
  Arguments arguments_;
};

}  // namespace layercheck
