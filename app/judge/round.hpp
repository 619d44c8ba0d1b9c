#pragma once

#include <algorithm>
#include <memory>

#include "app/judge/trial.hpp"

namespace layercheck {

/// One pass through a graph on one draw of its inputs, each node judged on what it really received.
struct Round {
  struct NodeRun {
    std::shared_ptr<NodeData> data;  ///< Dropped where nothing needs it later.
    Trial trial;
  };

  std::vector<NodeRun> nodes;
  ValueTensors values;  ///< The graph's inputs, and each node's outputs.

  bool repeats_bits() const {
    return std::all_of(nodes.begin(), nodes.end(), [](const NodeRun& node) { return node.trial.repeats_bits(); });
  }
};

}  // namespace layercheck
