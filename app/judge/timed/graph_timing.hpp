#pragma once

#include "app/judge/round.hpp"
#include "app/timing/timing.hpp"
#include "backends/memory/managed_graph.hpp"

namespace layercheck {

/// Times a graph that has passed the round `own`, in its first pool, and each step of a chain alone. A graph of several
/// nodes needs a second round, `other`. Throws TimingFault.
Timing time_graph(Backend& backend, const ManagedGraph& managed, const Round& own, const Round& other,
                  const TimingOptions& options);

}  // namespace layercheck
