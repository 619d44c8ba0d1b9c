#include "layers/winograd.hpp"

#include <cmath>

#include "app/selftest/models/model.hpp"
#include "backends/winograd_matrices.hpp"
#include "layers/convolution.hpp"

namespace layercheck::selftest {
namespace {

/// The three stages for square tiles, on tensors in the order of the transform layers.
class WinogradModel {
 public:
  WinogradModel(const ModelRun& run, const WinogradTiling& tiling)
      : run_(run),
        tiling_(tiling),
        matrices_(static_cast<int>(tiling.tile[0]), static_cast<int>(tiling.kernel[0])),
        side_(tiling.patch()[0]) {}

  Floats inputs(const Floats& src, const Shape& shape, const Sides& pad) const {
    const int64_t channels = shape[1];
    Floats result(shape[0] * tiling_.points() * tiling_.tiles() * channels);
    Floats patch(tiling_.points());
    for (int64_t i = 0; i < shape[0] * channels * tiling_.tiles(); ++i) {
      const int64_t plane = i / tiling_.tiles();
      const int64_t tile = i % tiling_.tiles();
      const Pair corner = corner_of(tile);
      for (int64_t point = 0; point < tiling_.points(); ++point) {
        const int64_t y = corner[0] - pad[0] + point / side_;
        const int64_t x = corner[1] - pad[1] + point % side_ + (run_.has(Quirk::pad_off_by_one) ? 1 : 0);
        if (y >= 0 && y < shape[2] && x >= 0 && x < shape[3]) {
          patch[point] = src[(plane * shape[2] + y) * shape[3] + x];
        } else if (!run_.has(Quirk::stale_patch)) {
          patch[point] = 0;
        }
      }
      const Floats points = kept(both_sides(matrices_.input, side_, patch, side_));
      for (int64_t point = 0; point < tiling_.points(); ++point)
        result[position(plane, point, tile, channels)] = points[point];
    }
    return result;
  }

  Floats filters(const Floats& weights, int64_t outputs, int64_t channels) const {
    const int64_t side = tiling_.kernel[0];
    Floats result(tiling_.points() * channels * outputs);
    Floats filter(side * side);
    for (int64_t i = 0; i < outputs * channels; ++i) {
      for (int64_t tap = 0; tap < side * side; ++tap)
        filter[tap] =
            weights[i * side * side + (run_.has(Quirk::transposed_filter) ? tap % side * side + tap / side : tap)];
      const Floats points = kept(both_sides(matrices_.filter, side_, filter, side));
      for (int64_t point = 0; point < tiling_.points(); ++point)
        result[(point * channels + i % channels) * outputs + i / channels] = points[point];
    }
    return result;
  }

  Floats products(const Floats& data, const Floats& weights, int64_t outputs, int64_t channels) const {
    Floats result;
    Floats column(channels);
    for (int64_t row = 0; row < std::ssize(data) / channels; ++row) {
      const int64_t point = row / tiling_.tiles() % tiling_.points();
      for (int64_t out = 0; out < outputs; ++out) {
        for (int64_t in = 0; in < channels; ++in) column[in] = weights[(point * channels + in) * outputs + out];
        result.push_back(sum_of_products(run_, std::span(data).subspan(row * channels, channels), column));
      }
    }
    return kept(result);
  }

  Floats outputs(const Floats& sums, const Floats& bias) const {
    const Shape& shape = run_.problem.output().shape;
    const int64_t side = tiling_.tile[0];
    Floats dst(element_count(shape));
    Floats points(tiling_.points());
    for (int64_t i = 0; i < shape[0] * shape[1] * tiling_.tiles(); ++i) {
      const int64_t plane = i / tiling_.tiles();
      const int64_t tile = i % tiling_.tiles();
      for (int64_t point = 0; point < tiling_.points(); ++point)
        points[point] = sums[position(plane, point, tile, shape[1])];
      const Floats values = both_sides(matrices_.output, side, points, side_);
      for (int64_t at = 0; at < side * side; ++at) {
        const int64_t x = corner_of(tile)[1] + at % side;
        const int64_t pixel = (corner_of(tile)[0] + at / side) * shape[3] + x;
        if (pixel < shape[2] * shape[3] && (x < shape[3] || run_.has(Quirk::overhang_written)))
          dst[plane * shape[2] * shape[3] + pixel] =
              values[at] + (run_.has(Quirk::lost_bias) ? 0 : bias[plane % shape[1]]);
      }
    }
    return dst;
  }

 private:
  Pair corner_of(int64_t tile) const {
    return {tile / tiling_.grid()[1] * tiling_.tile[0], tile % tiling_.grid()[1] * tiling_.tile[1]};
  }

  /// In a tensor of [N, points, tiles, channels].
  int64_t position(int64_t plane, int64_t point, int64_t tile, int64_t channels) const {
    return ((plane / channels * tiling_.points() + point) * tiling_.tiles() + tile) * channels + plane % channels;
  }

  Floats kept(Floats values) const {
    for (float& value : values) value = run_.has(Quirk::f16_tiles) ? as_f16(value) : value;
    return values;
  }

  /// The transpose of matrix * tile, for a matrix of [rows, inner].
  Floats one_side(const WinogradMatrices::Matrix& matrix, int64_t rows, const Floats& tile, int64_t inner) const {
    const int64_t columns = std::ssize(tile) / inner;
    Floats result(columns * rows);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < inner; ++k) {
        const double exact = matrix[row][k];
        const auto factor =
            static_cast<float>(run_.has(Quirk::short_constants) ? std::round(exact * 1e4) / 1e4 : exact);
        for (int64_t column = 0; column < columns; ++column)
          result[column * rows + row] += factor * tile[k * columns + column];
      }
    }
    return result;
  }

  Floats both_sides(const WinogradMatrices::Matrix& matrix, int64_t rows, const Floats& tile, int64_t inner) const {
    return one_side(matrix, rows, one_side(matrix, rows, tile, inner), inner);
  }

  const ModelRun& run_;
  WinogradTiling tiling_;
  WinogradMatrices matrices_;
  int64_t side_;
};

}  // namespace

Floats model_winograd_convolution(const ModelRun& run) {
  const auto& layer = run.problem.as<Convolution>();
  const WinogradModel model(run, {layer.kernel, layer.tile, layer.output_size()});
  const Floats data = model.inputs(run.inputs[0], layer.shape, layer.pad);
  const Floats weights = model.filters(run.inputs[1], layer.out_channels, layer.shape[1]);
  return model.outputs(model.products(data, weights, layer.out_channels, layer.shape[1]), run.inputs[2]);
}

Floats model_winograd_transform(const ModelRun& run) {
  const Layer* any = run.problem.layer.get();
  if (const auto* layer = dynamic_cast<const WinogradInputTransform*>(any))
    return WinogradModel(run, layer->tiling()).inputs(run.inputs[0], layer->shape, layer->pad);
  if (const auto* layer = dynamic_cast<const WinogradFilterTransform*>(any))
    return WinogradModel(run, layer->tiling()).filters(run.inputs[0], layer->shape[0], layer->shape[1]);
  return WinogradModel(run, run.problem.as<WinogradOutputTransform>().tiling()).outputs(run.inputs[0], run.inputs[1]);
}

const bool kModelsWinogradInputTransform = Models::add<WinogradInputTransform>(model_winograd_transform);

const bool kModelsWinogradFilterTransform = Models::add<WinogradFilterTransform>(model_winograd_transform);

const bool kModelsWinogradOutputTransform = Models::add<WinogradOutputTransform>(model_winograd_transform);

}  // namespace layercheck::selftest
