#pragma once

#include "backends/cpu/isa.hpp"
#include "backends/cpu/kernels/attention.hpp"
#include "backends/cpu/view.hpp"

namespace layercheck::cpu {

/// Whether the hot loops can read `k` or `v` where it lies.
bool is_legible_cache(const View& cache, int lanes);

/// The keys or the values of one KV head of one sequence.
struct HeadCache {
  View pages;             ///< [pages, keys of each, channels]
  View table;             ///< The sequence's pages. It has no base if the cache is not paged.
  int64_t only_page = 0;  ///< If it is not.
  float scale = 1;

  /// Writes a row of floats for each key, from any format but blocks, and any strides.
  void stage(const Isa& isa, Range keys, float* to, int64_t pitch) const;
  /// Writes where each key's row lies, in the order of AttentionStreamFamily.
  void list(Range keys, int64_t run, const std::byte** rows) const;
};

int64_t first_index_in(const View& indices);

}  // namespace layercheck::cpu
