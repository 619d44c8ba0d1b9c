#include "backends/memory/memory_plan.hpp"

#include <algorithm>
#include <numeric>

namespace layercheck {
namespace {

using PlacingOrder = std::vector<std::size_t>;

/// The lifetimes that need memory, highest `rank` first.
template <class Rank>
PlacingOrder order_by(std::span<const Lifetime> lifetimes, Rank rank) {
  PlacingOrder order;
  for (std::size_t i = 0; i < lifetimes.size(); ++i) {
    if (lifetimes[i].bytes > 0) order.push_back(i);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return rank(lifetimes[a]) > rank(lifetimes[b]); });
  return order;
}

PlacingOrder largest_first(std::span<const Lifetime> lifetimes) {
  return order_by(lifetimes, [](const Lifetime& each) { return each.bytes; });
}

/// Largest first, so a block never has to grow for a later tenant.
MemoryPlan plan_blocks(std::span<const Lifetime> lifetimes, bool reuses) {
  MemoryPlan plan{{}, std::vector<MemoryPlan::Place>(lifetimes.size())};
  std::vector<std::vector<Lifetime>> tenants;
  for (const std::size_t i : largest_first(lifetimes)) {
    const auto has_room = [&](const std::vector<Lifetime>& block) {
      return reuses && std::none_of(block.begin(), block.end(),
                                    [&](const Lifetime& tenant) { return tenant.overlaps(lifetimes[i]); });
    };
    const std::size_t block = std::find_if(tenants.begin(), tenants.end(), has_room) - tenants.begin();
    if (block == tenants.size()) {
      tenants.emplace_back();
      plan.block_bytes.push_back(lifetimes[i].bytes);
    }
    tenants[block].push_back(lifetimes[i]);
    plan.places[i].block = block;
  }
  return plan;
}

/// Puts each in turn at the lowest offset that is free for its whole life.
MemoryPlan pack_arena(std::span<const Lifetime> lifetimes, const PlacingOrder& order, int64_t alignment) {
  MemoryPlan plan{{0}, std::vector<MemoryPlan::Place>(lifetimes.size())};
  PlacingOrder by_offset;
  for (const std::size_t i : order) {
    int64_t offset = 0;
    for (const std::size_t other : by_offset) {
      if (!lifetimes[other].overlaps(lifetimes[i])) continue;
      if (offset + lifetimes[i].bytes <= plan.places[other].offset) break;
      offset = std::max(offset, round_up(plan.places[other].offset + lifetimes[other].bytes, alignment));
    }
    plan.places[i].offset = offset;
    plan.block_bytes[0] = std::max(plan.block_bytes[0], offset + lifetimes[i].bytes);
    by_offset.insert(std::partition_point(by_offset.begin(), by_offset.end(),
                                          [&](std::size_t other) { return plan.places[other].offset < offset; }),
                     i);
  }
  if (order.empty()) plan.block_bytes.clear();
  return plan;
}

/// The best packing is NP-hard to find, and each of these orders wins on some networks.
MemoryPlan plan_arena(std::span<const Lifetime> lifetimes, int64_t alignment) {
  const auto steps = [](const Lifetime& each) { return static_cast<int64_t>(each.last - each.first + 1); };
  MemoryPlan best = pack_arena(lifetimes, largest_first(lifetimes), alignment);
  for (const PlacingOrder& order :
       {order_by(lifetimes, [&](const Lifetime& each) { return each.bytes * steps(each); }),
        order_by(lifetimes, [&](const Lifetime& each) { return std::pair(steps(each), each.bytes); }),
        order_by(lifetimes, [](const Lifetime& each) { return std::pair(each.last, each.bytes); }),
        order_by(lifetimes,
                 [](const Lifetime& each) { return std::pair(-static_cast<int64_t>(each.first), each.last); })}) {
    MemoryPlan other = pack_arena(lifetimes, order, alignment);
    if (other.total_bytes() < best.total_bytes()) best = std::move(other);
  }
  return best;
}

}  // namespace

int64_t MemoryPlan::total_bytes() const {
  return std::accumulate(block_bytes.begin(), block_bytes.end(), int64_t{0});
}

MemoryPlan plan_memory(std::span<const Lifetime> lifetimes, MemoryReuse reuse, int64_t alignment) {
  return reuse == MemoryReuse::offset ? plan_arena(lifetimes, alignment)
                                      : plan_blocks(lifetimes, reuse == MemoryReuse::blob);
}

int64_t peak_live_bytes(std::span<const Lifetime> lifetimes) {
  int64_t peak = 0;
  for (const Lifetime& starting : lifetimes) {
    int64_t live = 0;
    for (const Lifetime& other : lifetimes)
      live += other.first <= starting.first && starting.first <= other.last ? other.bytes : 0;
    peak = std::max(peak, live);
  }
  return peak;
}

}  // namespace layercheck
