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
  OverrunTrial(Device& device, const Problem& problem, int64_t widening, const TrialLaunch& launch)
      : launch_(launch), first_output_(problem.input_count()) {
    for (const Operand& operand : problem.operands) add(device, operand, widening);
  }

  std::optional<std::size_t> find() {
    const std::vector<TrialBytes> first = run();
    for (std::size_t i = first_output_; i < buffers_.size(); ++i) {
      const TrialBytes& output = first[i - first_output_];
      if (!std::equal(output.begin() + ends_[i], output.end(), blank(i).begin() + ends_[i])) return i;
    }
    if (run() != first) return std::nullopt;  // With atomics, say, a change proves nothing.
    for (std::size_t input = 0; input < first_output_; ++input) {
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
    buffers_.back()->write(operand.steers ? TrialBytes(bytes) : blank(buffers_.size() - 1));
    handles_.push_back(buffers_.back()->handle());
  }

  TrialBytes blank(std::size_t operand) const { return trial_bytes(buffers_[operand]->size(), operand + 1); }

  std::vector<TrialBytes> run() {
    std::vector<TrialBytes> outputs;
    for (std::size_t i = first_output_; i < buffers_.size(); ++i) buffers_[i]->write(outputs.emplace_back(blank(i)));
    launch_(handles_);
    for (std::size_t i = first_output_; i < buffers_.size(); ++i) buffers_[i]->read(outputs[i - first_output_]);
    return outputs;
  }

  const TrialLaunch& launch_;
  std::size_t first_output_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<void*> handles_;
  std::vector<int64_t> ends_;  ///< Of the tensors, in bytes.
};

}  // namespace

std::optional<std::size_t> find_overrun(Device& device, const Problem& problem, int64_t widening,
                                        const TrialLaunch& launch) try {
  return OverrunTrial(device, problem, widening, launch).find();
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace layercheck::plugin
