#include "app/judge/timed/judged_timing.hpp"

#include <utility>

#include "app/judge/timed/replay_audit.hpp"
#include "app/judge/timed/witness.hpp"
#include "app/judge/watched_buffer.hpp"

namespace layercheck {
namespace {

/// The outputs as their buffers hold them.
using StoredOutputs = std::vector<Tensor>;

void read_outputs(const TimedWork& work, StoredOutputs& stored, std::size_t first = 0) {
  for (std::size_t i = first; i < stored.size(); ++i) work.outputs[i].buffer->read(stored[i].bytes());
}

void judge_whole_outputs(const TimedWork& work, const JudgedData& data, const StoredOutputs& stored) {
  std::vector<Tensor> outputs;
  for (const Tensor& each : stored) outputs.push_back(logical_values(each));
  if (data.is_right(outputs)) return;
  std::size_t wrong = 0;
  while (wrong + 1 < outputs.size() && data.is_right(std::span(outputs).first(wrong + 1))) ++wrong;
  blame_timed_output([&] { return data.is_right(work.fetch_outputs()); },
                     wrong == 0 ? "output" : work.outputs[wrong].operand->name);
}

/// The series ends with a run on the other data, and with nothing in the output that would give a check away.
SampleSummary sample_then_change_all(Device& device, const TimedWork& work, std::span<const Tensor> own,
                                     std::optional<Witness>& witness, const TimingOptions& options,
                                     StoredOutputs& last_outputs) {
  // A device repeats a sample that its clock got wrong, which in place leaves no output to judge.
  int runs = 0;
  const std::function<void()> counted_run = [&] {
    ++runs;
    work.run();
  };
  const std::function<void()>& run = work.is_in_place() ? counted_run : work.run;
  const auto after_each = [&] {
    if (std::exchange(runs, 0) <= 1 && witness) witness->check();
    if (work.run_twin) {
      device.flush_caches();
      work.run_twin();
      device.finish();
    }
    if (work.is_in_place()) work.send(own);
    if (witness) witness->change();
  };

  const std::vector<Tensor> other = work.stored_inputs(work.other);
  const TimingScope scope(device);
  const SampleSummary summary = sample_runs(scope, run, after_each, !work.is_in_place() && !work.run_twin, options);
  do {
    work.send(other);
    device.time(run);
  } while (std::exchange(runs, 0) > 1);
  read_outputs(work, last_outputs);
  return summary;
}

}  // namespace

SampleSummary sample_judged_runs(Device& device, const TimedWork& work, const TimingOptions& options) {
  std::vector<Tensor> own = work.stored_inputs(work.own);
  work.send(own);
  std::optional<Witness> witness = Witness::find(device, work);
  StoredOutputs outputs;
  for (const TimedWork::Port& port : work.outputs) outputs.push_back(Tensor::zeros(port.operand->desc));
  const SampleSummary summary = sample_then_change_all(device, work, own, witness, options, outputs);
  judge_whole_outputs(work, work.other, outputs);

  std::vector<Transfer> inputs;
  for (std::size_t i = 0; i < own.size(); ++i) inputs.push_back({work.inputs[i].buffer, own[i].bytes()});
  device.run_between(inputs, work.run, {work.outputs.front().buffer, outputs.front().bytes()});
  read_outputs(work, outputs, 1);
  judge_whole_outputs(work, work.own, outputs);

  if (!device.info().emulated) audit_for_remembered_outputs(TimingScope(device), work, std::move(own));
  return summary;
}

}  // namespace layercheck
