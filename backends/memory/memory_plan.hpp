#pragma once

#include <span>
#include <vector>

#include "layers/network.hpp"

namespace layercheck {

/// A tensor or workspace that must hold its contents from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes;
  std::size_t first;
  std::size_t last;

  bool overlaps(const Lifetime& other) const { return first <= other.last && other.first <= last; }
};

struct MemoryPlan {
  struct Place {
    std::size_t block = 0;
    int64_t offset = 0;
  };

  std::vector<int64_t> block_bytes;  ///< One allocation each.
  std::vector<Place> places;         ///< By lifetime. One of zero bytes has no place.

  int64_t total_bytes() const;
};

/// Offsets are multiples of `alignment`.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes, MemoryReuse reuse, int64_t alignment);
/// The most bytes alive at once, which no plan can beat.
int64_t peak_live_bytes(std::span<const Lifetime> lifetimes);

}  // namespace layercheck
