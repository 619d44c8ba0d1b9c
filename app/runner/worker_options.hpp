#pragma once

#include <algorithm>
#include <optional>

#include "app/json.hpp"
#include "app/timing/timing.hpp"
#include "backends/options.hpp"
#include "core/cores.hpp"

namespace layercheck {

/// What every worker of one command is told when it starts. A new member needs its line in protocol.cpp.
struct WorkerOptions {
  BackendOptions backends;
  bool memory_checks = true;
  std::optional<TimingOptions> timing;
  bool require_support = false;  ///< A case that its backend declines has failed.
  bool samples = false;          ///< --judge sample
  Cores cores{};                 ///< Confines the worker and every thread that it starts. Empty allows all.
  bool oclgrind = false;         ///< The worker runs under the simulator, whose reports fail a case.
  std::string python{};          ///< --python. Empty stands for the default of the worker's machine.
  /// Where the workers run. They are not told.
  int machine_cores = usable_cores();

  int default_parallelism() const {
    return cores.empty() ? machine_cores : std::min(machine_cores, static_cast<int>(cores.size()));
  }
};

}  // namespace layercheck
