#include "app/judge/timed/judged_timing.hpp"

#include "app/judge/timed/replay_audit.hpp"
#include "app/judge/timed/witness.hpp"
#include "app/judge/watched_buffer.hpp"

namespace layercheck {
namespace {

void judge_whole_output(const TimedWork& work, const JudgedData& data, const Tensor& stored_output) {
  if (!data.is_right(logical_values(stored_output)))
    blame_timed_output([&] { return data.is_right(work.fetch_output()); });
}

/// The series ends with a run on the other data, and with nothing in the output that would give a check away.
SampleSummary sample_then_change_all(Device& device, const TimedWork& work, std::optional<Witness>& witness,
                                     const TimingOptions& options, Tensor& last_output) {
  const std::vector<Tensor> other = work.stored_inputs(work.other);
  const TimingScope scope(device);
  const SampleSummary summary = sample_runs(
      scope, work.run, [&] { witness ? witness->check_and_change() : void(); }, options);
  work.send(other);
  device.time(work.run);
  work.output.buffer->read(last_output.bytes());
  return summary;
}

}  // namespace

SampleSummary sample_judged_runs(Device& device, const TimedWork& work, const TimingOptions& options) {
  std::vector<Tensor> own = work.stored_inputs(work.own);
  work.send(own);
  std::optional<Witness> witness = Witness::find(device, work);
  Tensor output = Tensor::zeros(work.output.operand->desc);
  const SampleSummary summary = sample_then_change_all(device, work, witness, options, output);
  judge_whole_output(work, work.other, output);

  std::vector<Transfer> inputs;
  for (std::size_t i = 0; i < own.size(); ++i) inputs.push_back({work.inputs[i].buffer, own[i].bytes()});
  device.run_between(inputs, work.run, {work.output.buffer, output.bytes()});
  judge_whole_output(work, work.own, output);

  if (!device.info().emulated) audit_for_remembered_outputs(TimingScope(device), work, std::move(own));
  return summary;
}

}  // namespace layercheck
