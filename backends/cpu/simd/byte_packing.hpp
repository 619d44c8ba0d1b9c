#pragma once

// Packs the operands of the integer tiles.
//
// If M is what the tiles sum, excess and all, and za and zw are the zero points, then the sum of (a - za)(w - zw) is
// M(a, w) - (M(a, zw) - M(za, zw)) - M(za, w). The second part is the row's term and the third the column's. The depth
// is padded to whole steps: rows with their zero point, so that it does not matter what pads the columns.

#include <utility>

#include "backends/cpu/kernels/byte_tiles.hpp"
#include "backends/cpu/simd/byte_products.hpp"
#include "backends/cpu/simd/short_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles {
namespace {

constexpr int64_t kVectorBytes = kLanes * kWordBytes;
template <int kCount>
using Bytes = typename VectorOf<uint8_t, kCount>::Type;

constexpr int64_t rounded_up(int64_t count, int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// Packed rows lie tile after tile, in the order in which they are read. A tile is a series of groups, each with one
/// vector of depth for each part of each row.
constexpr int64_t kGroupBytes = kIntegerTileRows * kWordParts * kVectorBytes;

/// Of a row's word in its group. Steps of paired rows are half a vector.
constexpr int64_t place_in_group(int64_t row, int part, int64_t word) {
  if (kPairsRows) return (word * kIntegerTileRows + row * kStepWords) * kWordBytes;
  return (row * kWordParts + part) * kVectorBytes + word * kWordBytes;
}

int64_t packed_row_bytes(const ByteDepth& depth) {
  return kWordParts * rounded_up(depth.length, kVectorBytes);
}

int64_t packed_column_bytes(const ByteDepth& depth) {
  return rounded_up(depth.length, kStepWords * kWordBytes);
}

/// Changes an operand's signedness to the one that the multiply takes.
constexpr uint8_t sign_flip(ByteFormat format, bool is_signed) {
  return format.is_signed == is_signed ? 0 : 0x80;
}

LAYERCHECK_INLINE I32 zero_point_words(ByteFormat format, bool is_signed) {
  return bits_as<I32>(splat(0x01010101U * (static_cast<uint8_t>(format.zero) ^ sign_flip(format, is_signed))));
}

template <int kCount>
LAYERCHECK_INLINE Bytes<kCount> load_bytes(const std::byte* from) {
  Bytes<kCount> bytes;
  __builtin_memcpy(&bytes, from, kCount);
  return bytes;
}

/// Reads at most `count` bytes, into the positions from `first` on. The others are zero.
template <int kCount>
[[gnu::noinline]] Bytes<kCount> load_few(const std::byte* from, int64_t count, int64_t first = 0) {
  Bytes<kCount> bytes{};
  copy_short_rows<kCount / 2>(
      {from, 0, reinterpret_cast<std::byte*>(&bytes) + first, 0, 1, smaller(count, kCount - first)});
  return bytes;
}

/// The first `count` bytes at least. It reads more where the buffer is known to go on, which is up to `end`.
LAYERCHECK_INLINE Bytes<16> load_start(const std::byte* from, int64_t count, const std::byte* end) {
  if (end - from >= 16) return load_bytes<16>(from);
  return count > 0 ? load_few<16>(from, count) : Bytes<16>{};
}

LAYERCHECK_INLINE uint32_t wrapping_total(I32 lanes) {
  return bits_as<U32>(
      fold_lanes(bits_as<F32>(lanes), [](F32 a, F32 b) { return bits_as<F32>(bits_as<U32>(a) + bits_as<U32>(b)); }))[0];
}

/// Adds M(row, zero) to any lanes of `sum`.
LAYERCHECK_INLINE I32 add_row_term(I32 sum, const Factors& row, const Factors& zero) {
  return kLeftWords == 4 ? add_products<0>(sum, row, zero) : add_products<0>(sum, zero, row);
}

LAYERCHECK_INLINE void store_row_words(std::byte* place, const Factors& words) {
  if constexpr (kPairsRows) {
    const auto steps = bits_as<VectorOf<uint64_t, kLanes / 2>::Type>(words.part[0]);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      const uint64_t step = steps[i];
      __builtin_memcpy(place + place_in_group(0, 0, i * kStepWords), &step, sizeof step);
    }
  } else {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kWordParts; ++i)
      store(reinterpret_cast<int32_t*>(place + place_in_group(0, i, 0)), words.part[i]);
  }
}

/// Packs the rows of one tile side by side, a group at a time.
template <bool kHasTerms>
struct RowPacker {
  using Row = Bytes<kVectorBytes>;

  explicit RowPacker(const ByteDepth& depth)
      : flip(Row{} + sign_flip(depth.left, kSignedLeft)),
        padding(Row{} + static_cast<uint8_t>(depth.left.zero)),
        right_zero(split_words(zero_point_words(depth.right, kSignedRight))) {}

  LAYERCHECK_INLINE void add(int row, Row bytes, std::byte* group) {
    const Factors words = split_words(bits_as<I32>(bytes ^ flip));
    store_row_words(group + place_in_group(row, 0, 0), words);
    if constexpr (kHasTerms) sums[row] = add_row_term(sums[row], words, right_zero);
  }

  /// A group that spans runs, or their end, takes its bytes from a load for each. Those read beyond their run, unless
  /// kIsExact.
  template <bool kIsExact>
  LAYERCHECK_INLINE void pack(const ByteRows& rows, int64_t run_bytes, std::byte* group) {
    const auto read = [&](int row, int64_t at, int64_t count, int64_t position) {
      if constexpr (kIsExact) return load_few<kVectorBytes>(from[row] + at, count, position);
      return load_bytes<kVectorBytes>(from[row] + at - position);
    };
    const auto positions = bits_as<VectorOf<int8_t, kVectorBytes>::Type>(lane_numbers() * 0x04040404 + 0x03020100);
    int64_t run = 0;
    int64_t done = 0;  // Of that run.
    while (run < rows.runs) {
      for (const int64_t offset = rows.offsets[run]; done + kVectorBytes <= run_bytes; done += kVectorBytes) {
        LAYERCHECK_UNROLL
        for (int i = 0; i < kIntegerTileRows; ++i) add(i, load_bytes<kVectorBytes>(from[i] + offset + done), group);
        group += kGroupBytes;
      }
      if (done == run_bytes) {
        ++run;
        done = 0;
        continue;
      }
      Row bytes[kIntegerTileRows];
      LAYERCHECK_UNROLL
      for (int i = 0; i < kIntegerTileRows; ++i) bytes[i] = read(i, rows.offsets[run] + done, run_bytes - done, 0);
      for (int64_t filled = run_bytes - done; filled < kVectorBytes && run < rows.runs; filled += run_bytes) {
        const Row kept = bits_as<Row>(positions < static_cast<int8_t>(filled));
        const auto fill_up = [&](auto rest_of_row) {
          LAYERCHECK_UNROLL
          for (int i = 0; i < kIntegerTileRows; ++i) bytes[i] = (bytes[i] & kept) | (rest_of_row(i) & ~kept);
        };
        if (++run == rows.runs) {
          fill_up([&](int) { return padding; });
        } else {
          fill_up([&](int i) { return read(i, rows.offsets[run], run_bytes, filled); });
        }
        done = kVectorBytes - filled;
      }
      LAYERCHECK_UNROLL
      for (int i = 0; i < kIntegerTileRows; ++i) add(i, bytes[i], group);
      group += kGroupBytes;
    }
  }

  Row flip;
  Row padding;
  Factors right_zero;
  const std::byte* from[kIntegerTileRows];
  I32 sums[kIntegerTileRows];
};

/// Returns the first row that it left, because reading whole vectors might leave the buffer.
template <bool kHasTerms, bool kIsExact>
[[gnu::flatten, gnu::noinline]] int64_t pack_tiles(const ByteDepth depth, const ByteRows rows, const PackedBytes to,
                                                   int64_t top) {
  RowPacker<kHasTerms> packer(depth);
  const int64_t run_bytes = depth.length / rows.runs;
  const int64_t groups = rounded_up(depth.length, kVectorBytes) / kVectorBytes;
  const Factors left_zero = split_words(zero_point_words(depth.left, kSignedLeft));
  const uint32_t of_zero_points =
      wrapping_total(add_row_term(I32{}, left_zero, packer.right_zero)) * static_cast<uint32_t>(groups);
  for (; top < rows.count; top += kIntegerTileRows) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kIntegerTileRows; ++i) {
      // A last tile that is not full repeats its last row.
      packer.from[i] = rows.rows[smaller(top + i, rows.count - 1)];
      packer.sums[i] = I32{};
      if (!kIsExact && rows.far_row - packer.from[i] < kVectorBytes) return top;
    }
    packer.template pack<kIsExact>(rows, run_bytes, to.data + top * packed_row_bytes(depth));
    LAYERCHECK_UNROLL
    for (int i = 0; i < kIntegerTileRows; ++i)
      to.terms[top + i] = kHasTerms ? static_cast<int32_t>(of_zero_points - wrapping_total(packer.sums[i])) : 0;
  }
  return top;
}

void pack_rows(const ByteDepth& depth, const ByteRows& rows, PackedBytes to) {
  const int64_t run_bytes = depth.length / rows.runs;
  bool runs_ascend = true;
  for (int64_t i = 1; i < rows.runs; ++i) runs_ascend &= rows.offsets[i] - rows.offsets[i - 1] >= run_bytes;
  auto pack_quickly = pack_tiles<true, false>;
  if constexpr (!kHasExcess) {
    if (zero_point_words(depth.right, kSignedRight)[0] == 0) pack_quickly = pack_tiles<false, false>;
  }
  pack_tiles<true, true>(depth, rows, to, runs_ascend ? pack_quickly(depth, rows, to, 0) : 0);
}

/// Lets the elements of `a` and `b` take turns, within each 16 bytes. `a` gets the first half of the result.
template <class Pack, int... kIndex>
LAYERCHECK_INLINE void interleave(Pack& a, Pack& b, std::integer_sequence<int, kIndex...> /*indices*/) {
  constexpr int kCount = sizeof...(kIndex);
  constexpr int kRun = 16 * kCount / sizeof(Pack);
  const Pack first = __builtin_shufflevector(a, b, (kIndex % 2 * kCount + kIndex / kRun * kRun + kIndex % kRun / 2)...);
  b = __builtin_shufflevector(a, b, (kIndex % 2 * kCount + kIndex / kRun * kRun + (kIndex % kRun + kRun) / 2)...);
  a = first;
}

template <class Pack>
LAYERCHECK_INLINE void interleave_four(Pack (&packs)[4]) {
  constexpr std::make_integer_sequence<int, sizeof(Pack) / sizeof packs[0][0]> kIndices;
  interleave(packs[0], packs[2], kIndices);
  interleave(packs[1], packs[3], kIndices);
  interleave(packs[0], packs[1], kIndices);
  interleave(packs[2], packs[3], kIndices);
}

/// Joins `read(first)`, `read(first + 4)` and so on, of 16 bytes each, into a vector of kCount words.
template <int kCount, class Read>
LAYERCHECK_INLINE typename VectorOf<int32_t, kCount>::Type join_quads(int first, Read read) {
  if constexpr (kCount == 4) {
    return bits_as<VectorOf<int32_t, 4>::Type>(read(first));
  } else {
    const auto low = join_quads<kCount / 2>(first, read);
    const auto high = join_quads<kCount / 2>(first + kCount / 2, read);
    if constexpr (kCount == 8) return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
    if constexpr (kCount == 16)
      return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  }
}

/// Where the words of the packed columns lie.
struct PanelPlaces {
  std::byte* data;
  int64_t columns;  ///< In whole vectors.
  int64_t column_bytes;

  int64_t word_stride(int64_t column) const {
    return smaller(kPanelColumns, columns - (column & -kPanelColumns)) * kWordBytes;
  }
  std::byte* at(int64_t column, int64_t word) const {
    return data + (column & -kPanelColumns) * column_bytes + word * word_stride(column) +
           (column & (kPanelColumns - 1)) * kWordBytes;
  }
};

/// Writes a vector of columns in its final form, a step after the other, and sums its terms.
struct ColumnWriter {
  ColumnWriter(const ByteDepth& depth, const PanelPlaces& places, int64_t column)
      : flip(bits_as<I32>(splat(0x01010101U * sign_flip(depth.right, kSignedRight)))),
        left_zero(split_words(zero_point_words(depth.left, kSignedLeft))),
        place(reinterpret_cast<int32_t*>(places.at(column, 0))),
        stride(places.word_stride(column) / kWordBytes) {}

  LAYERCHECK_INLINE void add_step(const I32* words) {
    I32 step[kStepWords];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kStepWords; ++i) {
      step[i] = order_columns(words[i] ^ flip);
      sum = add_products<0>(sum, split_words(step[i]), left_zero);
    }
    if constexpr (kPairsRows) interleave(step[0], step[kStepWords - 1], std::make_integer_sequence<int, kLanes>{});
    LAYERCHECK_UNROLL
    for (int i = 0; i < kStepWords; ++i, place += stride) store(place, step[i]);
  }
  I32 terms() const { return bits_as<I32>(-bits_as<U32>(sum)); }

  I32 flip;
  Factors left_zero;
  int32_t* place;
  int64_t stride;
  I32 sum{};
};

/// Where each column is dense. Columns past the last repeat it.
[[gnu::flatten]] void pack_dense_depth(const ByteDepth depth, const ByteColumns from, const PanelPlaces places,
                                       int32_t* terms) {
  const std::byte* const end = from.data + (from.count - 1) * from.column_stride + depth.length;
  for (int64_t column = 0; column < places.columns; column += kLanes) {
    const std::byte* lines[kLanes];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) lines[i] = from.data + smaller(column + i, from.count - 1) * from.column_stride;
    ColumnWriter writer(depth, places, column);
    const auto add_words = [&](int64_t count, auto read) {
      I32 words[4];
      LAYERCHECK_UNROLL
      for (int i = 0; i < 4; ++i) words[i] = join_quads<kLanes>(i, read);
      interleave_four(words);
      LAYERCHECK_UNROLL
      for (int i = 0; i < 4; i += kStepWords) {
        if (i < count) writer.add_step(words + i);
      }
    };
    int64_t at = 0;
    for (; at + 16 <= depth.length; at += 16) add_words(4, [&](int i) { return load_bytes<16>(lines[i] + at); });
    if (at < depth.length) {
      add_words((places.column_bytes - at) / kWordBytes,
                [&](int i) { return load_start(lines[i] + at, depth.length - at, end); });
    }
    store(terms + column, writer.terms());
  }
}

/// Where neighbouring columns are neighbours in memory. It reads along those rows first, and then finishes each panel.
[[gnu::flatten]] void pack_dense_columns(const ByteDepth depth, const ByteColumns from, const PanelPlaces places,
                                         int32_t* terms) {
  constexpr int64_t kBand = kPanelColumns < 16 ? 16 : kPanelColumns;
  constexpr int64_t kRowsAhead = 16;
  const std::byte* const end = from.data + (depth.length - 1) * from.depth_stride + from.count;
  const int64_t words = places.column_bytes / kWordBytes;
  const int64_t whole = from.count / kBand * kBand;
  for (int64_t word = 0; word < words; ++word) {
    const std::byte* lines[4];
    LAYERCHECK_UNROLL
    for (int i = 0; i < 4; ++i) lines[i] = from.data + smaller(word * 4 + i, depth.length - 1) * from.depth_stride;
    const auto turn = [&](int64_t column, bool is_whole, auto place_of) {
      Bytes<16> quads[4];
      LAYERCHECK_UNROLL
      for (int i = 0; i < 4; ++i)
        quads[i] =
            is_whole ? load_bytes<16>(lines[i] + column) : load_start(lines[i] + column, from.count - column, end);
      interleave_four(quads);
      LAYERCHECK_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Bytes<16> quad = quads[i];
        if (is_whole || column + 4 * i < places.columns) __builtin_memcpy(place_of(4 * i), &quad, sizeof quad);
      }
    };
    std::byte* band = places.data + word * kPanelColumns * kWordBytes;
    for (int64_t column = 0; column < whole; column += kBand, band += kBand * places.column_bytes) {
      __builtin_prefetch(lines[0] + (kRowsAhead + column / 16 % 4) * from.depth_stride + column);
      LAYERCHECK_UNROLL
      for (int first = 0; first < kBand; first += 16) {
        turn(column + first, true, [&](int i) {
          return band + ((first + i) & -kPanelColumns) * places.column_bytes + (first + i) % kPanelColumns * kWordBytes;
        });
      }
    }
    for (int64_t column = whole; column < places.columns; column += 16)
      turn(column, false, [&](int i) { return places.at(column + i, word); });
  }
  for (int64_t column = 0; column < places.columns; column += kLanes) {
    ColumnWriter writer(depth, places, column);
    for (int64_t word = 0; word < words; word += kStepWords) {
      const I32 step[]{load(writer.place), load(writer.place + (kStepWords - 1) * writer.stride)};
      writer.add_step(step);
    }
    store(terms + column, writer.terms());
  }
}

void pack_columns(const ByteDepth& depth, const ByteColumns& columns, PackedBytes to) {
  const PanelPlaces places{to.data, rounded_up(columns.count, kLanes), packed_column_bytes(depth)};
  (columns.depth_stride == 1 ? pack_dense_depth : pack_dense_columns)(depth, columns, places, to.terms);
}

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles
