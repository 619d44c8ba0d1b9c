#include "app/runner/transport.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "app/runner/host.hpp"
#include "core/program.hpp"

namespace layercheck {
namespace {

[[noreturn]] void fail_to_start(int error) {
  throw std::system_error(error, std::generic_category(), "cannot start a worker");
}

void make_pipe(Descriptor& reading, Descriptor& writing) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(errno);
  reading = Descriptor(ends[0]);
  writing = Descriptor(ends[1]);
}

pid_t spawn(WorkerCommand command, const std::vector<Descriptor>& streams, bool is_detached) {
  std::vector<char*> arguments;
  for (std::string& word : command.arguments) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int i = 0; i < std::ssize(streams); ++i) posix_spawn_file_actions_adddup2(&files, streams[i].get(), i);
  // In a group of its own, the worker does not see Ctrl-C, and whatever it starts ends with it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, is_detached ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command.program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) fail_to_start(error);
  return pid;
}

}  // namespace

WorkerCommand emulated_alike(Words words) {
  if (const Words& emulator = emulator_command(); !emulator.empty()) {
    setenv("LAYERCHECK_EMULATOR", join(emulator, " ").c_str(), 0);
    // An emulator that the kernel started by itself is started again for the worker.
    if (emulator.front().find("binfmt") == std::string::npos)
      words.insert(words.begin(), emulator.begin(), emulator.end());
  }
  return {words.front(), words};
}

WorkerCommand local_worker_command() {
  Words words = loader_command();
  // The link keeps working when a rebuild replaces the binary in mid-sweep, but an emulator needs the real path.
  if (words.empty() && emulator_command().empty()) return {"/proc/self/exe", {"layercheck", "worker"}};
  words.insert(words.end(), {program_path().string(), "worker"});
  return emulated_alike(std::move(words));
}

Transport::Transport(const std::string& shell_text, const std::string& argument) {
  const std::string script = "{ read _; kill -9 0; } <&3 >/dev/null 2>&1 & exec 3<&-; " + shell_text + R"( "$1")";
  start({"/bin/sh", {"sh", "-c", script, "sh", argument}}, true);
}

void Transport::start(const WorkerCommand& command, bool is_detached) {
  std::vector<Descriptor> theirs(3);
  std::array<Descriptor, 3> ours;
  make_pipe(theirs[STDIN_FILENO], ours[STDIN_FILENO]);
  make_pipe(ours[STDOUT_FILENO], theirs[STDOUT_FILENO]);
  make_pipe(ours[STDERR_FILENO], theirs[STDERR_FILENO]);
  if (is_detached) make_pipe(theirs.emplace_back(), lifeline_);
  attach(std::move(ours[STDIN_FILENO]), std::move(ours[STDOUT_FILENO]), std::move(ours[STDERR_FILENO]));
  pid_ = spawn(command, theirs, is_detached);
}

bool Transport::has_ended() const {
  siginfo_t ending{};
  return pid_ == 0 || (waitid(P_PID, pid_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 && ending.si_pid != 0);
}

int Transport::end() {
  if (pid_ == 0) return status_;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  while (waitpid(pid_, &status_, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status_;
}

}  // namespace layercheck
