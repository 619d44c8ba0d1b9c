// Winograd transforms, a vector of channels at a time: down the columns of a tile, then along its rows.

#include "backends/cpu/kernels/winograd.hpp"

#include "backends/cpu/simd/simd.hpp"
#include "backends/winograd_matrices.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

constexpr int kMaxPoints = WinogradMatrices::kMaxPoints;

struct FloatMatrix {
  float rows[kMaxPoints][kMaxPoints];
};

constexpr FloatMatrix as_floats(const WinogradMatrices::Matrix& matrix) {
  FloatMatrix result{};
  for (int i = 0; i < kMaxPoints; ++i) {
    for (int j = 0; j < kMaxPoints; ++j) result.rows[i][j] = static_cast<float>(matrix[i][j]);
  }
  return result;
}

/// The sum of row[k] * values[k] for k = kFirst, kFirst + kStep and so on, with no work for zeros and ones.
template <const FloatMatrix& kMatrix, int kRow, int kFirst, int kStep, bool kStarted = false>
LAYERCHECK_INLINE F32 combine(const F32* values, F32 sum = F32{}) {
  if constexpr (kFirst >= kMaxPoints) {
    return sum;
  } else if constexpr (kMatrix.rows[kRow][kFirst] == 0) {
    return combine<kMatrix, kRow, kFirst + kStep, kStep, kStarted>(values, sum);
  } else {
    constexpr float kFactor = kMatrix.rows[kRow][kFirst];
    const F32 value = values[kFirst];
    sum = !kStarted ? value * kFactor : kFactor == 1 ? sum + value : fma(value, splat(kFactor), sum);
    return combine<kMatrix, kRow, kFirst + kStep, kStep, true>(values, sum);
  }
}

/// F(kTile, kTaps) along one side. Between the first point and the last, points come in pairs p, -p, whose rows differ
/// only in the sign of the odd terms, so a pair shares its work.
template <int kTileSize, int kTapCount>
struct Side {
  static constexpr int kTile = kTileSize;
  static constexpr int kTaps = kTapCount;
  static constexpr int kPoints = kTile + kTaps - 1;
  static constexpr FloatMatrix kInput = as_floats(WinogradMatrices(kTile, kTaps).input);
  static constexpr FloatMatrix kFilter = as_floats(WinogradMatrices(kTile, kTaps).filter);
  static constexpr FloatMatrix kOutput = as_floats(WinogradMatrices(kTile, kTaps).output);

  /// With kInput or kFilter.
  template <const FloatMatrix& kMatrix, int kPoint = 0>
  LAYERCHECK_INLINE static void to_points(const F32* values, F32* points) {
    if constexpr (kPoint == 0 || kPoint == kPoints - 1) {
      points[kPoint] = combine<kMatrix, kPoint, 0, 1>(values);
      if constexpr (kPoint + 1 < kPoints) to_points<kMatrix, 1>(values, points);
    } else {
      const F32 even = combine<kMatrix, kPoint, 0, 2>(values);
      const F32 odd = combine<kMatrix, kPoint, 1, 2>(values);
      points[kPoint] = even + odd;
      points[kPoint + 1] = even - odd;
      to_points<kMatrix, kPoint + 2>(values, points);
    }
  }

  template <int kOutputIndex = 0>
  LAYERCHECK_INLINE static void from_points(const F32* points, F32* outputs) {
    F32 folded[kMaxPoints]{};
    LAYERCHECK_UNROLL
    for (int p = 1; p + 1 < kPoints; p += 2) {
      folded[p] = kOutputIndex % 2 == 0 ? points[p] + points[p + 1] : points[p] - points[p + 1];
    }
    folded[kPoints - 1] = points[kPoints - 1];
    if constexpr (kPoints == 1) {
      outputs[0] = points[0];
    } else {
      outputs[kOutputIndex] = combine<kOutput, kOutputIndex, 1, 2, kOutputIndex == 0>(folded, points[0]);
    }
    if constexpr (kOutputIndex + 1 < kTile) from_points<kOutputIndex + 1>(points, outputs);
  }
};

/// to[y, x] of kMatrixY * from * kMatrixX transposed, for a `from` of kHeight by kWidth.
template <class Y, class X, const FloatMatrix& kMatrixY, const FloatMatrix& kMatrixX, int kHeight, int kWidth,
          class Load>
LAYERCHECK_INLINE void spread_to_points(Load load_at, float* to, int64_t point_stride) {
  F32 halfway[kWidth][Y::kPoints];
  for (int x = 0; x < kWidth; ++x) {
    F32 column[kHeight];
    LAYERCHECK_UNROLL
    for (int y = 0; y < kHeight; ++y) column[y] = load_at(y, x);
    Y::template to_points<kMatrixY>(column, halfway[x]);
  }
  for (int y = 0; y < Y::kPoints; ++y) {
    F32 row[kWidth];
    F32 points[X::kPoints];
    LAYERCHECK_UNROLL
    for (int x = 0; x < kWidth; ++x) row[x] = halfway[x][y];
    X::template to_points<kMatrixX>(row, points);
    LAYERCHECK_UNROLL
    for (int x = 0; x < X::kPoints; ++x, to += point_stride) store(to, points[x]);
  }
}

template <class Y, class X>
[[gnu::flatten]] void transform_inputs(const Window& source, const TileGrid& tiles) {
  const Window window = source;
  const TileGrid grid = tiles;
  float* to = grid.data;
  for (int64_t row = 0; row < grid.rows; ++row) {
    for (int64_t column = 0; column < grid.columns; ++column, to += grid.tile_stride) {
      const int64_t top = window.y.origin + row * Y::kTile;
      const int64_t left = window.x.origin + column * X::kTile;
      for (int64_t channel = 0; channel < grid.channels; channel += kLanes) {
        const auto count = static_cast<int>(smaller(kLanes, grid.channels - channel));
        const int64_t corner = top * window.y.stride + left * window.x.stride + channel;
        const auto load_at = [&](int y, int x) {
          if (!is_inside(window.x, left + x) || !is_inside(window.y, top + y)) return F32{};
          return load(static_cast<const float*>(window.data) + (corner + y * window.y.stride + x * window.x.stride),
                      count);
        };
        spread_to_points<Y, X, Y::kInput, X::kInput, Y::kPoints, X::kPoints>(load_at, to + channel, grid.point_stride);
      }
    }
  }
}

template <class Y, class X>
[[gnu::flatten]] void transform_filters(const Planes& planes) {
  for (int64_t at = 0; at < planes.columns; at += kLanes) {
    const float* from = static_cast<const float*>(planes.from) + at;
    const auto load_at = [&](int y, int x) { return load(from + (y * X::kTaps + x) * planes.from_stride); };
    spread_to_points<Y, X, Y::kFilter, X::kFilter, Y::kTaps, X::kTaps>(load_at, static_cast<float*>(planes.to) + at,
                                                                       planes.to_stride);
  }
}

/// `dst` is the part of the tile that does not overhang, and one vector of its channels.
template <class Y, class X>
LAYERCHECK_INLINE void gather_from_points(const float* from, int64_t point_stride, const OutputBlock& dst,
                                          Bounds bounds) {
  F32 halfway[X::kPoints][Y::kTile];
  for (int x = 0; x < X::kPoints; ++x) {
    F32 column[Y::kPoints];
    LAYERCHECK_UNROLL
    for (int y = 0; y < Y::kPoints; ++y) column[y] = load(from + (y * X::kPoints + x) * point_stride);
    Y::from_points(column, halfway[x]);
  }
  const auto count = static_cast<int>(dst.channels);
  const F32 bias = load(dst.bias, count);
  for (int y = 0; y < Y::kTile && y < dst.rows; ++y) {
    F32 row[X::kPoints];
    F32 outputs[X::kTile];
    LAYERCHECK_UNROLL
    for (int x = 0; x < X::kPoints; ++x) row[x] = halfway[x][y];
    X::from_points(row, outputs);
    LAYERCHECK_UNROLL
    for (int x = 0; x < X::kTile; ++x) {
      const F32 value = clamp(outputs[x] + bias, splat(bounds.lowest), splat(bounds.highest));
      if (x < dst.columns) store(dst.data + y * dst.row_stride + x * dst.pixel_stride, value, count);
    }
  }
}

template <class Y, class X>
[[gnu::flatten]] void transform_outputs(const TileGrid& tiles, const OutputBlock& block) {
  const TileGrid grid = tiles;
  const OutputBlock dst = block;
  const Bounds bounds = dst.bounds != nullptr ? *dst.bounds : Bounds{-__builtin_inff(), __builtin_inff()};
  const float* from = grid.data;
  for (int64_t top = 0; top < dst.rows; top += Y::kTile) {
    for (int64_t left = 0; left < dst.columns; left += X::kTile, from += grid.tile_stride) {
      for (int64_t channel = 0; channel < dst.channels; channel += kLanes) {
        const OutputBlock part{dst.data + top * dst.row_stride + left * dst.pixel_stride + channel,
                               dst.rows - top,
                               dst.columns - left,
                               smaller(kLanes, dst.channels - channel),
                               dst.row_stride,
                               dst.pixel_stride,
                               dst.bias + channel};
        gather_from_points<Y, X>(from + channel, grid.point_stride, part, bounds);
      }
    }
  }
}

template <class Y, class X = Y>
constexpr WinogradKernels kTiling{{Y::kTile, X::kTile},
                                  {Y::kTaps, X::kTaps},
                                  transform_inputs<Y, X>,
                                  transform_filters<Y, X>,
                                  transform_outputs<Y, X>};

using Unit = Side<1, 1>;

// clang-format off
LAYERCHECK_VARIANT(WinogradFamily, .tilings = {
    kTiling<Side<2, 3>>, kTiling<Unit, Side<2, 3>>, kTiling<Side<2, 3>, Unit>,
    kTiling<Side<4, 3>>, kTiling<Unit, Side<4, 3>>, kTiling<Side<4, 3>, Unit>,
    kTiling<Side<4, 5>>, kTiling<Unit, Side<4, 5>>, kTiling<Side<4, 5>, Unit>,
    kTiling<Side<2, 7>>, kTiling<Unit, Side<2, 7>>, kTiling<Side<2, 7>, Unit>});
// clang-format on

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
