#pragma once

#include <unordered_map>
#include <vector>

#include "app/config/case.hpp"
#include "layers/dice.hpp"

namespace layercheck::explore {

/// What a backend seems to take of one layer, learned from its answers. A refusal is blamed on the traits of the case
/// that have been accepted least.
class SupportModel {
 public:
  void learn(const Case& item, bool is_accepted);

  int64_t tries() const { return tries_; }
  /// Whether it refuses most cases that are drawn blindly. Until then nothing learned is used, so that broad backends
  /// all get the same cases.
  bool is_narrow() const { return is_narrow_; }
  bool has_accepted() const { return accepted_ > 0; }

  /// A small case that it has accepted, to start from; null if there is none.
  const Case* accepted_case(Dice& dice) const;
  /// The chance that it takes a case with the traits `after`, if it takes one with `before`. Never quite 0.
  double chance_of_change(const std::vector<uint64_t>& before, const std::vector<uint64_t>& after) const;

 private:
  struct Record {
    double accepted = 0;
    double blame = 0;
  };

  std::unordered_map<uint64_t, Record> records_;
  std::vector<Case> small_cases_;
  int64_t tries_ = 0;
  int64_t accepted_ = 0;
  bool is_narrow_ = false;
};

}  // namespace layercheck::explore
