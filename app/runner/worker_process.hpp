#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "app/report/status.hpp"
#include "app/runner/line_buffer.hpp"
#include "app/runner/protocol.hpp"
#include "app/runner/transport.hpp"
#include "app/timing/stopwatch.hpp"

namespace layercheck {

/// Why a request has no answer.
struct Loss {
  Status status = Status::error;  ///< Or crashed, or timeout.
  std::string reason;
  std::string signal{};  ///< "SIGSEGV"
  std::string output{};  ///< The end of what the worker printed.
};

/// How a request ended.
struct WorkerReply {
  std::optional<ReplyBody> body;  ///< Absent if the worker was lost.
  Loss loss{};
  double seconds = 0;
};

/// Whether an entry's reason says so, be its failure expected or not.
bool tells_of_timeout(std::string_view reason);

/// Whether the worker that gave this result must go, because its driver may be in any state now.
bool spoils_worker(const Json& result);

/// The result of a RunCase, made up from the cause if the worker gave none.
Json result_of(WorkerReply reply, const std::string& settings);

class WorkerProcess;

/// How the supervisor runs and watches a worker.
struct Supervision {
  double timeout_seconds = 600;
  bool echo_output = false;  ///< Pass on what kernels print.
  WorkerCommand command = local_worker_command();
  /// Set if the workers are on another machine.
  std::function<std::unique_ptr<WorkerProcess>(const WorkerOptions&, const Supervision&)> make_remote{};
};

std::unique_ptr<WorkerProcess> make_worker(const WorkerOptions& options, const Supervision& supervision);

/// The supervisor's handle on a worker. The process starts with the first request and again after it is lost; it
/// never outlives this object or the supervisor.
class WorkerProcess {
 public:
  WorkerProcess(WorkerOptions options, Supervision supervision)
      : options_(std::move(options)), supervision_(std::move(supervision)) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  virtual ~WorkerProcess() = default;

  virtual void send(RequestBody request);
  virtual bool is_busy() const { return busy_; }
  /// The reply, if the request has ended. It does not wait for the worker.
  virtual std::optional<WorkerReply> poll();
  /// Adds what a busy worker waits for, and returns the seconds until it must be polled anyway.
  virtual double watch(std::vector<pollfd>& watched) const;
  /// Sleeps until one of the busy workers may have a reply, a signal comes, or it is time to poll anyway.
  static void wait_for_any(std::span<WorkerProcess* const> workers);

  WorkerReply ask(RequestBody request);
  /// Throws what the worker threw, or std::runtime_error if it is lost.
  template <class Body>
  typename Body::Answer call(Body request) {
    ReplyBody answer = answer_to(std::move(request));
    if (auto* typed = std::get_if<typename Body::Answer>(&answer)) return std::move(*typed);
    throw ProtocolError("the worker answered another kind of request");
  }
  virtual void stop();

 protected:
  /// Starts the process. `options` are what it will be told.
  virtual std::unique_ptr<Streams> start(WorkerOptions& options);
  /// A reply's line or printed text, with the names that files have here.
  virtual std::string localized(std::string text) const { return text; }

 private:
  ReplyBody answer_to(RequestBody request);
  double time_allowed(const RequestBody& request) const;
  std::optional<ReplyBody> take_answer();
  void explain_oclgrind_error(ReplyBody& answer);
  /// Returns whether nothing more will come.
  bool receive();
  void keep_output(const std::string& text);
  /// Without a reason, the way that the worker ended is the reason.
  WorkerReply lose(Status status, std::string reason = {});

  WorkerOptions options_;
  Supervision supervision_;
  std::unique_ptr<Streams> streams_;
  LineBuffer replies_;
  std::string output_;
  std::string last_words_;
  int64_t request_id_ = 0;
  bool busy_ = false;
  double seconds_for_request_ = 0;
  double seconds_allowed_ = 0;  ///< More while Python loads.
  double seconds_waited_ = 0;
  Stopwatch since_poll_;
};

}  // namespace layercheck
