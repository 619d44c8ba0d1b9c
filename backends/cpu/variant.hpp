#pragma once

#include <span>
#include <typeinfo>

#include "backends/cpu/features.hpp"

namespace layercheck::cpu {

/// One build of a family's kernels. A family is a struct of function pointers, declared in kernels/.
struct Variant {
  const std::type_info* family;
  const void* kernels;  ///< Of that type.
  Features needs;
  int lanes;  ///< Floats in a vector.
};

/// All that LAYERCHECK_VARIANT has defined, in no particular order.
std::span<const Variant* const> linked_variants();

/// Of those that need only `allowed`, the widest, and of those the one that needs most. Throws if there is none, or a
/// tie.
const Variant& best_variant(std::span<const Variant* const> variants, const std::type_info& family, Features allowed);

}  // namespace layercheck::cpu
