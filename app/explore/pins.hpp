#pragma once

#include <nlohmann/json.hpp>

#include "app/config/sweep.hpp"
#include "layers/dice.hpp"

namespace layercheck::explore {

/// What the command line fixes in every explored case. Of a sweep, each case gets one value.
class Pins {
 public:
  explicit Pins(SettingsSource flags) : flags_(std::move(flags)) {}

  /// By the names on the command line; "default" if there is none.
  Words backends() const;
  bool has(const std::string& key) const { return flags_.values->contains(key); }
  /// Picks a value for each pinned field, and gives what sets them. Throws InputError, as does the result.
  std::function<void(Case&)> pick_fields(const LayerInfo& layer, Dice& dice) const;
  /// With the other settings, such as data and declarations. Throws InputError.
  Case with_settings(const Case& item, Dice& dice) const;

 private:
  SettingsSource flags_;
};

}  // namespace layercheck::explore
