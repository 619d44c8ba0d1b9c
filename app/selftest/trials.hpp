#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "app/selftest/catalogue.hpp"

namespace layercheck::selftest {

/// A trial is one kernel on one subject at one size. It is rejected if it fails on any of the subject's fills.
struct Tally {
  std::string_view name;
  int64_t trials = 0;
  int64_t rejected = 0;
  int64_t rejected_on_default_fill = 0;
  std::array<int64_t, 4> rejected_by_fixed{};  ///< In the order of fixed_tolerances().
  Words surprises{};                           ///< The flags of each missed fault or false alarm.
  /// By declarations: the largest share of a budget used, with the final rounding left out. Of correct sums
  /// and softmaxes only.
  std::map<std::string, double> budget_shares{};

  void add(const Tally& other);
};

struct Findings {
  std::vector<Tally> faults;
  std::vector<Tally> correct;  ///< The first is the plain kernel, on every subject.

  int64_t faults_caught() const;
  /// Every fault is caught, so are 95% of their trials, and there is no false alarm.
  bool is_sound() const;
};

Tally total_of(const std::vector<Tally>& tallies);

/// `quick` leaves out the largest sizes.
Findings run_trials(bool quick, int64_t seed);

}  // namespace layercheck::selftest
