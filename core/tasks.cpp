#include "core/tasks.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "core/cores.hpp"

namespace layercheck {

void spread_tasks(int64_t count, double total_operations, const std::function<void(int64_t)>& task,
                  int64_t most_threads) {
  constexpr double kOperationsWorthAThread = 4e6;
  static const int64_t cores = usable_cores();
  const int64_t threads =
      std::min({cores, count, most_threads, static_cast<int64_t>(total_operations / kOperationsWorthAThread)});
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::future<void>> others;
  for (int64_t i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace layercheck
