#pragma once

#include <memory>

#include "backends/cpu/product.hpp"
#include "backends/cpu/view.hpp"

namespace layercheck::cpu {

/// `from` is [depth, columns]. Lanes past its last column become zeros.
Panel pack_panel(const Isa& isa, const View& from, std::byte* place, DType dtype, const Rescale& rescale = {});
/// For 16-bit tiles. The depth is padded with zeros as they need it.
Panel pack_panel(const Isa& isa, const View& from, std::byte* place, const HalfTiles& tiles);

/// Right operands of one size, cut into panels that lie in the order in which a product reads them.
class PackedWeights {
 public:
  /// `dtype` is a float type. With `half_tiles`, a word of depth is two values.
  PackedWeights(const Isa& isa, DType dtype, int64_t matrices, const Depth& depth, int64_t columns,
                const HalfTiles* half_tiles = nullptr);

  /// `weights` is [depth, columns], possibly with fewer columns. A product must then use just those.
  void pack(int64_t matrix, const View& weights);
  Panel panel(int64_t matrix, const Chunk& chunk, Range columns) const;

  const Depth& depth() const { return depth_; }
  DType dtype() const { return dtype_; }

 private:
  const Isa& isa_;
  DType dtype_;
  const HalfTiles* half_tiles_;
  int64_t word_bytes_;  ///< Of one column.
  Depth depth_;
  int64_t padded_columns_;
  std::unique_ptr<Buffer> storage_;
};

}  // namespace layercheck::cpu
