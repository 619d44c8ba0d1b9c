#include "app/remote/remote_worker.hpp"

#include "app/judge/dump.hpp"
#include "app/remote/shipping.hpp"
#include "app/runner/scheduler.hpp"
#include "backends/registry.hpp"

namespace layercheck::remote {
namespace {

/// Empty if the request is about none.
std::string backend_of(const RequestBody& request) {
  if (const auto* list = std::get_if<ListBackends>(&request)) return list->name;
  return std::visit(
      [](const auto& body) -> std::string {
        if constexpr (requires { body.backend; }) return body.backend;
        return {};
      },
      request);
}

WorkerOptions for_judging_files(WorkerOptions options) {
  options.cores.clear();
  options.backends.plugins.clear();
  return options;
}

class RemoteWorker final : public WorkerProcess {
 public:
  RemoteWorker(std::shared_ptr<Machine> machine, const WorkerOptions& options, const Supervision& supervision)
      : WorkerProcess(options, supervision),
        machine_(std::move(machine)),
        host_options_(options),
        on_host_(for_judging_files(options), supervision) {}
  ~RemoteWorker() override { machine_->note_end(this); }

  void send(RequestBody request) override {
    // An output that was computed elsewhere is judged where it lies.
    if (backend_of(request) == kFileBackend) return on_host_.send(std::move(request));
    request_ = std::move(request);
    cuts_ = 0;
    cuts_while_running_ = 0;
    advance();
  }

  bool is_busy() const override { return request_ || on_host_.is_busy(); }

  std::optional<WorkerReply> poll() override {
    if (on_host_.is_busy()) return on_host_.poll();
    if (!reply_) advance();
    // What an interruption cuts short is left out of a sweep, which stops polling.
    if (!reply_ || std::exchange(holds_reply_back_, false)) return std::nullopt;
    if (is_gone_) give_up_schedules();
    machine_->note_end(this);
    request_.reset();
    return std::exchange(reply_, std::nullopt);
  }

  double watch(std::vector<pollfd>& watched) const override {
    if (on_host_.is_busy()) return on_host_.watch(watched);
    const bool is_due = reply_ || (request_ && !WorkerProcess::is_busy() && machine_->is_turn_of(this));
    return is_due ? 0 : WorkerProcess::watch(watched);
  }

  void stop() override {
    WorkerProcess::stop();
    on_host_.stop();
    machine_->note_end(this);
    request_.reset();
    reply_.reset();
  }

 private:
  std::unique_ptr<Streams> start(WorkerOptions& options) override {
    Words environment = ship_options(*device_, machine_->bundle(), options);
    if (!options.timing) environment.insert(environment.end(), {"OMP_WAIT_POLICY", "passive"});
    return device_->start_worker(std::move(environment));
  }

  std::string localized(std::string text) const override { return device_->localized(std::move(text)); }

  void advance() try {
    if (!WorkerProcess::is_busy()) return begin();
    if (std::optional<WorkerReply> reply = WorkerProcess::poll()) finish(std::move(*reply));
  } catch (const LinkLost& error) {
    note_cut(error.what());
  } catch (const DeviceGone& error) {
    holds_reply_back_ = was_interrupted();
    is_gone_ = true;
    reply_ = {.loss = {Status::error, error.what()}};
  } catch (const InputError& error) {
    reply_ = {.body = Refusal{Refusal::Cause::bad_input, error.what()}};
  } catch (const std::runtime_error& error) {
    reply_ = {.body = Refusal{Refusal::Cause::failure, error.what()}};
  }

  void begin() {
    if (!machine_->is_turn_of(this)) return;
    device_ = machine_->connection();
    if (!machine_->is_turn_of(this)) return;  // The link may have turned out to be lost.
    machine_->note_start(this);
    RequestBody request = *request_;
    if (auto* run = std::get_if<RunCase>(&request)) {
      if (run->reopen_backend) ship_changed_options(*device_, host_options_);
      run->settings = ship_case(*device_, case_files_, run->settings);
      if (!run->dump.empty()) run->dump = device_->path_of(dump_place());
    }
    device_->send(machine_->needs_of_backend(backend_of(request)));
    WorkerProcess::send(std::move(request));
  }

  void finish(WorkerReply reply) {
    auto* outcome = reply.body ? std::get_if<CaseOutcome>(&*reply.body) : nullptr;
    const auto* run = std::get_if<RunCase>(&*request_);
    if (run != nullptr && !run->dump.empty()) fetch_dump(*run, outcome);
    if (outcome != nullptr && cuts_while_running_ > 0)
      outcome->result["warnings"].push_back("the link to the device was lost while this case ran, so it ran again");
    reply_ = std::move(reply);
  }

  Path dump_place() const { return fmt::format("dump-{}", static_cast<const void*>(this)); }

  void fetch_dump(const RunCase& run, const CaseOutcome* outcome) {
    const std::vector<Path> names = dumped_files(parse_case(Json::parse(run.settings)));
    std::error_code absent;
    for (const Path& name : names) std::filesystem::remove(run.dump / name, absent);
    device_->fetch(dump_place(), run.dump, names);
    const Path params = Path(run.dump) / "params.json";  // The device's has its own paths.
    if (outcome != nullptr && std::filesystem::exists(params, absent))
      replace_file(params, to_text(outcome->result["params"], 2) + "\n");
  }

  void note_cut(const std::string& cause) {
    constexpr int kMostCuts = 4;
    cuts_while_running_ += WorkerProcess::is_busy() ? 1 : 0;
    WorkerProcess::stop();
    holds_reply_back_ = was_interrupted();
    if (cuts_while_running_ == 2) {
      reply_ = {.loss = {Status::crashed,
                         "the link to the device was lost while this ran, and again when it ran alone, so it may "
                         "bring the device down: " +
                             cause}};
    } else if (++cuts_ == kMostCuts) {
      reply_ = {.loss = {Status::error, "the link to the device keeps breaking: " + cause}};
    }
  }

  std::shared_ptr<Machine> machine_;
  WorkerOptions host_options_;
  WorkerProcess on_host_;
  CaseFiles case_files_;
  std::shared_ptr<Connection> device_;  ///< That of the latest request.
  std::optional<RequestBody> request_;  ///< Until its reply is taken.
  std::optional<WorkerReply> reply_;
  int cuts_ = 0;
  int cuts_while_running_ = 0;
  bool holds_reply_back_ = false;
  bool is_gone_ = false;
};

}  // namespace

std::unique_ptr<WorkerProcess> make_remote_worker(std::shared_ptr<Machine> machine, const WorkerOptions& options,
                                                  const Supervision& supervision) {
  return std::make_unique<RemoteWorker>(std::move(machine), options, supervision);
}

}  // namespace layercheck::remote
