#pragma once

#include <vector>

#include "backends/cpu/kernels/activate.hpp"
#include "backends/cpu/kernels/convert.hpp"
#include "backends/cpu/kernels/copy_rows.hpp"
#include "backends/cpu/kernels/tiles.hpp"
#include "backends/cpu/kernels/transpose.hpp"
#include "backends/cpu/variant.hpp"

namespace layercheck::cpu {

/// The backend `cpu:<name>`: the features that its kernels may use.
struct Isa {
  /// The family's best variant. This searches, so a kernel keeps the result.
  template <class Family>
  const Family& find() const {
    return *static_cast<const Family*>(best_variant(linked_variants(), typeid(Family), features).kernels);
  }

  const char* name;
  Features features;
  /// Floats in a vector. All families are built for every width, so their best variants agree on it.
  int lanes = best_variant(linked_variants(), typeid(FloatTileFamily), features).lanes;

  // The families that the shared code calls on behalf of any layer.
  ActivationFamily activations = find<ActivationFamily>();
  ConvertFamily conversions = find<ConvertFamily>();
  CopyFamily copies = find<CopyFamily>();
  TransposeFamily transposes = find<TransposeFamily>();
  FloatTileFamily float_tiles = find<FloatTileFamily>();
};

/// Those that this processor runs, from the most features to the fewest.
const std::vector<Isa>& available_isas();
/// Of those, the one with the most features that are all `allowed`.
const Isa& best_isa(Features allowed = ~feature::none);

}  // namespace layercheck::cpu
