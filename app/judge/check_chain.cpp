#include "app/judge/check_chain.hpp"

#include <algorithm>
#include <future>

#include "app/judge/chain_data.hpp"
#include "app/judge/check_case.hpp"
#include "app/judge/kernel_buffers.hpp"
#include "app/judge/revealing_fill.hpp"
#include "app/judge/timed/judged_timing.hpp"
#include "app/judge/trial.hpp"
#include "app/timing/stopwatch.hpp"

namespace layercheck {
namespace {

/// The chain's input, then each step's output; all row-major.
using ChainTensors = std::vector<Tensor>;

class ChainCheck {
 public:
  ChainCheck(const Case& item, Backend& backend, const CheckOptions& options)
      : item_(item),
        backend_(backend),
        device_(backend.device()),
        options_(options),
        data_(item),
        chain_(data_.chain()),
        managed_(backend, chain_.memory, chain_.pools) {}

  CaseResult run() {
    if (const std::string reason = unsupported_reason(); !reason.empty()) return {Status::unsupported, reason};
    if (!options_.dump.empty()) data_.dump_inputs(options_.dump);
    const Stopwatch preparing;
    configure(chain_.shape[0]);
    device_.finish();
    const double prepare_seconds = preparing.seconds();
    const Shape batches = chain_.batch_sequence();
    const bool passed = std::all_of(batches.begin(), batches.end(), [this](int64_t batch) { return passes_at(batch); });
    std::optional<Timing> timing;
    try {
      if (passed && options_.timing) timing = time_chain(*options_.timing, prepare_seconds);
    } catch (const TimingFault& fault) {
      fail_timed_runs(result_, fault);
    }
    if (result_.status == Status::passed) result_.warnings = warnings_;

    Words implementations;
    for (std::size_t step = 0; step < chain_.steps.size(); ++step)
      implementations.push_back(managed_.kernel(step).implementation());
    result_.implementation = join(implementations, " + ");
    result_.quant = data_.quantization();
    result_.memory = managed_.memory();
    result_.timing = std::move(timing);
    return std::move(result_);
  }

 private:
  std::string step_name(std::size_t step) const {
    return fmt::format(R"(step "{}" ({}))", chain_.steps[step].name, chain_.steps[step].layer->name());
  }
  const TensorDesc& output_desc(std::size_t step) const { return managed_.links()[step].problem.output.desc; }

  Criterion criterion_of(std::size_t step) const {
    return {managed_.kernel(step).declarations().add(item_.declares), item_.tolerance};
  }

  std::string unsupported_reason() const {
    const std::vector<ChainLink> links = data_.links(chain_.shape[0]);
    for (std::size_t step = 0; step < links.size(); ++step) {
      std::string reason = links[step].problem.layer->impossible_reason(item_.dtype);
      if (reason.empty()) reason = backend_.unsupported_reason(links[step].problem);
      if (!reason.empty()) return step_name(step) + ": " + reason;
    }
    return {};
  }

  void configure(int64_t batch) {
    if (std::exchange(batch_, batch) != batch) managed_.configure(data_.links(batch), data_.constants());
  }

  bool fail(const std::string& place, const std::string& cause) {
    result_.status = Status::failed;
    result_.reason = fmt::format("{} at batch {}: {}", place, batch_, cause);
    return false;
  }

  bool passes_at(int64_t batch) {
    configure(batch);
    std::vector<ChainTensors> pools(chain_.pools);
    for (ChainTensors& tensors : pools) {
      tensors.push_back(data_.input(batch, round_));
      for (std::size_t step = 0; step < chain_.steps.size(); ++step) {
        if (!passes_unmanaged(step, tensors)) return false;
      }
      ++round_;
    }
    return matches_step_by_step(pools) && (pools.size() == 1 || matches_at_once(pools));
  }

  /// Adds the step's output to `tensors`. The result keeps the step that failed, or else came nearest to it.
  bool passes_unmanaged(std::size_t step, ChainTensors& tensors) {
    const ChainLink& link = managed_.links()[step];
    const Kernel& kernel = managed_.kernel(step);
    const Expectation expectation = data_.expect(step, link, tensors);
    const auto run_with = [&](Guard guard) {
      KernelBuffers buffers(device_, link.problem, kernel, guard);
      RunOutcome outcome = buffers.run(expectation.inputs(), Poison::all(kFirstPoison));
      for (std::string& fault : buffers.canary_faults()) outcome.faults.push_back(std::move(fault));
      return outcome;
    };
    RunOutcome outcome = run_with(options_.memory_checks ? Guard::after : Guard::none);
    if (options_.memory_checks && outcome.faults.empty()) outcome.faults = run_with(Guard::before).faults;
    const Criterion criterion = criterion_of(step);
    repeats_bits_ = repeats_bits_ && !criterion.declared.has(Rounding::nondeterministic);

    Comparison comparison = compare(expectation, outcome.output, criterion);
    const bool passed = comparison.passed && outcome.faults.empty();
    if (!options_.dump.empty() && !passed)
      dump_tensors(options_.dump / ("step-" + chain_.steps[step].name), expectation, &outcome.output);
    if (!options_.dump.empty() && round_ == 0 && step + 1 == chain_.steps.size())
      dump_outputs(options_.dump, expectation, &outcome.output);
    if (!passed || round_ == 0 || comparison.budget_used > result_.accuracy.value().comparison.budget_used) {
      keep(step, judged_result(item_, expectation, outcome.output, criterion, std::move(comparison), outcome.faults));
    }
    tensors.push_back(std::move(outcome.output));
    return result_.status == Status::passed || fail(step_name(step), std::string(result_.reason));
  }

  /// Every step says what the chain's own data hides from it.
  void keep(std::size_t step, CaseResult result) {
    if (round_ == 0) {
      if (is_generated(item_)) look_into_blind_spots(data_.step_alone(step), backend_, result);
      for (std::string& warning : result.warnings) warning.insert(0, step_name(step) + ": ");
      warn_of_blind_spots(result, step_name(step) + ": ");
      warnings_.insert(warnings_.end(), result.warnings.begin(), result.warnings.end());
    }
    if (result.status != Status::passed || !result_.accuracy ||
        result.accuracy.value().comparison.budget_used > result_.accuracy->comparison.budget_used)
      result_ = std::move(result);
  }

  void send_input(std::size_t pool, const Tensor& input) const {
    managed_.input(pool).write(laid_out(input, managed_.links().front().problem.input(), kSecondPoison).bytes());
  }

  bool holds(std::size_t pool, std::size_t step, const ChainTensors& unmanaged) const {
    return !repeats_bits_ ||
           same_bits(logical_values(read_stored(*managed_.arguments(pool, step).output, output_desc(step))),
                     unmanaged[step + 1]);
  }

  /// The pools take turns at each step, and all memory that is not alive holds poison.
  bool matches_step_by_step(const std::vector<ChainTensors>& pools) {
    const auto poison_freed = [&](std::size_t pool, std::size_t step) {
      for (Buffer* buffer : managed_.freed_after(pool, step)) poison_buffer(*buffer, kSecondPoison);
    };
    for (std::size_t pool = 0; pool < pools.size(); ++pool) {
      for (std::size_t step = 0; step < chain_.steps.size(); ++step) poison_freed(pool, step);
      poison_buffer(*managed_.arguments(pool, chain_.steps.size() - 1).output, kSecondPoison);
      send_input(pool, pools[pool].front());
    }
    for (std::size_t step = 0; step < chain_.steps.size(); ++step) {
      for (std::size_t pool = 0; pool < pools.size(); ++pool) managed_.kernel(step).run(managed_.arguments(pool, step));
      device_.finish();
      for (std::size_t pool = 0; pool < pools.size(); ++pool) {
        if (!holds(pool, step, pools[pool])) {
          return fail(step_name(step),
                      "its output in managed memory differs from the unmanaged run's: a kernel uses memory that is not "
                      "its own, or keeps state");
        }
        poison_freed(pool, step);
      }
    }
    return true;
  }

  /// On the host each pool gets a thread; a device queues them all before it is waited for.
  bool matches_at_once(const std::vector<ChainTensors>& pools) {
    const std::size_t last = chain_.steps.size() - 1;
    std::vector<std::future<void>> runs;
    for (std::size_t pool = 0; pool < pools.size(); ++pool)
      poison_buffer(*managed_.arguments(pool, last).output, kFirstPoison);
    for (std::size_t pool = 0; pool < pools.size(); ++pool) {
      runs.push_back(std::async(device_.is_host() ? std::launch::async : std::launch::deferred,
                                [this, pool] { managed_.run(pool); }));
    }
    for (std::future<void>& run : runs) run.get();
    device_.finish();
    for (std::size_t pool = 0; pool < pools.size(); ++pool) {
      if (!holds(pool, last, pools[pool]))
        return fail(fmt::format("pool {}", pool + 1),
                    "its output differs when the pools run at once: a kernel shares state between runs");
    }
    return true;
  }

  /// The steps from `first` to `last`, as one piece of timed work. Their inputs are those of `first`.
  TimedWork timed_steps(std::size_t first, std::size_t last, const ChainTensors& own, const ChainTensors& other) const {
    const ChainLink& link = managed_.links()[first];
    TimedWork work = TimedWork::of(managed_.kernel(first), managed_.arguments(0, first), link.problem);
    if (first != last) work.run = [this] { managed_.run(0); };
    work.output = {managed_.arguments(0, last).output, &managed_.links()[last].problem.output};
    work.repeats_bits = repeats_bits_;
    const auto judged = [&](const ChainTensors& tensors) {
      JudgedData data;
      for (const std::size_t source : link.sources) data.inputs.push_back(&tensors[source]);
      data.is_right = [this, first, last, &tensors](const Tensor& output) {
        if (repeats_bits_) return same_bits(output, tensors[last + 1]);
        // Without the same bits there is nothing to hold a whole chain to, but each step is timed alone too.
        return first != last ||
               compare(data_.expect(last, managed_.links()[last], tensors), output, criterion_of(last)).passed;
      };
      return data;
    };
    work.own = judged(own);
    work.other = judged(other);
    return work;
  }

  /// One run at the batch size of `shape`. Empty if a step fails on the way. Throws TimingFault.
  std::optional<Timing> time_chain(const TimingOptions& options, double prepare_seconds) {
    configure(chain_.shape[0]);
    const std::size_t last = chain_.steps.size() - 1;
    ChainTensors own{data_.input(batch_, 0)};
    ChainTensors other{data_.input(batch_, 1)};
    for (std::size_t step = 0; step <= last; ++step) {
      if (!passes_unmanaged(step, own) || !passes_unmanaged(step, other)) return std::nullopt;
    }
    const Tensor input = laid_out(own.front(), managed_.links().front().problem.input(), kZeros);
    const Stopwatch transferring;
    managed_.input(0).write(input.bytes());
    read_stored(*managed_.arguments(0, last).output, output_desc(last));
    Timing timing{.prepare_us = 1e6 * prepare_seconds,
                  .transfer_us = device_.is_host() ? 0 : 1e6 * transferring.seconds()};
    timing.run = sample_judged_runs(device_, timed_steps(0, last, own, other), options);
    for (std::size_t step = 0; step <= last; ++step) {
      timing.add_work(managed_.links()[step].problem, managed_.kernel(step).declarations());
      timing.steps.push_back(
          {chain_.steps[step].name, sample_judged_runs(device_, timed_steps(step, step, own, other), options)});
    }
    return timing;
  }

  const Case& item_;
  Backend& backend_;
  Device& device_;
  const CheckOptions& options_;
  ChainData data_;
  const Chain& chain_;
  ManagedChain managed_;
  int64_t batch_ = 0;
  int64_t round_ = 0;
  bool repeats_bits_ = true;
  CaseResult result_;
  Words warnings_;
};

}  // namespace

CaseResult check_chain(const Case& item, Backend& backend, const CheckOptions& options) try {
  return ChainCheck(item, backend, options).run();
} catch (const Unsupported& limit) {
  return {Status::unsupported, limit.what()};
}

}  // namespace layercheck
