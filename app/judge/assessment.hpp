#pragma once

#include "app/judge/blocks/oracle.hpp"
#include "app/judge/sharpness.hpp"

namespace layercheck {

/// How a run's outputs compare with the reference, over all blocks.
struct Assessment {
  std::vector<Comparison> comparisons;  ///< By output.
  Sharpness sharpness;                  ///< Of `dst`.

  /// The first output that failed, or else `dst`.
  std::size_t telling_output() const;
  bool passed() const { return comparisons[telling_output()].passed; }
};

/// `outputs` are row-major, and may be only the first few of the problem's.
Assessment assess(const Oracle& oracle, std::span<const Tensor> outputs, const Criterion& criterion);

/// Only the verdict, which is quicker.
bool passes(const Oracle& oracle, std::span<const Tensor> outputs, const Criterion& criterion);

}  // namespace layercheck
