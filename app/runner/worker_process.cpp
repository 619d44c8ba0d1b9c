#include "app/runner/worker_process.hpp"

#include <sys/wait.h>

#include <array>
#include <cstring>

#include "app/report/style.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/oclgrind.hpp"
#include "app/runner/oclgrind_report.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

constexpr std::string_view kTimeoutReason = "no answer within";
constexpr std::size_t kOutputKept = 2000;
constexpr std::size_t kLongestReply = std::size_t{256} << 20;
constexpr double kLeastForImports = 30;  // PyTorch takes that long from a cold disk.
constexpr double kSecondsBetweenPolls = 0.1;

std::string activity_of(const RequestBody& request) {
  if (const auto* device = std::get_if<DescribeDevice>(&request)) return "opening backend " + device->backend;
  if (const auto* probe = std::get_if<MeasureCeilings>(&request)) return "measuring the ceilings of " + probe->backend;
  if (const auto* table = std::get_if<ListSupport>(&request)) return "asking what " + table->backend + " supports";
  return std::holds_alternative<ListBackends>(request) ? "looking for backends" : "starting a worker";
}

}  // namespace

bool tells_of_timeout(std::string_view reason) {
  return reason.find(kTimeoutReason) != std::string_view::npos;
}

bool spoils_worker(const Json& result) {
  // An exception in Python on the host does no harm, and a new interpreter may import for seconds.
  return result["status"] == to_string(Status::error) &&
         result.value("reason", "").find(" failed: in Python: ") == std::string::npos;
}

Json result_of(WorkerReply reply, const std::string& settings) {
  if (reply.body) {
    if (auto* outcome = std::get_if<CaseOutcome>(&*reply.body)) return std::move(outcome->result);
    const auto* refusal = std::get_if<Refusal>(&*reply.body);
    reply.loss.reason = refusal != nullptr ? refusal->message : "the worker answered another kind of request";
  }
  const Loss& loss = reply.loss;
  Json result = result_json(parse_case(Json::parse(settings)), {loss.status, loss.reason});
  if (!loss.signal.empty()) result["signal"] = loss.signal;
  if (loss.status != Status::error) result["output"] = loss.output;
  return result;
}

/// A timeout that suits small cases must still let a sound driver start and compile its probes.
double WorkerProcess::time_allowed(const RequestBody& request) const {
  constexpr double kLeastForPlugins = 2;
  constexpr double kLeastForDrivers = 10;
  constexpr double kLeastForCeilings = 30;
  if (std::holds_alternative<RunCase>(request)) return supervision_.timeout_seconds;
  const double to_load = options_.backends.plugins.empty() ? kLeastForDrivers : kLeastForPlugins;
  return std::max(supervision_.timeout_seconds,
                  std::holds_alternative<MeasureCeilings>(request) ? kLeastForCeilings : to_load);
}

std::unique_ptr<WorkerProcess> make_worker(const WorkerOptions& options, const Supervision& supervision) {
  if (supervision.make_remote) return supervision.make_remote(options, supervision);
  return std::make_unique<WorkerProcess>(options, supervision);
}

std::unique_ptr<Streams> WorkerProcess::start(WorkerOptions& options) {
  // Idle OpenMP threads that spin would slow the other workers; when timing, there are none.
  if (!options.timing) setenv("OMP_WAIT_POLICY", "passive", 0);
  return std::make_unique<Transport>(options.oclgrind ? under_oclgrind(supervision_.command) : supervision_.command);
}

void WorkerProcess::stop() {
  streams_.reset();
  replies_ = {};
  busy_ = false;
}

void WorkerProcess::send(RequestBody request) {
  if (streams_ && streams_->has_ended()) WorkerProcess::stop();  // It died while idle, which is no case's fault.
  if (!streams_) {
    WorkerOptions options = options_;
    streams_ = start(options);
    streams_->write(encode_request({0, SetUp{std::move(options)}}) + "\n");
  }
  output_.clear();
  last_words_.clear();
  busy_ = true;
  seconds_allowed_ = seconds_for_request_ = time_allowed(request);
  seconds_waited_ = 0;
  since_poll_ = {};
  streams_->write(encode_request({++request_id_, std::move(request)}) + "\n");
}

void WorkerProcess::keep_output(const std::string& text) {
  if (supervision_.echo_output) show(stderr, printable(text));
  output_ += text;
  output_.erase(0, output_.size() - std::min(output_.size(), kOutputKept));
}

bool WorkerProcess::receive() {
  Received received = streams_->read();
  if (!received.printed.empty()) keep_output(localized(std::move(received.printed)));
  replies_.append(received.replies);
  return received.is_over;
}

WorkerReply WorkerProcess::lose(Status status, std::string reason) {
  const int ending = streams_->end();
  receive();
  WorkerProcess::stop();
  Loss loss{status, std::move(reason), "", output_};
  if (loss.reason.empty() && WIFSIGNALED(ending)) {
    const char* name = sigabbrev_np(WTERMSIG(ending));
    loss.signal = name != nullptr ? std::string("SIG") + name : std::to_string(WTERMSIG(ending));
    loss.reason = fmt::format("the worker died of signal {} ({})", loss.signal, strsignal(WTERMSIG(ending)));
  } else if (loss.reason.empty()) {
    loss.reason = fmt::format("the worker exited with code {}", WEXITSTATUS(ending));
  }
  if (!last_words_.empty()) loss.reason = last_words_ + "; " + loss.reason;
  return {std::nullopt, std::move(loss), seconds_waited_};
}

/// Replies to other requests are dropped.
std::optional<ReplyBody> WorkerProcess::take_answer() {
  while (const std::optional<std::string> line = replies_.take_line()) {
    std::optional<Reply> reply = decode_reply(localized(*line));
    if (!reply) {
      if (!line->empty()) keep_output(*line + "\n");
    } else if (const auto* words = std::get_if<LastWords>(&reply->body)) {
      last_words_ = words->text;
    } else if (const auto* loading = std::get_if<Loading>(&reply->body)) {
      seconds_waited_ = 0;
      seconds_allowed_ = std::max(seconds_for_request_, loading->is_over ? 0 : kLeastForImports);
    } else if (reply->id == request_id_) {
      return std::move(reply->body);
    }
  }
  if (replies_.size() > kLongestReply) throw ProtocolError("a message without end");
  return std::nullopt;
}

void WorkerProcess::explain_oclgrind_error(ReplyBody& answer) {
  auto* outcome = std::get_if<CaseOutcome>(&answer);
  if (outcome == nullptr || outcome->result["status"] != to_string(Status::error)) return;
  receive();
  Json& reason = outcome->result["reason"];
  if (const std::string refusal = oclgrind_refusal(output_); !refusal.empty())
    reason = refusal + "; " + reason.get<std::string>();
}

std::optional<WorkerReply> WorkerProcess::poll() try {
  // A longer gap means that this process was suspended or blocked, and the worker may well have been too.
  seconds_waited_ += std::min(std::exchange(since_poll_, {}).seconds(), 1.5 * kSecondsBetweenPolls);
  const bool is_over = receive();
  if (std::optional<ReplyBody> answer = take_answer()) {
    busy_ = false;
    if (options_.oclgrind) explain_oclgrind_error(*answer);
    return WorkerReply{.body = std::move(answer), .seconds = seconds_waited_};
  }
  if (is_over) return lose(Status::crashed);
  // A link that has gone silent is no kernel's fault.
  if (seconds_waited_ - streams_->seconds_unheard() <= seconds_allowed_) return std::nullopt;
  return lose(Status::timeout, fmt::format("{} {} s", kTimeoutReason, seconds_allowed_));
} catch (const ProtocolError& error) {
  return lose(Status::error, fmt::format("from the worker: {}", error.what()));
}

double WorkerProcess::watch(std::vector<pollfd>& watched) const {
  if (!busy_) return kSecondsBetweenPolls;
  if (streams_->watch(watched)) return 0;
  return seconds_waited_ <= seconds_allowed_ ? seconds_allowed_ - seconds_waited_ : kSecondsBetweenPolls;
}

void WorkerProcess::wait_for_any(std::span<WorkerProcess* const> workers) {
  std::vector<pollfd> watched;
  double seconds = kSecondsBetweenPolls;
  for (const WorkerProcess* worker : workers) seconds = std::min(seconds, worker->watch(watched));
  if (seconds > 0) wait_for(watched, seconds);
}

WorkerReply WorkerProcess::ask(RequestBody request) {
  send(std::move(request));
  for (const std::array workers{this};; wait_for_any(workers)) {
    if (std::optional<WorkerReply> reply = poll()) return std::move(*reply);
  }
}

ReplyBody WorkerProcess::answer_to(RequestBody request) {
  std::string activity = activity_of(request);
  if (const Words& plugins = options_.backends.plugins; !plugins.empty())
    activity += ", with plugin " + join(plugins, " and ");
  WorkerReply reply = ask(std::move(request));
  if (const Loss& loss = reply.loss; !reply.body) {
    throw std::runtime_error(
        fmt::format("{}: {}{}{}", activity, loss.reason, loss.output.empty() ? "" : "\n", loss.output));
  }
  const auto* refusal = std::get_if<Refusal>(&*reply.body);
  if (refusal == nullptr) return std::move(*reply.body);
  if (refusal->cause == Refusal::Cause::bad_input) throw InputError("{}", refusal->message);
  if (refusal->cause == Refusal::Cause::absent) throw NothingToRun(refusal->message);
  throw std::runtime_error(refusal->message);
}

}  // namespace layercheck
