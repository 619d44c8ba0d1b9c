#pragma once

#include <map>
#include <optional>

#include "app/explore/pins.hpp"
#include "app/explore/sketch.hpp"

namespace layercheck::explore {

/// The cases for one backend. Each follows from the seed, its number, and the answers learned before it was drawn.
class CaseStream {
 public:
  /// Keeps the layers that `pins` allow. See Sketch for `cost_limit`. Throws InputError if none is left.
  CaseStream(const std::vector<const LayerInfo*>& layers, const Pins& pins, uint64_t seed, double cost_limit);

  /// One that is not explored.
  const Case& example() const { return example_; }
  /// It is not drawn any more. Once none is left, nothing may be.
  void leave_out(const LayerInfo& layer);
  bool has_layers() const;
  Case next();
  /// With just over 2^31 elements in a tensor, or else that many bytes, if checking it needs no more than
  /// `memory_bytes`.
  std::optional<Case> next_huge(int64_t memory_bytes);
  void learn(const Case& item, bool is_accepted) { model_of(item).learn(item, is_accepted); }

  /// Whether a refusal of this case only served to find out what the backend takes.
  bool is_probe(const Case& item) { return model_of(item).is_narrow(); }

 private:
  struct LayerState {
    const LayerInfo* info;
    SupportModel model{};
    bool is_left_out = false;
  };

  SupportModel& model_of(const Case& item);
  const LayerState& pick_layer(Dice& dice) const;
  /// These two throw InputError if the draw does not go with the pins.
  Case draw(const LayerState& layer, Dice& dice) const;
  Case draw_once(const LayerState& layer, Dice& dice, bool insists_on_cost) const;

  const Pins& pins_;
  uint64_t seed_;
  double cost_limit_;
  Case example_;
  int64_t drawn_ = 0;
  std::vector<LayerState> layers_;
};

}  // namespace layercheck::explore
