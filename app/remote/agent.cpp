#include "app/remote/agent.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <memory>
#include <thread>

#include "app/remote/link.hpp"
#include "app/remote/run_folder.hpp"
#include "app/remote/runtime_choice.hpp"
#include "core/cores.hpp"

namespace layercheck::remote {
namespace {

Descriptor private_copy_of(int stream) {
  return Descriptor(fcntl(stream, F_DUPFD_CLOEXEC, 0));
}

class Agent {
 public:
  explicit Agent(double silence_limit)
      : folder_(std::filesystem::current_path()),
        streams_(private_copy_of(STDOUT_FILENO), private_copy_of(STDIN_FILENO)),
        link_(streams_, silence_limit) {
    streams_.write(fmt::format("\n{}agent {}\n", kAnswerMark, kLinkVersion));
  }

  /// Throws LinkLost in the end.
  [[noreturn]] void serve() {
    for (;;) {
      link_.exchange();
      while (const std::optional<Frame> frame = link_.take()) obey(*frame);
      std::vector<pollfd> watched;
      for (auto worker = workers_.begin(); worker != workers_.end() && !link_.is_congested();)
        worker = relay(worker->first, *worker->second, watched) ? std::next(worker) : workers_.erase(worker);
      link_.wait(std::move(watched));
    }
  }

 private:
  void obey(const Frame& frame) {
    switch (frame.kind) {
      case Kind::beat:
        return;
      case Kind::data:
        return folder_.receive(frame.payload);
      case Kind::start:
        return start_worker(frame.channel, split_parts(frame.payload));
      case Kind::input:
        if (workers_.contains(frame.channel)) workers_[frame.channel]->write(frame.payload);
        return;
      case Kind::stop:
        workers_.erase(frame.channel);
        return;
      default:
        return answer(frame);
    }
  }

  void answer(const Frame& frame) try {
    const Words parts = split_parts(frame.payload);
    std::string text;
    if (frame.kind == Kind::place && folder_.place(parts[0], parts.at(1), [this] { link_.exchange(); })) text = "done";
    if (frame.kind == Kind::folder) std::filesystem::create_directories(folder_.path() / parts[0]);
    if (frame.kind == Kind::symlink) folder_.add_symlink(parts[0], parts.at(1));
    if (frame.kind == Kind::fetch) send_folder(folder_.path() / parts[0]);
    if (frame.kind == Kind::prepare) {
      command_ = choose_runtime(folder_.path());
      text = join_parts({folder_.path(), std::to_string(usable_cores())});
    }
    link_.send(Kind::answer, 0, text);
  } catch (const LinkLost&) {
    throw;
  } catch (const std::exception& error) {
    link_.send(Kind::failure, 0, error.what());
  }

  void send_folder(const Path& folder) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, absent)) {
      if (!entry.is_regular_file()) continue;
      link_.send(Kind::file, 0, entry.path().lexically_relative(folder).string());
      for_each_block(entry.path(), [this](std::string_view block) {
        link_.send(Kind::data, 0, block);
        for (link_.exchange(); link_.is_congested(); link_.exchange()) link_.wait();
      });
    }
    std::filesystem::remove_all(folder);
  }

  void start_worker(int64_t channel, const Words& parts) try {
    std::filesystem::current_path(folder_.path() / parts[0]);
    for (std::size_t i = 1; i + 1 < parts.size(); i += 2) setenv(parts[i].c_str(), parts[i + 1].c_str(), 0);
    workers_.emplace(channel, std::make_unique<Transport>(command_));
  } catch (const std::system_error& error) {
    link_.send(Kind::printed, channel, error.what());
    link_.send(Kind::ended, channel, std::to_string(W_EXITCODE(127, 0)));
  }

  /// False if the worker has ended.
  bool relay(int64_t channel, Transport& worker, std::vector<pollfd>& watched) {
    const Received received = worker.read();
    if (!received.printed.empty()) link_.send(Kind::printed, channel, received.printed);
    if (!received.replies.empty()) link_.send(Kind::replies, channel, received.replies);
    if (!received.is_over) return !worker.watch(watched);
    const int status = worker.end();
    // A device that goes down kills its processes one by one, which is no kernel's fault.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    link_.send(Kind::printed, channel, worker.read().printed);
    link_.send(Kind::ended, channel, std::to_string(status));
    return false;
  }

  RunFolder folder_;
  Pipes streams_;
  Link link_;
  WorkerCommand command_;
  std::map<int64_t, std::unique_ptr<Transport>> workers_;
};

}  // namespace

void serve_host(double silence_limit) try {
  prctl(PR_SET_NAME, "layercheck");
  // Drivers keep compiled programs there, and PoCL cannot work without.
  const char* home = std::getenv("HOME");
  if (home == nullptr || access(home, W_OK) != 0) setenv("XDG_CACHE_HOME", std::filesystem::current_path().c_str(), 0);
  Agent(silence_limit).serve();
} catch (const LinkLost&) {
  return;  // That is how the host takes its leave.
}

}  // namespace layercheck::remote
