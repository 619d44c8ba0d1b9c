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

}  // namespace

SampleSummary sample_judged_runs(Device& device, const TimedWork& work, const TimingOptions& options) {
  std::vector<Tensor> own = work.stored_inputs(work.own);
  work.send(own);
  std::optional<Witness> witness = Witness::find(device, work);
  const TimingScope scope(device);
  const SampleSummary summary = sample_runs(
      scope, work.run, [&] { witness ? witness->check_and_change() : void(); }, options);

  // The series goes on with all of the data changed, and with nothing in the output that would give a check away.
  Tensor output = Tensor::zeros(work.output.operand->desc);
  work.send(work.stored_inputs(work.other));
  device.time(work.run);
  work.output.buffer->read(output.bytes());
  judge_whole_output(work, work.other, output);

  std::vector<Transfer> inputs;
  for (std::size_t i = 0; i < own.size(); ++i) inputs.push_back({work.inputs[i].buffer, own[i].bytes()});
  device.run_between(inputs, work.run, {work.output.buffer, output.bytes()});
  judge_whole_output(work, work.own, output);

  if (!device.info().emulated) audit_for_remembered_outputs(scope, work, std::move(own));
  return summary;
}

}  // namespace layercheck
