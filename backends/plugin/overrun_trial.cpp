#include "backends/plugin/overrun_trial.hpp"

#include <algorithm>
#include <random>

namespace layercheck::plugin {
namespace {

using TrialBytes = std::vector<std::byte>;

/// Moderate numbers in every float type, so that a kernel's output depends on them.
TrialBytes trial_bytes(int64_t count, std::size_t seed) {
  std::minstd_rand random(seed + 1);
  TrialBytes bytes(count);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<std::byte>(i % 2 == 0 ? random() : 0x3d + random() % 2);
  return bytes;
}

class OverrunTrial {
 public:
  OverrunTrial(Device& device, const Problem& problem, int64_t widening, const TrialLaunch& launch) : launch_(launch) {
    for (const Operand& operand : problem.inputs) add(device, operand, widening);
    add(device, problem.output, widening);
    blank_output_ = trial_bytes(buffers_.back()->size(), buffers_.size());
  }

  std::optional<std::size_t> find() {
    const std::size_t output = buffers_.size() - 1;
    const TrialBytes first = run();
    if (!std::equal(first.begin() + ends_[output], first.end(), blank_output_.begin() + ends_[output])) return output;
    if (run() != first) return std::nullopt;  // With atomics, say, a change proves nothing.
    for (std::size_t input = 0; input < output; ++input) {
      buffers_[input]->write(TrialBytes(buffers_[input]->size() - ends_[input]), ends_[input]);
      if (run() != first) return input;
    }
    return std::nullopt;
  }

 private:
  void add(Device& device, const Operand& operand, int64_t widening) {
    ends_.push_back(operand.desc.storage_bytes());
    const int64_t bytes = ends_.back() * widening;
    buffers_.push_back(device.allocate(bytes, Guard::none, operand.name));
    // Boxes steer where a kernel reads.
    buffers_.back()->write(operand.name == "rois" ? TrialBytes(bytes) : trial_bytes(bytes, buffers_.size()));
    handles_.push_back(buffers_.back()->handle());
  }

  TrialBytes run() {
    TrialBytes output = blank_output_;
    buffers_.back()->write(output);
    launch_(handles_);
    buffers_.back()->read(output);
    return output;
  }

  const TrialLaunch& launch_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<void*> handles_;
  std::vector<int64_t> ends_;  ///< Of the tensors, in bytes.
  TrialBytes blank_output_;
};

}  // namespace

std::optional<std::size_t> find_overrun(Device& device, const Problem& problem, int64_t widening,
                                        const TrialLaunch& launch) try {
  return OverrunTrial(device, problem, widening, launch).find();
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace layercheck::plugin
