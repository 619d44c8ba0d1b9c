#pragma once

#include <vector>

#include "backends/backend.hpp"

namespace layercheck {

/// The factors of a rope in f32, packed once as frameworks cache them: from its constants, or else from its angles.
/// A row has one for each pair. Interleaved pairs get one for each value instead, the first sine negated, so that
/// dst = value * cosine + partner * sine.
struct RopeTables {
  RopeTables(const Problem& problem, const Constants& constants);

  int64_t pitch;       ///< From row to row: a multiple of 4.
  int64_t batch_rows;  ///< From one batch element's rows to the next one's, where no `positions` pick them.
  std::vector<float> cosines;
  std::vector<float> sines;
};

}  // namespace layercheck
