#include "app/runner/supervisor_link.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>

#include "core/file.hpp"
#include "core/forks.hpp"

namespace layercheck {
namespace {

int request_stream = -1;
int reply_stream = -1;
pid_t worker_pid = 0;

void write_to_supervisor(std::string_view text) {
  if (getpid() != worker_pid) return;
  while (!text.empty()) {
    const ssize_t count = write(reply_stream, text.data(), text.size());
    if (count < 0 && errno != EINTR) return;
    if (count > 0) text.remove_prefix(count);
  }
}

/// A thread, because the kernel may hang; a pipe, because the supervisor may be on another machine.
void die_with_supervisor() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  pollfd watched{reply_stream, 0, 0};
  while (poll(&watched, 1, -1) <= 0) {
  }
  kill(-worker_pid, SIGKILL);
  kill(worker_pid, SIGKILL);
}

}  // namespace

SupervisorLink::SupervisorLink(std::string unread) : requests_(std::move(unread)) {
  constexpr int kBeyondStrayWrites = 24;
  worker_pid = getpid();
  request_stream = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, kBeyondStrayWrites);
  reply_stream = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, kBeyondStrayWrites);
  if (request_stream < 0 || reply_stream < 0) throw std::system_error(errno, std::generic_category(), "worker");
  dup2(Descriptor(open("/dev/null", O_RDONLY)).get(), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // What a kernel prints must survive its crash.
  watch_for_forks();
  std::thread(die_with_supervisor).detach();
}

std::optional<Request> SupervisorLink::receive() {
  do {
    while (const std::optional<std::string> line = requests_.take_line()) {
      if (std::optional<Request> request = decode_request(*line)) return request;
    }
  } while (requests_.read_from(request_stream));
  return std::nullopt;
}

void SupervisorLink::send(Reply reply) {
  if (getpid() != worker_pid) _exit(0);  // A child that a plugin or driver forked has come back here.
  // The first line end closes anything that a shell's start-up files printed.
  write_to_supervisor("\n" + encode_reply(std::move(reply)) + "\n");
}

std::array<int, 2> SupervisorLink::streams() {
  return {request_stream, reply_stream};
}

void SupervisorLink::send_last_words(std::string_view text) {
  for (const std::string_view part : {std::string_view("\n"), kLastWordsPrefix, text, std::string_view("\n")})
    write_to_supervisor(part);
}

}  // namespace layercheck
