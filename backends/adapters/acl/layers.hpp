#pragma once

#include "backends/adapters/acl/function.hpp"

namespace layercheck::adapter {

/// From the fields `stride` and `pad`.
inline acl::PadStrideInfo window_of(const lc_problem& problem,
                                    acl::DimensionRoundingType rounding = acl::DimensionRoundingType::FLOOR) {
  const auto of = [&](const char* field, int index) { return static_cast<unsigned>(integer(problem, field, index)); };
  return {of("stride", 1), of("stride", 0), of("pad", 1), of("pad", 3), of("pad", 0), of("pad", 2), rounding};
}

// Each chooses the function of one layer.
void use_pooling(const lc_problem& problem, AclFunction& function);
void use_elementwise(const lc_problem& problem, AclFunction& function);
void use_reduce(const lc_problem& problem, AclFunction& function);
void use_resize(const lc_problem& problem, AclFunction& function);
void use_concatenate(const lc_problem& problem, AclFunction& function);
void use_permute(const lc_problem& problem, AclFunction& function);
void use_convert(const lc_problem& problem, AclFunction& function);
void use_gather(const lc_problem& problem, AclFunction& function);
void use_slice(const lc_problem& problem, AclFunction& function);
void use_pad(const lc_problem& problem, AclFunction& function);

}  // namespace layercheck::adapter
