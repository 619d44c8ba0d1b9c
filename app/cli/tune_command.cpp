#include "app/cli/tune_command.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "app/cli/remote_flags.hpp"
#include "app/config/flags.hpp"
#include "app/report/output_paths.hpp"
#include "app/report/style.hpp"
#include "app/runner/plan.hpp"
#include "app/runner/scheduler.hpp"
#include "app/runner/worker_process.hpp"
#include "backends/opencl/tuning_search.hpp"
#include "core/file.hpp"
#include "core/spelling.hpp"

namespace layercheck {
namespace {

using TunedSizes = std::map<std::string, Shape>;

/// Checks and times candidates. One worker serves them all, so that a case's reference is computed once.
class CandidateTrials {
 public:
  CandidateTrials(std::string backend, std::filesystem::path scratch_file, const Supervision& supervision)
      : backend_(std::move(backend)),
        scratch_file_(std::move(scratch_file)),
        worker_(make_worker(worker_options(), supervision)) {}
  CandidateTrials(const CandidateTrials&) = delete;
  CandidateTrials& operator=(const CandidateTrials&) = delete;
  ~CandidateTrials() {
    std::error_code ignored;
    std::filesystem::remove(scratch_file_, ignored);
  }

  /// The median in microseconds. Throws std::runtime_error with the reason if the case does not pass.
  double time(const PlannedCase& item, const TunedSizes& sizes) {
    replace_file(scratch_file_, opencl::tuning_file_text("a trial", sizes));
    const RunCase request{item.settings, backend_, item.id, /*keep_reference=*/true, /*reopen_backend=*/true};
    const Json entry = result_of(worker_->ask(request), item.settings);
    if (entry.contains("timing")) return entry["timing"]["median_us"].get<double>();
    const std::string reason = entry["reason"].get<std::string>();
    // Sizes that the device lacks room for are refused before anything runs. Any other error may have broken the
    // driver.
    const std::string refusal = scratch_file_.string() + ":";
    if (reason.starts_with(refusal)) throw std::runtime_error(split(reason, ':').back());
    worker_->stop();
    throw std::runtime_error(entry["status"].get<std::string>() + ": " + split(reason, '\n').front());
  }

 private:
  WorkerOptions worker_options() const {
    return {.backends = {.settings = {{"opencl.tuning", scratch_file_.string()}}},
            .memory_checks = false,
            .timing = TimingOptions{.cold_cache = true}};
  }

  std::string backend_;
  std::filesystem::path scratch_file_;
  std::unique_ptr<WorkerProcess> worker_;
};

class TuneCommand {
 public:
  std::vector<Option> flags() {
    std::vector<Option> result{
        {"--backend", &backend_, "NAME", "the OpenCL device [opencl]"},
        {"--output", &output_, "FILE", "where to save the result [the file that later runs on the device read]"},
        {"--only", &only_, "ENTRY", "tune only this entry, such as gemm.large; the others get their defaults"},
        {"--timeout", &timeout_seconds_, "SECONDS", "per trial [600]", 0.001, 1e6}};
    for (Option& option : remote_.flags()) result.push_back(std::move(option));
    return result;
  }

  ExitCode run() {
    if (!is_listed(split(backend_, ':').front(), "opencl gpu")) {
      throw InputError(R"(--backend: only OpenCL devices have sizes to tune, not "{}")", backend_);
    }
    const Supervision supervision = remote_.supervision(timeout_seconds_);
    std::unique_ptr<WorkerProcess> worker =
        make_worker({.backends = {.settings = {{"opencl.tuning", "none"}}}}, supervision);
    if (lowercase(backend_).starts_with("gpu"))
      backend_ = worker->call(ListBackends{lowercase(backend_)}).names.front();
    DeviceInfo device = worker->call(DescribeDevice{lowercase(backend_)});
    worker.reset();
    const std::string& name = device.name;
    device_class_ = device.details["tuning_class"];
    const std::vector<opencl::TuningSearch> searches = chosen_searches(device.details["vendor_paths"]);
    const std::filesystem::path path =
        output_.empty() ? opencl::saved_tuning_path(name) : std::filesystem::path(output_);
    if (path.empty()) throw InputError("neither HOME nor XDG_CACHE_HOME is set; name a file with --output");
    if (output_.empty()) std::filesystem::create_directories(path.parent_path());
    const OutputClaim claim({path.string()});
    check_not_a_report(path);
    CandidateTrials trials(lowercase(backend_), fmt::format("{}.trial-{}", path.string(), getpid()), supervision);

    show(stdout, fmt::format("Tuning {}\n", printable_line(name)));
    TunedSizes winners;
    for (const opencl::TuningSearch& search : searches) {
      const Shape winner = best_candidate(search, trials);
      if (winner.empty()) throw std::runtime_error("no size of " + search.name + " passed; nothing was saved");
      winners[search.name] = winner;
    }
    replace_file(path, opencl::tuning_file_text(name, winners, device.details["driver_identity"]));
    show(stdout,
         fmt::format("Saved {}\n{}\n", printable(path.string()),
                     output_.empty() ? "Later runs on this device use it; --backend-option opencl.tuning=none does not."
                                     : "Use it with --backend-option opencl.tuning=" + printable(shell_word(output_))));
    return kExitPassed;
  }

 private:
  std::vector<opencl::TuningSearch> chosen_searches(const std::string& vendor_paths) const {
    std::vector<opencl::TuningSearch> all = opencl::tuning_searches(device_class_, vendor_paths);
    if (only_.empty()) return all;
    Words names;
    for (const opencl::TuningSearch& search : all) names.push_back(search.name);
    std::vector<opencl::TuningSearch> chosen;
    for (const std::string& name : split(join(only_, ","), ',')) {
      chosen.push_back(all[find_word("entry for this device", name, names)]);
    }
    return chosen;
  }

  /// Empty if none passed. The default goes first, and stays unless another is faster by more than noise.
  Shape best_candidate(const opencl::TuningSearch& search, CandidateTrials& trials) const {
    constexpr double kNoise = 1.02;
    std::vector<Shape> candidates = search.candidates;
    const Shape usual = opencl::default_tuning(device_class_, search.name);
    std::erase(candidates, usual);
    candidates.insert(candidates.begin(), usual);
    std::vector<double> totals(candidates.size());
    for (const std::string& flags : search.cases) {
      const PlannedCase item = plan_cases(tests_from_words(split(flags, ' ')), {}).front();
      show(stdout, fmt::format("\n{}, on {}\n", search.name, item.id));
      for (std::size_t i = 0; i < candidates.size(); ++i)
        totals[i] += try_candidate(search, candidates[i], item, trials);
    }
    totals.front() /= kNoise;
    const auto best = std::min_element(totals.begin(), totals.end());
    if (std::isinf(*best)) return {};
    const Shape& winner = candidates[best - totals.begin()];
    show(stdout, fmt::format("  best: {}{}\n", to_string(winner), winner == usual ? " (the default)" : ""));
    return winner;
  }

  double try_candidate(const opencl::TuningSearch& search, const Shape& candidate, const PlannedCase& item,
                       CandidateTrials& trials) const {
    TunedSizes sizes = search.held_back;
    sizes[search.name] = candidate;
    for (const std::string& rival : search.rivals) sizes[rival] = candidate;
    double microseconds = HUGE_VAL;
    std::string outcome;
    try {
      microseconds = trials.time(item, sizes);
      outcome = fmt::format("{:.1f} us", microseconds);
    } catch (const std::runtime_error& error) {
      if (was_interrupted()) throw;
      outcome = "left out: " + printable_line(error.what());
    }
    show(stdout, fmt::format("  {:<22}{}\n", to_string(candidate), outcome));
    return microseconds;
  }

  std::string backend_ = "opencl";
  std::string output_;
  Words only_;
  double timeout_seconds_ = 600;
  RemoteFlags remote_;
  std::string device_class_;
};

}  // namespace

Command tune_command() {
  const auto state = std::make_shared<TuneCommand>();
  return {"tune", "Find the fastest tile and work-group sizes for an OpenCL device", state->flags(),
          [state] { return state->run(); },
          "Examples:\n"
          "  layercheck tune\n"
          "  layercheck tune --backend opencl:mali --only gemm.large --output mali.txt"};
}

}  // namespace layercheck
