#pragma once

#include <functional>

#include "app/config/case.hpp"

namespace layercheck {

enum class Outcome : uint8_t {
  passes,
  fails_alike,
  fails_on_second_set,  ///< Only there, so its output shows nothing wrong.
  other,
};
inline bool fails_somehow(Outcome outcome) {
  return outcome == Outcome::fails_alike || outcome == Outcome::fails_on_second_set;
}

using CaseTest = std::function<Outcome(const Case&)>;

/// Reduces sizes and options for as long as the case fails alike. `on_progress` sees each smaller failing case.
Case shrink_case(Case failing, const CaseTest& test, const std::function<void(const Case&)>& on_progress);

/// Tries the sizes around a smallest case, and names each size whose remainder decides the failure.
Words find_tails(const Case& smallest, const CaseTest& test);

}  // namespace layercheck
