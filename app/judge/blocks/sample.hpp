#pragma once

#include <vector>

#include "app/judge/blocks/cutter.hpp"

namespace layercheck {

/// Which outputs are judged.
struct Coverage {
  double share = 1;          ///< Roughly. A layer's free axes may not allow one so small.
  bool has_borders = false;  ///< Spends up to half of it on both ends of each axis, across all the others.
  uint64_t seed = 0;
  int64_t element = -1;  ///< One of `dst` that must be judged.
  Pair tile{};           ///< A declared Winograd tile, whose errors belong together.

  /// What `--judge sample` looks at: all of a cheap problem.
  static Coverage sample_of(const Problem& problem, uint64_t seed);
};

/// Cuts that do not overlap, though a window's axis may have several runs. The first is a lattice: each axis is divided
/// evenly, with a seeded pick from each division and both ends, so a fault as large as a division cannot hide.
std::vector<Cut> sampled_regions(const Cutter& cutter, const Coverage& coverage);

}  // namespace layercheck
