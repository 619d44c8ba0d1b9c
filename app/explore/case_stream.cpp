#include "app/explore/case_stream.hpp"

#include <algorithm>

#include "app/config/flags.hpp"
#include "app/explore/edges.hpp"
#include "app/judge/check_case.hpp"
#include "app/runner/plan.hpp"

namespace layercheck::explore {
namespace {

void draw_layer(Case& item, const LayerInfo& info, Dice& dice) {
  item.network = Network::of(info);
  item.network.steps.front().layer->draw(dice, item.dtype);
}

/// The layer's example with its default options. A lone kernel cannot say what it takes, so only its sizes vary.
Case plainest_case(const LayerInfo& info) {
  Json settings = *settings_from_flags(&info, split(info.example, ' '), {}).values;
  Network network = Network::of(info);
  for (const Field& field : network.fields()) {
    if (!field.required && !field.gives_shapes() && field.role != FieldRole::axis)
      settings.erase(std::string(field.name));
  }
  return parse_case(settings);
}

/// Without what is drawn anew for every case.
Case bare(Case item) {
  item.tensor_padding = {};
  item.offsets.clear();
  item.strides.clear();
  item.inputs.clear();
  return item;
}

Sketch sketch_of(Case start, Dice& dice, std::function<void(Case&)> pin, const SupportModel* model) {
  pin(start);
  start.resolve();
  if (const std::string reason = impossible_reason(start); !reason.empty()) throw InputError("{}", reason);
  return {std::move(start), dice, std::move(pin), model};
}

}  // namespace

CaseStream::CaseStream(const std::vector<const LayerInfo*>& layers, const Pins& pins, uint64_t seed, double cost_limit)
    : pins_(pins), seed_(seed), cost_limit_(cost_limit) {
  for (const LayerInfo* info : layers) {
    try {
      Dice dice(seed, "trial");
      example_ = draw({info}, dice);
      layers_.push_back({info});
    } catch (const InputError&) {
      if (layers_.empty() && info == layers.back()) throw;
    }
  }
}

void CaseStream::leave_out(const LayerInfo& layer) {
  std::ranges::find(layers_, &layer, &LayerState::info)->is_left_out = true;
}

bool CaseStream::has_layers() const {
  return !std::ranges::all_of(layers_, &LayerState::is_left_out);
}

Case CaseStream::next() {
  Dice dice(seed_, fmt::format("case {}", drawn_++));
  return draw(pick_layer(dice), dice);
}

SupportModel& CaseStream::model_of(const Case& item) {
  return std::ranges::find(layers_, &item.network.kind(), &LayerState::info)->model;
}

/// A layer that is always refused comes up ever more seldom.
const CaseStream::LayerState& CaseStream::pick_layer(Dice& dice) const {
  constexpr int64_t kFullWeight = 1000;
  constexpr int64_t kTriesAtFullWeight = 50;
  const auto weight = [](const LayerState& layer) {
    return layer.model.has_accepted()
               ? kFullWeight
               : 1 + kFullWeight * kTriesAtFullWeight / std::max(layer.model.tries(), kTriesAtFullWeight + 1);
  };
  while (true) {
    const LayerState& layer = layers_[dice.roll(0, std::ssize(layers_) - 1)];
    if (dice.roll(1, kFullWeight) <= weight(layer) && !layer.is_left_out) return layer;
  }
}

Case CaseStream::draw(const LayerState& layer, Dice& dice) const {
  constexpr int kTriesForCost = 20;
  constexpr int kMostTries = 3000;
  for (int tries = 1;; ++tries) {
    try {
      Dice own(dice.roll(0, INT32_MAX), layer.info->name);
      return draw_once(layer, own, tries <= kTriesForCost);
    } catch (const InputError&) {
      if (tries == kMostTries) throw;
    }
  }
}

Case CaseStream::draw_once(const LayerState& layer, Dice& dice, bool insists_on_cost) const {
  const LayerInfo& info = *layer.info;
  const bool is_lone_kernel = pins_.has("opencl_kernel");
  const Case* parent = layer.model.is_narrow() && !dice.one_in(20) ? layer.model.accepted_case(dice) : nullptr;
  const bool is_probe = layer.model.is_narrow() && parent == nullptr;

  Case start = is_lone_kernel ? plainest_case(info) : parent != nullptr ? bare(*parent) : Case{};
  start.seed = dice.roll(1, 9999);
  if (!is_lone_kernel && parent == nullptr) {
    start.dtype = dice.pick(info.dtypes);
    draw_layer(start, info, dice);
  }
  Sketch sketch =
      sketch_of(std::move(start), dice, pins_.pick_fields(info, dice), parent != nullptr ? &layer.model : nullptr);

  if (parent != nullptr && parent->in_place) sketch.attempt([](CaseDraft& draft) { draft.item().in_place = false; });
  if (parent != nullptr && dice.one_in(2)) {
    sketch.attempt([&](CaseDraft& draft) {
      draft.item().dtype = dice.pick(info.dtypes);
      draft.item().formats.clear();
      std::erase_if(draft.item().quant,
                    [](const auto& entry) { return !entry.second.is_symmetric || entry.second.zero_point; });
    });
  }
  if (parent != nullptr && dice.one_in(2))
    sketch.attempt([&](CaseDraft& draft) { draw_layer(draft.item(), info, dice); });
  if (parent != nullptr && !sketch.item().formats.empty()) {
    sketch.attempt([](CaseDraft& draft) {
      for (const auto& entry : std::exchange(draft.item().formats, {})) draft.item().quant.erase(entry.first);
    });
  }
  if (!is_lone_kernel && !is_probe) vary_options(sketch);
  vary_sizes(sketch, cost_limit_, !is_lone_kernel && !is_probe);
  if (is_probe) {
    // Some kernels have nothing but unsigned by signed bytes, halves summed into f32, or work in place.
    const bool is_mixed = dice.one_in(4);
    if (is_mixed) mix_formats(sketch);
    make_usual(sketch);
    if (!is_mixed && dice.one_in(2)) vary_low_bit_formats(sketch);
    put_in_place_sometimes(sketch, 4);
  } else {
    if (!is_lone_kernel) vary_storage(sketch);
    if (!is_lone_kernel) vary_quantization(sketch);
    if (!pins_.has("fill")) vary_data(sketch);
  }
  if (insists_on_cost && !sketch.is_affordable()) throw InputError("the case is too costly");
  // As its settings read back, so that the worker's case is this one.
  return pins_.with_settings(parse_case(case_settings(sketch.item())), dice);
}

std::optional<Case> CaseStream::next_huge(int64_t memory_bytes) {
  constexpr int64_t kLimit = int64_t{1} << 31;
  Dice dice(seed_, fmt::format("huge case {}", drawn_++));
  for (int tries = 0; tries < 64; ++tries) {
    const LayerState& layer = pick_layer(dice);
    const Case* parent = layer.model.accepted_case(dice);
    if (parent == nullptr) continue;
    // The narrowest type first, in which an element's index overflows too.
    const int64_t bytes = size_of(parent->dtype);
    if (bytes > 1 + tries / 16 || !parent->formats.empty()) continue;
    Sketch sketch = sketch_of(bare(*parent), dice, pins_.pick_fields(*layer.info, dice), &layer.model);
    make_cheap(sketch);
    if (!make_huge(sketch, kLimit / bytes)) continue;
    Case item = pins_.with_settings(sketch.item(), dice);
    if (plan_case(item).memory_bytes <= memory_bytes) return item;
  }
  return std::nullopt;
}

}  // namespace layercheck::explore
