#include "app/judge/kernel_buffers.hpp"

#include <algorithm>
#include <list>

#include "backends/host/host_buffer.hpp"

namespace layercheck {

KernelBuffers::KernelBuffers(Device& device, const Problem& problem, const Kernel& kernel, Guard guard)
    : device_(device), problem_(problem), kernel_(kernel), watches_(guard != Guard::none), arguments_(problem) {
  const auto add = [&](int64_t bytes, const std::string& label) {
    return &buffers_.emplace_back(device, bytes, guard, label).buffer();
  };
  for (std::size_t i = 0; i < problem.operands.size(); ++i) {
    const Operand& operand = problem.operands[i];
    if (operand.role == Role::constant) continue;
    arguments_.operands[i] =
        operand.overwrites ? arguments_.input(*operand.overwrites) : add(operand.desc.storage_bytes(), operand.name);
  }
  const int64_t unit = has_exact_buffers(device) ? 1 : kHostAlignment;
  if (kernel.workspace_bytes() > 0)
    arguments_.workspace = add(round_up(kernel.workspace_bytes(), unit), "the workspace");
}

RunOutcome KernelBuffers::run(std::span<const Tensor> inputs, const Poison& poison) {
  std::list<Tensor> rearranged;
  std::vector<const Tensor*> sent;
  for (std::size_t i = 0; i < problem_.count(Role::input); ++i) {
    const TensorDesc& desc = problem_.input(i);
    sent.push_back(desc.is_dense() ? &inputs[i] : &rearranged.emplace_back(laid_out(inputs[i], desc, poison.padding)));
    arguments_.input(i)->write(sent.back()->bytes());
  }
  const std::span<const Operand> outputs = problem_.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].overwrites) {
      sent[*outputs[i].overwrites] = nullptr;  // That one may change.
    } else {
      poison_buffer(*arguments_.output(i), poison.output);
    }
  }
  if (arguments_.workspace != nullptr) poison_buffer(*arguments_.workspace, poison.workspace);

  kernel_.run(arguments_);
  device_.finish();

  RunOutcome outcome;
  for (std::size_t i = 0; watches_ && i < sent.size(); ++i) {
    if (sent[i] != nullptr) outcome.faults.push_back(input_fault(*sent[i], buffers_[i]));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Tensor stored = read_stored(*arguments_.output(i), outputs[i].desc);
    if (watches_)
      outcome.faults.push_back(
          padding_fault(stored, outputs[i].overwrites ? poison.padding : poison.output, outputs[i].name));
    outcome.outputs.push_back(logical_values(std::move(stored)));
  }
  std::erase(outcome.faults, "");
  return outcome;
}

Words KernelBuffers::canary_faults() const {
  Words faults;
  for (const WatchedBuffer& buffer : buffers_) faults.push_back(buffer.canary_fault());
  std::erase(faults, "");
  return faults;
}

}  // namespace layercheck
