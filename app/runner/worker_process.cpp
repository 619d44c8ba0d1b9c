#include "app/runner/worker_process.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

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
constexpr int kMostBlocksPerPoll = 32;  // A worker that writes without end must still time out.

bool is_readable(const Descriptor& descriptor) {
  pollfd watched{descriptor.get(), POLLIN, 0};
  return ::poll(&watched, 1, 0) > 0;
}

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

void WorkerProcess::stop() {
  transport_.reset();
  unsent_.clear();
  replies_ = {};
  busy_ = false;
}

void WorkerProcess::send(RequestBody request) {
  if (transport_ && transport_->has_ended()) stop();  // It died while idle, which is no case's fault.
  if (!transport_) {
    // Idle OpenMP threads that spin would slow the other workers; when timing, there are none.
    if (!options_.timing) setenv("OMP_WAIT_POLICY", "passive", 0);
    transport_.emplace(options_.oclgrind ? under_oclgrind(supervision_.command) : supervision_.command);
    unsent_ = encode_request({0, SetUp{options_}}) + "\n";
  }
  output_.clear();
  last_words_.clear();
  busy_ = true;
  seconds_allowed_ = seconds_for_request_ = time_allowed(request);
  seconds_waited_ = 0;
  since_poll_ = {};
  unsent_ += encode_request({++request_id_, std::move(request)}) + "\n";
  flush_requests();
}

void WorkerProcess::flush_requests() {
  if (unsent_.empty()) return;
  const ssize_t count = write(transport_->requests.get(), unsent_.data(), unsent_.size());
  if (count > 0) unsent_.erase(0, count);
  if (count < 0 && errno == EPIPE) unsent_.clear();  // The worker is gone, as poll will find.
}

void WorkerProcess::keep_output(const std::string& text) {
  if (supervision_.echo_output) show(stderr, printable(text));
  output_ += text;
  output_.erase(0, output_.size() - std::min(output_.size(), kOutputKept));
}

void WorkerProcess::drain_output() {
  LineBuffer printed;
  for (int i = 0; i < kMostBlocksPerPoll && is_readable(transport_->printed); ++i) {
    if (!printed.read_from(transport_->printed.get())) transport_->printed = {};
  }
  if (printed.size() > 0) keep_output(printed.take_rest());
}

WorkerReply WorkerProcess::lose(Status status, std::string reason) {
  const int ending = transport_->end();
  drain_output();
  stop();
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
    std::optional<Reply> reply = decode_reply(*line);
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
  drain_output();
  Json& reason = outcome->result["reason"];
  if (const std::string refusal = oclgrind_refusal(output_); !refusal.empty())
    reason = refusal + "; " + reason.get<std::string>();
}

std::optional<WorkerReply> WorkerProcess::poll() try {
  // A longer gap means that this process was suspended or blocked, and the worker may well have been too.
  seconds_waited_ += std::min(std::exchange(since_poll_, {}).seconds(), 1.5 * kSecondsBetweenPolls);
  const bool has_ended = !is_readable(transport_->replies) && transport_->has_ended();
  flush_requests();
  drain_output();
  for (int i = 0; i < kMostBlocksPerPoll && is_readable(transport_->replies); ++i) {
    if (!replies_.read_from(transport_->replies.get())) return lose(Status::crashed);
    if (std::optional<ReplyBody> answer = take_answer()) {
      busy_ = false;
      if (options_.oclgrind) explain_oclgrind_error(*answer);
      return WorkerReply{.body = std::move(answer), .seconds = seconds_waited_};
    }
  }
  if (has_ended) return lose(Status::crashed);
  if (seconds_waited_ <= seconds_allowed_) return std::nullopt;
  return lose(Status::timeout, fmt::format("{} {} s", kTimeoutReason, seconds_allowed_));
} catch (const ProtocolError& error) {
  return lose(Status::error, fmt::format("from the worker: {}", error.what()));
}

void WorkerProcess::wait_for_any(std::span<WorkerProcess* const> workers) {
  std::vector<pollfd> watched;
  double seconds = kSecondsBetweenPolls;
  for (const WorkerProcess* worker : workers) {
    if (!worker->busy_) continue;
    const Transport& transport = *worker->transport_;
    watched.push_back({transport.replies.get(), POLLIN, 0});
    watched.push_back({transport.printed.get(), POLLIN, 0});
    if (!worker->unsent_.empty()) watched.push_back({transport.requests.get(), POLLOUT, 0});
    seconds = std::min(seconds, worker->seconds_allowed_ - worker->seconds_waited_);
  }
  ::poll(watched.data(), watched.size(), static_cast<int>(std::max(seconds, 0.0) * 1000) + 1);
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
