#include "backends/memory/managed_graph.hpp"

#include <algorithm>

#include "backends/host/host_buffer.hpp"

namespace layercheck {

void ManagedGraph::configure(Graph graph, std::span<const Constants> constants) {
  graph_ = std::move(graph);
  kernels_.resize(graph_.nodes.size());
  for (std::size_t node = 0; node < kernels_.size(); ++node) {
    const Problem& problem = graph_.nodes[node].problem;
    if (kernels_[node] && kernels_[node]->reconfigure(problem)) continue;
    kernels_[node] = backend_.prepare(problem, constants[node]);
    memory_.weight_packs += problem.count(Role::constant) > 0 ? 1 : 0;
  }
}

void ManagedGraph::allocate() {
  std::vector<Lifetime> needed = needed_lifetimes();
  bool has_grown = lifetimes_.empty();
  for (std::size_t i = 0; i < lifetimes_.size(); ++i) {
    has_grown = has_grown || needed[i].bytes > lifetimes_[i].bytes;
    needed[i].bytes = std::max(needed[i].bytes, lifetimes_[i].bytes);
  }
  lifetimes_ = std::move(needed);
  if (has_grown) plan();
}

std::vector<Lifetime> ManagedGraph::needed_lifetimes() const {
  std::vector<Lifetime> lifetimes;
  for (std::size_t node = 0; node < kernels_.size(); ++node) {
    for (const std::size_t value : graph_.nodes[node].values) {
      const Operand& operand = graph_.values[value];
      // An output that nobody reads still needs its memory while its node writes it.
      if (value == lifetimes.size())
        lifetimes.push_back(
            {operand.role == Role::constant || operand.overwrites ? 0 : operand.desc.storage_bytes(), node, node});
      lifetimes[value].last = node;
    }
  }
  for (std::size_t node = 0; node < kernels_.size(); ++node) {
    lifetimes.push_back({round_up(kernels_[node]->workspace_bytes(), kHostAlignment), node, node});
  }
  return lifetimes;
}

void ManagedGraph::plan() {
  std::vector<Lifetime> managed = lifetimes_;
  for (std::size_t i = 0; i < managed.size(); ++i) {
    if (is_callers(i)) managed[i].bytes = 0;
  }
  const MemoryPlan plan = plan_memory(managed, reuse_, backend_.device().alignment());
  const int64_t copies = std::ssize(pools_);
  memory_.planned_bytes = copies * plan.total_bytes();
  memory_.unpooled_bytes = copies * plan_memory(managed, MemoryReuse::none, 1).total_bytes();
  memory_.lower_bound_bytes = copies * peak_live_bytes(managed);
  ++memory_.plans;
  for (Pool& pool : pools_) {
    pool.buffers.clear();  // Before the blocks that they lie in.
    pool.blocks.clear();
    pool = allocate_pool(plan);
  }
}

ManagedGraph::Pool ManagedGraph::allocate_pool(const MemoryPlan& plan) const {
  Device& device = backend_.device();
  Pool pool;
  for (const int64_t bytes : plan.block_bytes)
    pool.blocks.push_back(device.allocate(bytes, Guard::none, "the chain's pool"));
  pool.buffers.resize(lifetimes_.size());
  for (std::size_t i = 0; i < lifetimes_.size(); ++i) {
    const int64_t bytes = lifetimes_[i].bytes;
    if (bytes == 0) continue;
    pool.buffers[i] = is_callers(i) ? device.allocate(bytes, Guard::none, graph_.values[i].name)
                                    : pool.blocks[plan.places[i].block]->slice(plan.places[i].offset, bytes);
  }
  for (std::size_t node = 0; node < kernels_.size(); ++node) {
    const std::vector<std::size_t>& values = graph_.nodes[node].values;
    Arguments& arguments = pool.arguments.emplace_back(graph_.nodes[node].problem);
    for (std::size_t i = 0; i < values.size(); ++i)
      arguments.operands[i] = pool.buffers[values[graph_.nodes[node].problem.operands[i].overwrites.value_or(i)]].get();
    arguments.workspace = pool.buffers[graph_.values.size() + node].get();
  }
  return pool;
}

std::vector<Buffer*> ManagedGraph::freed_after(std::size_t pool, std::size_t node) const {
  std::vector<Buffer*> freed;
  for (std::size_t i = 0; i < lifetimes_.size(); ++i) {
    if (lifetimes_[i].last == node && lifetimes_[i].bytes > 0 && !is_callers(i))
      freed.push_back(pools_[pool].buffers[i].get());
  }
  return freed;
}

void ManagedGraph::run(std::size_t pool) const {
  for (std::size_t node = 0; node < kernels_.size(); ++node) kernels_[node]->run(arguments(pool, node));
}

}  // namespace layercheck
