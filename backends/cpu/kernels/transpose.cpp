#include "backends/cpu/kernels/transpose.hpp"

#include <utility>

#include "backends/cpu/simd/simd.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// Squares are as wide as the widest vector that one instruction can interleave.
template <class T>
constexpr int kSquareSide = sizeof(T) == 4 && kLanes == 16 ? 16 : 16 / sizeof(T);
/// AVX2 interleaves each half of a vector by itself, and so transposes two squares at once.
template <class T>
constexpr int kWidestSquare = sizeof(T) == 4 && kLanes == 8 ? 8 : kSquareSide<T>;

template <int kFirst, class Row, int... kPlaces>
LAYERCHECK_INLINE Row interleave(Row a, Row b, std::integer_sequence<int, kPlaces...> /*places*/) {
  return __builtin_shufflevector(a, b, (kFirst + kPlaces / 2 + kPlaces % 2 * static_cast<int>(sizeof...(kPlaces)))...);
}

/// Each round of interleaving rotates the bits of an element's (row, column) by one.
template <class Row, int kSide>
LAYERCHECK_INLINE void transpose_registers(Row (&rows)[kSide]) {
  constexpr std::make_integer_sequence<int, kSide> kPlaces;
  constexpr int kRounds = __builtin_ctz(kSide);
  LAYERCHECK_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    Row mixed[kSide];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = interleave<0>(rows[i], rows[i + kSide / 2], kPlaces);
      mixed[2 * i + 1] = interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kPlaces);
    }
    LAYERCHECK_UNROLL
    for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
}

/// Elements from a square to the one whose lines are fetched meanwhile.
struct SquareAhead {
  int64_t from;
  int64_t to;
};

/// Eight rows by eight columns, four columns at a time. The loads join the halves, which costs no shuffle.
template <class T>
LAYERCHECK_INLINE void transpose_by_halves(const T* from, int64_t from_stride, T* to, int64_t to_stride,
                                           SquareAhead ahead) {
  using Half = VectorOf<float, 4>::Type;
  using Row = VectorOf<float, 8>::Type;
  Row rows[2][4];
  LAYERCHECK_UNROLL
  for (int i = 0; i < 4; ++i, from += from_stride) {
    const T* lower = from + 4 * from_stride;
    LAYERCHECK_UNROLL
    for (int h = 0; h < 2; ++h) {
      Half first;
      Half second;
      __builtin_memcpy(&first, from + 4 * h, sizeof first);
      __builtin_memcpy(&second, lower + 4 * h, sizeof second);
      rows[h][i] = __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7);
    }
    __builtin_prefetch(from + ahead.from);
    __builtin_prefetch(lower + ahead.from);
  }
  LAYERCHECK_UNROLL
  for (auto& square : rows) {
    LAYERCHECK_UNROLL
    for (int round = 0; round < 2; ++round) {
      Row mixed[4];
      LAYERCHECK_UNROLL
      for (int i = 0; i < 2; ++i) {
        mixed[2 * i] = __builtin_shufflevector(square[i], square[i + 2], 0, 8, 1, 9, 4, 12, 5, 13);
        mixed[2 * i + 1] = __builtin_shufflevector(square[i], square[i + 2], 2, 10, 3, 11, 6, 14, 7, 15);
      }
      LAYERCHECK_UNROLL
      for (int i = 0; i < 4; ++i) square[i] = mixed[i];
    }
    LAYERCHECK_UNROLL
    for (int i = 0; i < 4; ++i, to += to_stride) {
      __builtin_memcpy(to, &square[i], sizeof(Row));
      __builtin_prefetch(to + ahead.to, 1);
    }
  }
}

template <int kSide, class T>
LAYERCHECK_INLINE void transpose_square(const T* from, int64_t from_stride, T* to, int64_t to_stride,
                                        SquareAhead ahead) {
  if constexpr (kSide > kSquareSide<T>) return transpose_by_halves(from, from_stride, to, to_stride, ahead);
  typename VectorOf<T, kSide>::Type rows[kSide];
  LAYERCHECK_UNROLL
  for (int i = 0; i < kSide; ++i, from += from_stride) {
    __builtin_memcpy(&rows[i], from, sizeof rows[i]);
    __builtin_prefetch(from + ahead.from);
  }
  transpose_registers(rows);
  LAYERCHECK_UNROLL
  for (int i = 0; i < kSide; ++i, to += to_stride) {
    __builtin_memcpy(to, &rows[i], sizeof rows[i]);
    __builtin_prefetch(to + ahead.to, 1);
  }
}

/// Between a few planes and their dense interleaving, such as an RGB image. The compiler vectorizes this.
template <class T, int kPlanes, bool kInterleaves>
[[gnu::noinline]] void weave(const T* __restrict from, T* __restrict to, int64_t plane_stride, int64_t length) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int64_t i = 0; i < length; ++i) {
    LAYERCHECK_UNROLL
    for (int plane = 0; plane < kPlanes; ++plane) {
      const int64_t planar = plane * plane_stride + i;
      const int64_t woven = i * kPlanes + plane;
      __builtin_memcpy(to + (kInterleaves ? woven : planar), from + (kInterleaves ? planar : woven), sizeof(T));
    }
  }
}

template <class T, int kPlanes>
bool try_weave(const Planes& planes) {
  const auto* from = static_cast<const T*>(planes.from);
  auto* to = static_cast<T*>(planes.to);
  const bool interleaves = planes.rows == kPlanes && planes.to_stride == kPlanes;
  const bool separates = !interleaves && planes.columns == kPlanes && planes.from_stride == kPlanes;
  if (interleaves) weave<T, kPlanes, true>(from, to, planes.from_stride, planes.columns);
  if (separates) weave<T, kPlanes, false>(from, to, planes.to_stride, planes.rows);
  return interleaves || separates;
}

template <class T>
void transpose_one_by_one(Planes planes) {
  constexpr int64_t kRun = 256;
  // The inner loop takes the longer side.
  const bool wide = planes.columns > planes.rows;
  const int64_t length = wide ? planes.columns : planes.rows;
  const int64_t from_step = wide ? 1 : planes.from_stride;
  const int64_t to_step = wide ? planes.to_stride : 1;
  for (int64_t first = 0; first < length; first += kRun) {
    for (int64_t line = 0; line < (wide ? planes.rows : planes.columns); ++line) {
      const T* from = static_cast<const T*>(planes.from) + line * (wide ? planes.from_stride : 1);
      T* to = static_cast<T*>(planes.to) + line * (wide ? 1 : planes.to_stride);
      const int64_t end = smaller(first + kRun, length);
#pragma GCC unroll 4
      for (int64_t i = first; i < end; ++i) __builtin_memcpy(to + i * to_step, from + i * from_step, sizeof(T));
    }
  }
}

/// For a side shorter than a square's.
template <class T>
void transpose_narrow(Planes planes) {
  if (try_weave<T, 2>(planes) || try_weave<T, 3>(planes) || try_weave<T, 4>(planes)) return;
  if constexpr (kHasMasks && sizeof(T) == 4) {
    if (smaller(planes.rows, planes.columns) <= 3) return transpose_one_by_one<T>(planes);
    for (int64_t row = 0; row < planes.rows; row += kLanes) {
      for (int64_t column = 0; column < planes.columns; column += kLanes) {
        const T* from = static_cast<const T*>(planes.from) + row * planes.from_stride + column;
        T* to = static_cast<T*>(planes.to) + column * planes.to_stride + row;
        const auto rows = static_cast<int>(smaller(kLanes, planes.rows - row));
        const auto columns = static_cast<int>(smaller(kLanes, planes.columns - column));
        Vector<T> square[kLanes];
        LAYERCHECK_UNROLL
        for (int i = 0; i < kLanes; ++i)
          square[i] = i < rows ? load(from + i * planes.from_stride, columns) : Vector<T>{};
        transpose_registers(square);
        LAYERCHECK_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          if (i < columns) store(to + i * planes.to_stride, square[i], rows);
        }
      }
    }
  } else {
    transpose_one_by_one<T>(planes);
  }
}

/// One side of a transposition, and the elements that a step along it moves `from` and `to`.
struct TransposedSide {
  int64_t length;
  int64_t from_step;
  int64_t to_step;
};

/// Bands of `band_width` elements sweep along one side.
struct Sweep {
  TransposedSide along;
  TransposedSide across;
  int64_t band_width;
};

template <class T, int kSide>
Sweep choose_sweep(const Planes& planes) {
  constexpr int64_t kLongestShortRow = 64;
  const TransposedSide rows{planes.rows, planes.from_stride, 1};
  const TransposedSide columns{planes.columns, 1, planes.to_stride};
  // Rows a multiple of 2 KB apart crowd two sets of L1, which have room for just one square of them.
  const auto is_crowded = [](int64_t stride) { return stride * sizeof(T) % 2048 == 0; };
  if (kSide > kSquareSide<T> && is_crowded(planes.to_stride) != is_crowded(planes.from_stride))
    return is_crowded(planes.to_stride) ? Sweep{rows, columns, kSide} : Sweep{columns, rows, kSide};
  // Short dense rows are written in order, as one stream.
  if (planes.to_stride == planes.rows && planes.rows <= kLongestShortRow) return {columns, rows, planes.rows};
  // A wide band makes long runs on both sides. A piece that fits the cache needs none, and fewer streams are faster.
  const int64_t band_width = planes.rows * planes.columns <= 32 << 10 ? kLineBytes / sizeof(T) : 64;
  return planes.rows > planes.columns ? Sweep{rows, columns, band_width} : Sweep{columns, rows, band_width};
}

/// Squares at the edges overlap their neighbours.
template <class T, int kSide = kWidestSquare<T>>
void transpose_elements(Planes planes) {
  constexpr int64_t kLine = kLineBytes / sizeof(T);
  if (smaller(planes.rows, planes.columns) < kSide)
    return kSide > kSquareSide<T> ? transpose_elements<T, kSquareSide<T>>(planes) : transpose_narrow<T>(planes);
  const auto [along, across, band_width] = choose_sweep<T, kSide>(planes);
  for (int64_t band = 0; band < across.length; band += band_width) {
    for (int64_t i = 0; i < along.length; i += kSide) {
      const int64_t at = smaller(i, along.length - kSide);
      const int64_t lead = smaller(kLine, along.length - kSide - at);
      for (int64_t j = band; j < smaller(band + band_width, across.length); j += kSide) {
        const int64_t side = smaller(j, across.length - kSide);
        transpose_square<kSide>(static_cast<const T*>(planes.from) + at * along.from_step + side * across.from_step,
                                planes.from_stride,
                                static_cast<T*>(planes.to) + at * along.to_step + side * across.to_step,
                                planes.to_stride, {lead * along.from_step, lead * along.to_step});
      }
    }
  }
}

void transpose(const Planes& planes, int64_t element_bytes) {
  if (element_bytes == 4) return transpose_elements<uint32_t>(planes);
  if (element_bytes == 2) return transpose_elements<uint16_t>(planes);
  if (element_bytes == 1) return transpose_elements<uint8_t>(planes);
  unhandled_width("transposition", element_bytes);
}

LAYERCHECK_VARIANT(TransposeFamily, .transpose = transpose);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
