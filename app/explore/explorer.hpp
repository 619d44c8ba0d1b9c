#pragma once

#include "app/explore/pins.hpp"
#include "app/runner/supervisor.hpp"

namespace layercheck::explore {

struct Exploration {
  std::vector<const LayerInfo*> layers;
  uint64_t seed = 1;
  int64_t cases = 0;  ///< For each backend; 0 sets no limit, as it does for the next.
  double seconds = 0;
  bool huge = false;
  std::string save;  ///< A config of the shrunk failures.
};

/// Draws and runs cases, shrinks a failure of each cause, tells the terminal, and writes the files. It throws as
/// run_sweep does.
SweepOutcome explore(const Exploration& plan, const Pins& pins, const SweepOptions& options);

}  // namespace layercheck::explore
