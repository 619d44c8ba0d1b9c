#include "app/runner/oclgrind.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <limits>
#include <system_error>
#include <thread>

#include "app/runner/host.hpp"
#include "app/runner/oclgrind_report.hpp"
#include "app/runner/supervisor_link.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

constexpr std::size_t kLogBytesKept = 1 << 16;

std::string environment_text(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Unlike /proc/self, it means this process to others too.
std::filesystem::path own_proc_folder() {
  return std::filesystem::canonical("/proc/self");
}

std::string find_oclgrind() {
  if (std::string program = find_program("oclgrind"); !program.empty()) return program;
  throw NothingToRun("--oclgrind: there is no oclgrind on the PATH; install the package oclgrind");
}

/// Two checks stay off, because right kernels trip them: --uniform-writes and --uninitialized.
void configure_oclgrind(const std::filesystem::path& log) {
  setenv("OCLGRIND_LOG", log.c_str(), 1);
  setenv("OCLGRIND_DATA_RACES", "1", 1);
  // The cap counts over the life of the process, so it would silence later cases.
  setenv("OCLGRIND_MAX_ERRORS", std::to_string(std::numeric_limits<uint32_t>::max()).c_str(), 1);
  unsetenv("OCLGRIND_QUICK");  // It skips work-groups.
  unsetenv("OCLGRIND_INTERACTIVE");
  // Oclgrind cannot run what LLVM makes of an inlined `restrict`.
  const std::string options = "-Drestrict= -D__restrict= -D__restrict__= " + environment_text("OCLGRIND_BUILD_OPTIONS");
  setenv("OCLGRIND_BUILD_OPTIONS", options.c_str(), 1);
}

}  // namespace

WorkerCommand under_oclgrind(WorkerCommand worker) {
  Words& words = worker.arguments;
  words.front() = worker.program == "/proc/self/exe" ? (own_proc_folder() / "exe").string() : worker.program;
  words.insert(words.begin(), "oclgrind");
  return {find_oclgrind(), std::move(words)};
}

bool is_oclgrind(const DeviceInfo& device) {
  const auto platform = device.details.find("platform");
  return platform != device.details.end() && platform->second == "Oclgrind";
}

OclgrindLog& OclgrindLog::of_this_process() {
  static auto* const log = new OclgrindLog;  // Its thread runs until the process ends.
  return *log;
}

/// A pipe, because each new context would truncate a file, and one faulty kernel can fill a disk.
OclgrindLog::OclgrindLog() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "Oclgrind's log");
  reading_ = Descriptor(ends[0]);
  writing_ = Descriptor(ends[1]);
  configure_oclgrind(own_proc_folder() / "fd" / std::to_string(writing_.get()));
  std::thread([this] { listen(); }).detach();
}

void OclgrindLog::listen() {
  for (pollfd watched{reading_.get(), POLLIN, 0}; (watched.revents & POLLNVAL) == 0; poll(&watched, 1, -1)) {
    const std::lock_guard lock(mutex_);
    const bool had_report = text_.find_first_not_of('\n') != std::string::npos;
    drain();
    if (had_report) continue;
    // The kernel may go on to hang or crash.
    if (const auto report = first_oclgrind_report(text_)) SupervisorLink::send_last_words(report->summary);
  }
}

void OclgrindLog::drain() {
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(reading_.get(), block.data(), block.size())) > 0;) {
    if (text_.size() < kLogBytesKept) text_.append(block.data(), count);
  }
}

void OclgrindLog::start_case() {
  const std::lock_guard lock(mutex_);
  drain();
  text_.clear();
}

void OclgrindLog::judge(CaseResult& result) {
  const std::lock_guard lock(mutex_);
  drain();
  const std::optional<OclgrindReport> report = first_oclgrind_report(text_);
  if (!report) return;
  if (report->is_fatal) {
    // The kernel stopped halfway, so its output says nothing about it.
    result = {Status::error, report->summary, result.implementation, result.quant};
    return;
  }
  if (result.status != Status::error) result.status = Status::failed;
  result.reason = result.reason.empty() ? report->summary : report->summary + "; " + result.reason;
  result.warnings.clear();
}

}  // namespace layercheck
