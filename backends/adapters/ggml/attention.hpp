#pragma once

#include "backends/adapters/ggml/graph.hpp"

namespace layercheck::adapter {

void build_attention(const lc_problem& problem, Graph& graph);

}  // namespace layercheck::adapter
