#pragma once

#include <memory>
#include <vector>

#include "backends/backend.hpp"
#include "backends/memory/memory_plan.hpp"

namespace layercheck {

/// The byte counts cover the intermediate tensors and workspaces of all pools, at the largest batch so far.
struct ChainMemory {
  int64_t planned_bytes = 0;
  int64_t unpooled_bytes = 0;
  int64_t lower_bound_bytes = 0;
  int64_t weight_packs = 0;
  int64_t plans = 0;  ///< How often memory was planned and allocated.
};

/// A graph's kernels, and `pools` copies of the memory that they run in.
class ManagedGraph {
 public:
  ManagedGraph(Backend& backend, MemoryReuse reuse, int64_t pools) : backend_(backend), reuse_(reuse), pools_(pools) {}

  /// The first call prepares the kernels. Later ones, for another batch size, keep the packed weights. `constants` are
  /// by node.
  void configure(Graph graph, std::span<const Constants> constants);
  /// Gives the graph as last configured its memory. It allocates only if something has grown.
  void allocate();

  const Graph& graph() const { return graph_; }
  const Kernel& kernel(std::size_t node) const { return *kernels_[node]; }
  const ChainMemory& memory() const { return memory_; }

  /// A buffer may be longer than its tensor.
  Buffer& buffer(std::size_t pool, std::size_t value) const { return *pools_[pool].buffers[value]; }
  const Arguments& arguments(std::size_t pool, std::size_t node) const { return pools_[pool].arguments[node]; }
  /// The buffers that no node after `node` uses.
  std::vector<Buffer*> freed_after(std::size_t pool, std::size_t node) const;

  void run(std::size_t pool) const;

 private:
  struct Pool {
    std::vector<std::unique_ptr<Buffer>> blocks;
    std::vector<std::unique_ptr<Buffer>> buffers;  ///< By lifetime.
    std::vector<Arguments> arguments;
  };

  /// Each value's, then each node's workspace.
  std::vector<Lifetime> needed_lifetimes() const;
  bool is_callers(std::size_t lifetime) const {
    return lifetime < graph_.values.size() && graph_.is_external(lifetime);
  }
  void plan();
  Pool allocate_pool(const MemoryPlan& plan) const;

  Backend& backend_;
  MemoryReuse reuse_;
  std::vector<Pool> pools_;
  Graph graph_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::vector<Lifetime> lifetimes_;
  ChainMemory memory_;
};

}  // namespace layercheck
