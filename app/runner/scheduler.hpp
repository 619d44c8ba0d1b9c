#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "app/runner/worker_process.hpp"

namespace layercheck {

/// Requests that go to one worker in order, because they share a reference.
struct TaskGroup {
  std::vector<std::size_t> tasks;
  int64_t memory_bytes = 0;
};

struct Schedule {
  std::vector<TaskGroup> groups;
  int64_t memory_bytes;  ///< Groups run together only while their needs fit in this.
  std::function<RunCase(std::size_t task, bool last_of_group)> request;
  /// Returns whether the worker may be used again.
  std::function<bool(std::size_t task, WorkerReply)> finish;
  /// Once it holds, no further group is started.
  std::function<bool()> is_time_up = [] { return false; };
  /// Once it holds, the cases that still run are abandoned too.
  std::function<bool()> is_over = [] { return false; };
};

/// Whether an entry's reason says that its case was never started.
bool was_refused_for_memory(std::string_view reason);

/// Whether SIGINT or SIGTERM has come since the first schedule began, or the schedules were given up.
bool was_interrupted();
/// Ends them as a signal would, because no worker can be had any more.
void give_up_schedules();

/// Returns the SIGINT or SIGTERM that interrupted it, or else 0.
int run_schedule(const Schedule& schedule, const std::vector<std::unique_ptr<WorkerProcess>>& workers);

}  // namespace layercheck
