#include "backends/cpu/variant.hpp"

#include <fmt/core.h>

#include <bit>
#include <stdexcept>
#include <utility>

// The linker marks the ends of a section whose name is an identifier.
extern "C" const layercheck::cpu::Variant* const __start_layercheck_variants[];
extern "C" const layercheck::cpu::Variant* const __stop_layercheck_variants[];

namespace layercheck::cpu {

std::span<const Variant* const> linked_variants() {
  return {__start_layercheck_variants, __stop_layercheck_variants};
}

const Variant& best_variant(std::span<const Variant* const> variants, const std::type_info& family, Features allowed) {
  const auto merit = [](const Variant* variant) { return std::pair(variant->lanes, std::popcount(variant->needs)); };
  const Variant* best = nullptr;
  bool tied = false;
  for (const Variant* variant : variants) {
    if (*variant->family != family || (variant->needs & ~allowed) != 0) continue;
    if (best != nullptr && merit(variant) < merit(best)) continue;
    tied = best != nullptr && merit(variant) == merit(best);
    best = variant;
  }
  if (best == nullptr || tied)
    throw std::logic_error(fmt::format("{} has no single best variant for the features {:#x}", family.name(), allowed));
  return *best;
}

}  // namespace layercheck::cpu
