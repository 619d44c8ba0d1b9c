#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/function_ref.hpp"

namespace layercheck::cpu {

struct Range {
  int64_t first;
  int64_t count;

  int64_t end() const { return first + count; }
};

/// Part `index` of [0, total) cut into `parts` even ones, at multiples of `unit`. It may be empty.
inline Range share_of(int64_t total, int64_t parts, int64_t index, int64_t unit = 1) {
  const int64_t units = (total + unit - 1) / unit;
  const auto start_of = [&](int64_t part) {
    int64_t product = 0;
    const bool overflows = __builtin_mul_overflow(units, part, &product);
    return std::min(total,
                    (overflows ? static_cast<int64_t>(__int128_t{units} * part / parts) : product / parts) * unit);
  };
  const int64_t first = start_of(index);
  return {first, start_of(index + 1) - first};
}

/// How many of `threads` are worth waking for work that takes one core about this many cycles.
int useful_threads(int threads, double cycles);

/// Runs `task(index, thread)` for each index below `tasks`. Each thread takes one run of consecutive indices.
void parallel_for(int threads, int64_t tasks, FunctionRef<void(int64_t, int)> task);

}  // namespace layercheck::cpu
