#include "app/runner/scheduler.hpp"

#include <fmt/core.h>

#include <csignal>

namespace layercheck {
namespace {

constexpr std::string_view kMemoryRefusal = "checking this needs about";

volatile std::sig_atomic_t interrupting_signal = 0;
bool has_given_up = false;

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
    while (!was_interrupted() && !schedule_.is_over()) {
      for (std::size_t i = 0; i < workers_.size(); ++i) advance(*workers_[i], places_[i]);
      if (running_groups_ == 0 && next_group_ == schedule_.groups.size()) return 0;
      if (running_groups_ > 0 && !schedule_.is_over()) WorkerProcess::wait_for_any(workers_);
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
    if (has_given_up || schedule_.is_over()) return;
    if (worker.is_busy()) {
      std::optional<WorkerReply> reply = worker.poll();
      if (!reply) return;
      if (!schedule_.finish(place.group->tasks[place.position], std::move(*reply)) && !is_oversized(*place.group))
        worker.stop();
      if (++place.position == place.group->tasks.size()) release(place);
    }
    if (has_given_up || schedule_.is_over() || (place.group == nullptr && !claim(place))) return;
    const std::vector<std::size_t>& tasks = place.group->tasks;
    RunCase request = schedule_.request(tasks[place.position], place.position + 1 == tasks.size());
    if (is_oversized(*place.group))
      request.obstacle = fmt::format("{} {} MiB of memory, and {} MiB may be used", kMemoryRefusal,
                                     place.group->memory_bytes >> 20, schedule_.memory_bytes >> 20);
    worker.send(std::move(request));
  }

  /// Running it could make the system kill any process, not only its worker.
  bool is_oversized(const TaskGroup& group) const { return group.memory_bytes > schedule_.memory_bytes; }
  int64_t bytes_used_by(const TaskGroup& group) const { return is_oversized(group) ? 0 : group.memory_bytes; }

  bool claim(Place& place) {
    if (schedule_.is_time_up()) next_group_ = schedule_.groups.size();

    if (next_group_ == schedule_.groups.size()) return false;
    const TaskGroup& group = schedule_.groups[next_group_];
    if (memory_in_use_ + bytes_used_by(group) > schedule_.memory_bytes) return false;
    place = {&group, 0};
    ++next_group_;
    ++running_groups_;
    memory_in_use_ += bytes_used_by(group);
    return true;
  }

  void release(Place& place) {
    --running_groups_;
    memory_in_use_ -= bytes_used_by(*place.group);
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
  return interrupting_signal != 0 || has_given_up;
}

void give_up_schedules() {
  has_given_up = true;
}

int run_schedule(const Schedule& schedule, const std::vector<std::unique_ptr<WorkerProcess>>& workers) {
  catch_interruptions();
  return Scheduler(schedule, workers).run();
}

}  // namespace layercheck
