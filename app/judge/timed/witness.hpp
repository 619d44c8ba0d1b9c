#pragma once

#include <optional>

#include "app/judge/timed/timed_work.hpp"

namespace layercheck {

/// A few input elements that take two sets of values in turn, and an output element that must follow them. Changing no
/// more than that leaves the caches as an undisturbed series of runs would.
class Witness {
 public:
  /// Runs `work`, whose buffers hold its own data before and after. Empty if no output follows the elements tried.
  static std::optional<Witness> find(Device& device, const TimedWork& work);

  /// Call both after each timed run. The first throws TimingFault.
  void check() const;
  void change();

 private:
  /// One of the two states.
  struct State {
    std::vector<std::byte> input;
    double output;
  };

  explicit Witness(const TimedWork& work) : work_(&work) {}
  bool follows() const;

  const TimedWork* work_;
  int64_t input_offset_ = 0;  ///< In bytes, as is the next.
  int64_t output_offset_ = 0;
  State current_{};
  State next_{};
};

}  // namespace layercheck
