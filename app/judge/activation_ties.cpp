#include "app/judge/activation_ties.hpp"

namespace layercheck {

reference::Allowance allowance_for_ties(const Expectation& expectation, int64_t index) {
  const ActivationBlocks& blocks = expectation.instance().int8_activations;
  if (blocks.size == 0) return {};
  const reference::Allowance with = expectation.budget({.int8_activations = blocks})[index];
  const reference::Allowance without = expectation.budget({})[index];
  if (!without.is_judged()) return {};
  return {std::max(with.below - without.below, 0.0F), std::max(with.above - without.above, 0.0F)};
}

}  // namespace layercheck
