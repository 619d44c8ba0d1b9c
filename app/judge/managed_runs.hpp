#pragma once

#include <optional>

#include "app/judge/round.hpp"
#include "backends/memory/managed_graph.hpp"

namespace layercheck {

struct ManagedFault {
  std::string place;  ///< A step or a pool.
  std::string cause;
};

/// Runs the graph in managed memory, a round in each pool. It must give the bits that it gave with a buffer for each
/// tensor, both step by step and with all pools at once.
std::optional<ManagedFault> check_managed_runs(Device& device, const ManagedGraph& managed,
                                               std::span<const Round* const> rounds);

/// `step "name" (layer)`
std::string step_title(const Node& node);

}  // namespace layercheck
