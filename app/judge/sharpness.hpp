#pragma once

#include "app/judge/comparison.hpp"

namespace layercheck {

/// What a case could have seen, with its data and its pass mark.
struct Sharpness {
  /// Whether a kernel with one of the layer's omissions would have failed.
  struct Sight {
    std::string_view key;
    std::string_view phrase;
    bool is_seen;
    bool can_be_shown;

    bool is_blind_spot() const { return !is_seen && can_be_shown; }
  };

  std::vector<Sight> omissions;
  /// The median allowance, over the size of a typical output.
  double resolution = 0;
  /// The elements on which a value far outside the type's rounding would pass.
  int64_t loosely_judged = 0;
  /// A fill that shows what the case's own data hides, if the kernel ran on one.
  std::string revealing_fill{};

  /// "a dropped last term or a lost bias"; empty if all omissions are seen.
  std::string blind_spots() const;
  /// Whether this sees all that `other` misses.
  bool makes_up_for(const Sharpness& other) const;
  /// Marks the blind spots that `other` sees as seen. Returns whether there are any.
  bool add_sights_of(const Sharpness& other);
};

Sharpness measure_sharpness(const Expectation& expectation, const Criterion& criterion);
/// What to say beside a pass: what it could not have seen, and how much it left unjudged.
Words sharpness_warnings(const Sharpness& sharpness, const Comparison& comparison);

/// All of `count` indices, or `most` of them drawn at random, always the same.
std::vector<int64_t> sample_of_indices(int64_t count, int64_t most);

}  // namespace layercheck
