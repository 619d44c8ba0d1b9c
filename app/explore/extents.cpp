#include "app/explore/extents.hpp"

#include <algorithm>
#include <set>

#include "app/explore/edges.hpp"

namespace layercheck::explore {
namespace {

/// Each size alone, and those that are equal together, which keeps a depthwise convolution depthwise.
std::vector<Extent> sizes_of(CaseDraft& draft) {
  std::vector<Extent> sizes;
  for (const Field& field : draft.item().network.fields()) {
    if (is_size(field)) collect_extents(field, "", sizes);
  }
  add_equal_extents(sizes);
  return sizes;
}

void set_extent(const Extent& extent, int64_t value) {
  for (int64_t* member : extent.members) *member = value;
}

/// Gives each size `length_for(its own)`. Equal ones mostly stay equal.
template <class LengthFor>
bool resize_all(Sketch& sketch, LengthFor length_for) {
  return sketch.attempt([&](CaseDraft& draft) {
    const std::vector<Extent> sizes = sizes_of(draft);
    std::set<const int64_t*> done;
    const auto resize = [&](const Extent& extent) {
      if (std::ranges::any_of(extent.members, [&](const int64_t* member) { return done.contains(member); })) return;
      set_extent(extent, length_for(extent));
      done.insert(extent.members.begin(), extent.members.end());
    };
    for (const Extent& extent : sizes) {
      if (extent.name.empty() && !sketch.dice().one_in(4)) resize(extent);
    }
    std::ranges::for_each(sizes, resize);
    make_extents_fit(draft, sketch.dice());
  });
}

bool resize_one(Sketch& sketch, const std::function<int64_t(const Extent&)>& length_for) {
  return sketch.attempt([&](CaseDraft& draft) {
    const std::vector<Extent> sizes = sizes_of(draft);
    if (sizes.empty()) return;
    // With many inputs, the first few stand for all.
    const Extent& extent = sizes[sketch.dice().roll(0, std::min<int64_t>(std::ssize(sizes), 24) - 1)];
    set_extent(extent, length_for(extent));
    make_extents_fit(draft, sketch.dice());
  });
}

/// A size whose default is 1, such as a count of groups, stays 1 if it is.
void make_tiny(Sketch& sketch, int64_t most) {
  const auto tiny = [&](const Extent& extent) {
    return extent.value() == 1 && extent.is_optional ? 1 : sketch.dice().roll(1, most);
  };
  if (resize_all(sketch, tiny)) return;
  for (int i = 0; i < 6; ++i) resize_one(sketch, tiny);
}

void lengthen_one(Sketch& sketch, int64_t length) {
  for (int tries = 0; tries < 4 && !resize_one(sketch, [&](const Extent& /*extent*/) { return length; }); ++tries) {
  }
}

void empty_one(Sketch& sketch) {
  sketch.attempt([&](CaseDraft& draft) {
    std::vector<Extent> sizes;
    for (const Field& field : draft.item().network.fields()) {
      if (field.may_be_empty) collect_extents(field, "", sizes);
    }
    if (!sizes.empty()) set_extent(sketch.dice().pick(sizes), 0);
  });
}

}  // namespace

bool is_size(const Field& field) {
  const bool holds_whole_numbers =
      std::holds_alternative<int64_t*>(field.member) || std::holds_alternative<Pair*>(field.member) ||
      std::holds_alternative<Shape*>(field.member) || std::holds_alternative<std::vector<Shape>*>(field.member);
  return holds_whole_numbers && (field.gives_shapes() || (field.role == FieldRole::plain && field.max == kMaxElements));
}

int64_t edge_length(Dice& dice, int low, int high) {
  const int64_t power = int64_t{1} << dice.roll(low, high);
  return power + (dice.one_in(4) ? dice.roll(0, power - 1) : dice.pick<int64_t>({-1, 0, 0, 1, 1, 2, 3, 5, 8}));
}

void make_extents_fit(CaseDraft& draft, Dice& dice) {
  for (const FreeAxis& axis : draft.item().network.steps.front().layer->free_axes()) {
    int64_t& first = *axis.extents.front();
    if (const auto& window = axis.window) {
      const int64_t least = window->span - *window->pad_before - *window->pad_after;
      if (first < least) first = least + dice.roll(0, 2 * window->stride);
    }
    for (int64_t* other : std::span(axis.extents).subspan(1)) *other = first == 0 ? 0 : round_up(*other, first);
  }
}

void round_sizes(Sketch& sketch, int64_t block) {
  const auto rounded = [&](const Extent& extent) {
    return extent.value() == 1 && extent.is_optional ? 1 : round_up(extent.value(), block);
  };
  if (block == 1 || (sketch.dice().one_in(2) && resize_all(sketch, rounded))) return;
  for (int i = 0; i < 4; ++i) resize_one(sketch, rounded);
}

void vary_sizes(Sketch& sketch, double cost_limit, bool may_be_empty) {
  Dice& dice = sketch.dice();
  // These few take about half of the time.
  const bool is_costly = dice.one_in(14);
  sketch.limit_cost(is_costly ? cost_limit : cost_limit / 32);
  const int64_t style = dice.roll(is_costly ? 9 : 0, 19);
  if (style == 9 && sketch.is_affordable()) return;
  if (style < 7) {
    make_tiny(sketch, dice.pick<int64_t>({2, 4, 6, 9}));
    if (may_be_empty && dice.one_in(8)) empty_one(sketch);
  } else if (style < 10) {
    make_tiny(sketch, 4);
    round_sizes(sketch, int64_t{1} << dice.roll(1, 6));
  } else if (style < 14) {
    make_tiny(sketch, 3);
    for (int64_t count = dice.roll(2, 4); count > 0; --count)
      lengthen_one(sketch, is_costly ? edge_length(dice, 5, 10) : edge_length(dice, 2, 6));
  } else {
    make_tiny(sketch, is_costly ? 2 : dice.pick<int64_t>({2, 4}));
    lengthen_one(sketch, is_costly ? edge_length(dice, dice.one_in(2) ? 11 : 15, 17) : edge_length(dice, 3, 12));
  }
}

bool make_huge(Sketch& sketch, int64_t elements) {
  constexpr double kMostFlops = 2e10;
  make_tiny(sketch, 2);
  const auto largest = [](const Case& item) {
    int64_t most = 0;
    for (const Operand& value : item.graph.values)
      most = std::max(most, value.role == Role::constant ? 0 : value.desc.elements());
    return most;
  };
  // A free axis, so that the reference can cut the case into blocks.
  for (int tries = 0; tries < 8; ++tries) {
    Sketch trial = sketch;

    const bool has_grown = trial.attempt([&](CaseDraft& draft) {
      const std::vector<FreeAxis> axes = draft.item().network.steps.front().layer->free_axes();
      if (axes.empty()) return;
      const int64_t factor = elements / largest(sketch.item()) + 5;
      for (int64_t* extent : sketch.dice().pick(axes).extents) *extent *= factor;
    });
    if (!has_grown || largest(trial.item()) <= elements || trial.item().problem().layer->reference_work() > kMostFlops)
      continue;

    return sketch.attempt([&](CaseDraft& draft) { draft.item().network = trial.item().network; });
  }
  return false;
}

}  // namespace layercheck::explore
