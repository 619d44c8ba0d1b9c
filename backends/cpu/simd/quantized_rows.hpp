#pragma once

// Rows of activations in 8 bits, as `int8_activations` declares them and as a tile reads them: block by block, each
// group for all rows, and then the rows' scales.

#include "backends/cpu/simd/byte_dots.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

/// One group of the rows of a cell, which take turns by the Dot's steps.
template <class Dot, int kValues>
struct QuantizedGroup {
  int8_t codes[Dot::kRows * kValues];
  RowWord note;
};

/// What the weights need to know of a group besides its codes.
enum class GroupNote : uint8_t {
  start,         ///< Of its Part: the bias, less the offset times the sum of the codes.
  group_sum,     ///< Minus the sum of the codes, as a float.
  sum_of_block,  ///< The same for this group and those before it in its block.
};

template <class Dot>
LAYERCHECK_INLINE void set_row(RowWord& word, int row, uint32_t bits) {
  constexpr int kEach = kRowWordLanes / Dot::kRows;
  LAYERCHECK_UNROLL
  for (int i = 0; i < kEach; ++i) word.lanes[row * kEach + i] = static_cast<int32_t>(bits);
}

/// `sums` has each code in the lane of its place in a vector.
template <class Dot>
LAYERCHECK_INLINE uint32_t start_word(U32 sums, int offset) {
  const U32 terms = sums * static_cast<uint32_t>(-offset);
  if constexpr (!Dot::kIsShort) return total_of_lanes(terms);
  const uint32_t both = total_of_lanes(lane_numbers() % 4 < 2 ? terms : terms << 16);
  return both + ((both & 0x8000) << 1);  // Gives back what a negative low half borrowed.
}

/// NaN unless all are finite.
LAYERCHECK_INLINE float largest_size(const float* values, int count) {
  // Below this the step would be subnormal, and its reciprocal might overflow.
  constexpr float kLeast = 127 * 0x1p-126F;
  // As integers, NaN is the largest of all.
  const auto larger = [](F32 a, F32 b) {
    const auto first = bits_as<I32>(a);
    const auto second = bits_as<I32>(b);
    return bits_as<F32>(first > second ? first : second);
  };
  F32 sizes = splat(kLeast);
  _Pragma("GCC unroll 4") for (int i = 0; i < count; i += kLanes) sizes =
      larger(sizes, bits_as<F32>(bits_as<I32>(load(values + i)) & INT32_MAX));
  const float largest = fold_lanes(sizes, larger)[0];
  return largest + largest * 0;
}

/// A block that is not finite gets a scale of NaN, which reaches all outputs of its row.
template <class Dot, int kValues, int kGroups, GroupNote kNote, int kOffset, uint32_t kBias>
[[gnu::flatten]] void quantize_rows(const std::byte* const* float_rows, int rows, int64_t blocks, int given_groups,
                                    std::byte* to) {
  using Group = QuantizedGroup<Dot, kValues>;
  constexpr int kRun = Dot::kRows == 1 ? kValues : 4 * Dot::kWords;
  const int groups = kGroups > 0 ? kGroups : given_groups;
  const int64_t cells = rows / Dot::kRows;
  for (int row = 0; row < rows; ++row) {
    const auto* values = reinterpret_cast<const float*>(float_rows[row]);
    const int cell = row / Dot::kRows;
    const int own = row % Dot::kRows;
    auto* place = reinterpret_cast<Group*>(to);
    // The next block's scale is worked out meanwhile, since that is one long chain.
    float next_largest = largest_size(values, groups * kValues);
    float next_inverse = 127 / next_largest;
    for (int64_t left = blocks; left > 0; --left) {
      const float scale = next_largest / 127;
      const float inverse = next_inverse;
      next_largest = largest_size(values + (left > 1 ? groups * kValues : 0), groups * kValues);
      next_inverse = 127 / next_largest;
      U32 sums{};
      for (int group = 0; group < groups; ++group, values += kValues, place += cells) {
        if constexpr (kNote != GroupNote::sum_of_block) sums = U32{};
        LAYERCHECK_UNROLL
        for (int i = 0; i < kValues; i += kLanes) {
          const I32 codes = round_to_int(load(values + i) * inverse);
          store(place[cell].codes + (i / kRun * Dot::kRows + own) * kRun + i % kRun, narrow<int8_t>(codes));
          sums += bits_as<U32>(codes);
        }
        set_row<Dot>(place[cell].note, own,
                     kNote == GroupNote::start ? kBias + start_word<Dot>(sums, kOffset)
                                               : bits_as<uint32_t>(-sum_of_lanes(to_float(bits_as<I32>(sums)))));
      }
      auto* scales = reinterpret_cast<RowWord*>(place);
      set_row<Dot>(scales[cell], own, bits_as<uint32_t>(scale));
      place = reinterpret_cast<Group*>(scales + cells);
    }
  }
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
