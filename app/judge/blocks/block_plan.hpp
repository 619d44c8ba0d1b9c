#pragma once

#include <vector>

#include "app/judge/blocks/sample.hpp"

namespace layercheck {

/// The sizes that decide how a problem is cut, in bytes of the reference's memory.
struct BlockLimits {
  int64_t whole = 256 << 20;  ///< A problem that needs no more stays in one piece.
  int64_t block = 24 << 20;
  int64_t kept = 384 << 20;  ///< Answers are kept for the next backend if all of them fit.
};

/// How many blocks the reference works on at once, at most.
constexpr int64_t kBlocksAtOnce = 8;

struct BlockPlan {
  std::vector<Cut> cuts;  ///< Empty if the problem is judged whole and in one piece.
  bool keeps_answers = true;
};

/// The first block is part of the lattice.
BlockPlan plan_blocks(const Problem& problem, const Coverage& coverage, const BlockLimits& limits = {});

/// A rough peak of the reference's memory for both sets of data, besides the tensors themselves.
int64_t reference_bytes(const Problem& problem);

}  // namespace layercheck
