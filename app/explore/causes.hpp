#pragma once

#include <functional>
#include <vector>

#include "app/shrink/prober.hpp"

namespace layercheck::explore {

struct FoundFailure {
  Case item;
  std::string backend;
  Status status;
  std::string symptom;  ///< What its reason and diagnosis say, without numbers.
  Words options;        ///< See options_of.
  int64_t cost;
  std::string details;  ///< See failure_details.
};

std::string symptom_of(const Json& entry);

/// Failures that seem to have one cause.
struct Cause {
  Case smallest;
  std::string backend;
  Status status;
  Words needed_options;  ///< Those that `smallest` cannot do without.
  std::string details;
  int64_t failures = 0;
  Words tails{};          ///< See find_tails.
  bool is_shrunk = true;  ///< False if time ran out first.
};

/// Shrinks the cheapest failure, and gives it those that have its symptom and all the options that it needs; then the
/// next. Two that shrink to the same options are one cause. Once `is_time_up`, the rest are grouped as they are.
std::vector<Cause> find_causes(std::vector<FoundFailure> failures, Prober& prober,
                               const std::function<bool()>& is_time_up);

}  // namespace layercheck::explore
