#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "core/block_layouts.hpp"
#include "core/dtype.hpp"

namespace layercheck {

/// Encoding clamps to this, which every block's scale can reach.
constexpr double kLargestBlockValue = 65504;

/// The functions of a Codec, for one block.
template <class Layout>
struct BlockFormat : Layout {
  /// As an f32 holds it.
  static double value(const std::byte* block, int index);
  static void encode(std::byte* block, std::span<const double> values);
  static void tame(std::byte* block);
};

using Q8Block = BlockFormat<Q8Layout>;
using Q4Block = BlockFormat<Q4Layout>;
using Mxfp4Block = BlockFormat<Mxfp4Layout>;
using Q4KBlock = BlockFormat<Q4KLayout>;
using Q6KBlock = BlockFormat<Q6KLayout>;
template <int kBlock, bool kHasZeroPoint>
using Int4Block = BlockFormat<std::conditional_t<kHasZeroPoint, Int4ZeroPointLayout<kBlock>, Int4Layout<kBlock>>>;

inline bool is_int4(DType dtype) {
  return dtype >= DType::int4_16;
}
inline bool has_zero_points(DType dtype) {
  return dtype >= DType::int4_16_zp;
}

/// So many values in a row share a scale; that of a K-quant's block has several.
int values_per_scale(DType dtype);
/// What a value's unsigned code, times its scale, exceeds the value by. A kernel may subtract it from whole sums.
double code_offset(DType dtype, const std::byte* block, int index);

}  // namespace layercheck
