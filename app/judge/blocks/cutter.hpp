#pragma once

#include <vector>

#include "core/subtensor.hpp"
#include "layers/problem.hpp"

namespace layercheck {

/// For each of a problem's free axes, the indices that a block keeps.
using Cut = std::vector<Runs>;

/// The smaller problem whose outputs are some of a larger one's.
struct Part {
  Problem problem;
  std::vector<Subtensor> places;  ///< By operand: where it lies in the larger problem's.
};

/// Cuts parts out of a problem along its layer's free axes.
class Cutter {
 public:
  struct Axis {
    int64_t length;
    int64_t alignment;
    bool is_window;      ///< A cut keeps one run of it.
    int64_t halo;        ///< The outputs' worth of inputs that a window reads beyond its run.
    Shape operand_axes;  ///< By operand: its own axis along this one, or FreeAxis::kWhole.
  };

  /// `tile` is a declared Winograd tile. A part is not cut again, so it has no axes.
  explicit Cutter(const Problem& problem, const Pair& tile = {});

  const Problem& problem() const { return problem_; }
  const std::vector<Axis>& axes() const { return axes_; }
  Part part(const Cut& cut) const;

 private:
  const Problem& problem_;
  std::vector<Axis> axes_;
};

}  // namespace layercheck
