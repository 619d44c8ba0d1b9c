#include "app/runner/worker.hpp"

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "app/judge/check_case.hpp"
#include "app/judge/dump.hpp"
#include "app/judge/watched_buffer.hpp"
#include "app/runner/case_files.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/fault_handler.hpp"
#include "app/runner/oclgrind.hpp"
#include "app/runner/python_worker.hpp"
#include "app/runner/returned_case.hpp"
#include "app/runner/supervisor_link.hpp"
#include "backends/registry.hpp"
#include "core/file.hpp"
#include "core/float_mode.hpp"

namespace layercheck {
namespace {

/// Empty if it has been deleted.
std::filesystem::path working_folder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

/// Or a case that crashes would seem to have left the output of an earlier run.
void remove_earlier_dump(const Case& item, const std::filesystem::path& folder) {
  std::error_code absent;
  for (const std::filesystem::path& file : dumped_files(item)) std::filesystem::remove(folder / file, absent);
}

/// A kernel that is timed repays a program of its own, however small its case.
BackendOptions backend_options(const WorkerOptions& options) {
  BackendOptions backends = options.backends;
  if (options.timing) backends.settings.try_emplace("opencl.specialize", "all");
  return backends;
}

class Worker {
 public:
  explicit Worker(WorkerOptions options) : options_(std::move(options)), backends_(backend_options(options_)) {
    if (!options_.oclgrind) return;
    oclgrind_ = &OclgrindLog::of_this_process();
    make_device_buffers_exact();
  }

  ReplyBody answer(const RequestBody& request) {
    try {
      if (!options_.cores.empty() && !is_confined_) confine_to(options_.cores);
      is_confined_ = true;
      reset_float_mode();
      return std::visit([this](const auto& body) -> ReplyBody { return this->answer_for(body); }, request);
    } catch (const InputError& error) {
      return Refusal{Refusal::Cause::bad_input, error.what()};
    } catch (const NothingToRun& error) {
      return Refusal{Refusal::Cause::absent, error.what()};
    } catch (const std::exception& error) {
      return Refusal{Refusal::Cause::failure, error.what()};
    }
  }

 private:
  static Refusal answer_for(const SetUp& /*request*/) { return {Refusal::Cause::failure, "a worker is set up once"}; }

  BackendList answer_for(const ListBackends& request) const {
    if (request.name == "every") return {backends_.all_names(), BackendRegistry::hint()};
    if (options_.oclgrind && backends_.searches_devices(request.name)) return {{"opencl"}};
    return {request.name == "default" ? backends_.default_names()
                                      : BackendRegistry::expand(backends_.own_name(request.name)),
            backends_.searches_devices(request.name) ? BackendRegistry::hint() : ""};
  }

  DeviceInfo answer_for(const DescribeDevice& request) {
    if (request.backend == kFileBackend) return {"an output computed elsewhere", "file", ""};
    Backend& backend = backends_.open(request.backend);
    if (options_.oclgrind && !backend.device().is_host() && !is_oclgrind(backend.info()))
      throw NothingToRun("--oclgrind: the simulator did not take the place of the OpenCL driver");
    return backend.info();
  }

  Ceilings answer_for(const MeasureCeilings& request) {
    return backends_.open(request.backend).device().measure_ceilings();
  }

  SupportTable answer_for(const ListSupport& request) { return {support_rows(backends_.open(request.backend))}; }
  static HostInfo answer_for(const DescribeHost& /*request*/) { return host_info(); }
  Software answer_for(const DescribeSoftware& /*request*/) const { return software_in_use(options_.backends.plugins); }

  CaseOutcome answer_for(const RunCase& request) {
    const Case item = parse_case(Json::parse(request.settings));
    const CheckOptions options{options_.memory_checks, options_.timing,
                               request.dump.empty() ? "" : first_folder_ / request.dump};
    if (!options.dump.empty()) remove_earlier_dump(item, options.dump);
    if (request.reopen_backend) backends_.close(request.backend);
    if (oclgrind_ != nullptr) oclgrind_->start_case();
    CaseResult result;
    try {
      result = check(item, request, options);
    } catch (const std::bad_alloc&) {
      result.reason = "out of memory";
    } catch (const std::exception& error) {
      result.reason = error.what();
    }
    if (oclgrind_ != nullptr) oclgrind_->judge(result);
    if (!request.keep_reference) data_.reset();

    Json entry = result_json(item, result);
    if (result.timing) entry["timing"] = timing_of(item, result, request);
    if (!options.dump.empty() && std::filesystem::is_directory(options.dump))
      replace_file(options.dump / "params.json", to_text(entry["params"], 2) + "\n");
    return {std::move(entry)};
  }

  CaseResult check(const Case& item, const RunCase& request, const CheckOptions& options) {
    if (std::string reason = impossible_reason(item); !reason.empty()) return {Status::unsupported, std::move(reason)};
    if (!request.obstacle.empty()) {
      std::string reason = request.backend == kFileBackend
                               ? ""
                               : early_refusal(backends_.open(request.backend, item.opencl_kernel), item);
      if (reason.empty() || options_.require_support) return {Status::error, request.obstacle};
      return {Status::unsupported, std::move(reason)};
    }
    if (!data_ || request.reference_key != reference_key_) data_.emplace(item, options_.samples);
    reference_key_ = request.reference_key;
    CaseResult result = request.backend == kFileBackend ? check_returned_case(item, *data_, options)
                                                        : run_kernel(item, request, options);
    if (options_.require_support && result.status == Status::unsupported) {
      result.status = Status::failed;
      result.reason = "support is required, and the backend declined: " + result.reason;
    }
    return result;
  }

  CaseResult run_kernel(const Case& item, const RunCase& request, const CheckOptions& options) {
    Backend& backend = backends_.open(request.backend, item.opencl_kernel);
    install_fault_handler();
    reset_float_mode();  // A driver may have just been loaded.
    CaseResult result = check_on_backend(item, *data_, backend, options);
    if (options_.oclgrind) backend.device().finish();  // Or what is still queued would run in the next case.
    if (result.status == Status::failed && !backend.suspicion().empty()) result.reason += "; " + backend.suspicion();
    return result;
  }

  Json timing_of(const Case& item, const CaseResult& result, const RunCase& request) {
    if (request.backend == kFileBackend) return returned_timing_json(item, result);
    const DeviceInfo device = backends_.open(request.backend, item.opencl_kernel).info();
    Json timing = timing_json(item, result, options_, device, request.ceilings);
    if (request.ceilings.gflops.empty() && request.ceilings.gbytes_per_s == 0) timing.erase("roofline");
    if (const auto cores = device.details.find("cores"); cores != device.details.end()) {
      timing["cores"] = cores->second;
      timing["processor"] = device.name;
    }
    return timing;
  }

  WorkerOptions options_;
  std::filesystem::path first_folder_ = working_folder();  ///< A plugin may move to another.
  bool is_confined_ = false;
  OclgrindLog* oclgrind_ = nullptr;
  BackendRegistry backends_;
  std::string reference_key_;
  std::optional<CaseData> data_;
};

void set_up_process() {
  prctl(PR_SET_NAME, "layercheck");
  // Schedulers signal every process of a job. The supervisor then writes its report and ends the workers itself.
  std::signal(SIGTERM, SIG_IGN);
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGPIPE, SIG_DFL);  // As the programs that a plugin starts expect.
  // Reuse large blocks from case to case: fresh pages cost more than the reference's arithmetic.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

}  // namespace

void serve_supervisor(std::string unread) {
  constexpr const char* kNotForPeople = "layercheck starts its workers itself";
  if (isatty(STDIN_FILENO) != 0) throw InputError("{}", kNotForPeople);
  set_up_process();
  SupervisorLink link(std::move(unread));
  std::optional<Request> request = link.receive();
  if (!request || !std::holds_alternative<SetUp>(request->body)) throw InputError("{}", kNotForPeople);
  const WorkerOptions options = std::get<SetUp>(request->body).options;
  Worker worker(options);
  while ((request = link.receive())) {
    SupervisorLink::send({request->id, must_become_python(options, request->body)
                                           ? become_python(options, *request, link)
                                           : worker.answer(request->body)});
  }
}

}  // namespace layercheck
