#pragma once

#include <cstdint>
#include <functional>

namespace layercheck {

/// Calls `task` for 0 to count - 1: on every core if `total_operations` makes that worth it.
void spread_tasks(int64_t count, double total_operations, const std::function<void(int64_t)>& task,
                  int64_t most_threads = INT64_MAX);

}  // namespace layercheck
