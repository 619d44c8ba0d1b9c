#include "app/runner/scheduler.hpp"

#include <fmt/core.h>

#include <csignal>

namespace layercheck {
namespace {

constexpr std::string_view kMemoryRefusal = "checking this needs about";

volatile std::sig_atomic_t interrupting_signal = 0;

/// The handlers stay for the rest of the process, so that a second Ctrl-C cannot cut the report short.
void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { interrupting_signal = signal; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

class Scheduler {
 public:
  Scheduler(const Schedule& schedule, const std::vector<std::unique_ptr<WorkerProcess>>& workers)
      : schedule_(schedule), places_(workers.size()) {
    for (const auto& worker : workers) workers_.push_back(worker.get());
  }

  int run() {
    while (interrupting_signal == 0) {
      for (std::size_t i = 0; i < workers_.size(); ++i) advance(*workers_[i], places_[i]);
      if (running_groups_ == 0 && next_group_ == schedule_.groups.size()) return 0;
      if (running_groups_ > 0) WorkerProcess::wait_for_any(workers_);
    }
    for (WorkerProcess* worker : workers_) worker->stop();
    return interrupting_signal;
  }

 private:
  struct Place {
    const TaskGroup* group = nullptr;
    std::size_t position = 0;
  };

  void advance(WorkerProcess& worker, Place& place) {
    if (worker.is_busy()) {
      std::optional<WorkerReply> reply = worker.poll();
      if (!reply) return;
      if (!schedule_.finish(place.group->tasks[place.position], std::move(*reply))) worker.stop();
      if (++place.position == place.group->tasks.size()) release(place);
    }
    if (place.group == nullptr && !claim(place)) return;
    const std::vector<std::size_t>& tasks = place.group->tasks;
    worker.send(schedule_.request(tasks[place.position], place.position + 1 == tasks.size()));
  }

  /// Running these could make the system kill any process, not only their worker.
  void refuse_oversized_groups() {
    for (; next_group_ < schedule_.groups.size(); ++next_group_) {
      const TaskGroup& group = schedule_.groups[next_group_];
      if (group.memory_bytes <= schedule_.memory_bytes) return;
      const std::string reason = fmt::format("{} {} MiB of memory, and {} MiB may be used", kMemoryRefusal,
                                             group.memory_bytes >> 20, schedule_.memory_bytes >> 20);
      for (const std::size_t task : group.tasks) schedule_.finish(task, {.loss = {Status::error, reason}});
    }
  }

  bool claim(Place& place) {
    if (schedule_.is_time_up()) next_group_ = schedule_.groups.size();
    refuse_oversized_groups();
    if (next_group_ == schedule_.groups.size()) return false;
    const TaskGroup& group = schedule_.groups[next_group_];
    if (memory_in_use_ + group.memory_bytes > schedule_.memory_bytes) return false;
    place = {&group, 0};
    ++next_group_;
    ++running_groups_;
    memory_in_use_ += group.memory_bytes;
    return true;
  }

  void release(Place& place) {
    --running_groups_;
    memory_in_use_ -= place.group->memory_bytes;
    place = {};
  }

  const Schedule& schedule_;
  std::vector<WorkerProcess*> workers_;
  std::vector<Place> places_;
  std::size_t next_group_ = 0;
  int running_groups_ = 0;
  int64_t memory_in_use_ = 0;
};

}  // namespace

bool was_refused_for_memory(std::string_view reason) {
  return reason.find(kMemoryRefusal) != std::string_view::npos;
}

bool was_interrupted() {
  return interrupting_signal != 0;
}

int run_schedule(const Schedule& schedule, const std::vector<std::unique_ptr<WorkerProcess>>& workers) {
  catch_interruptions();
  return Scheduler(schedule, workers).run();
}

}  // namespace layercheck
