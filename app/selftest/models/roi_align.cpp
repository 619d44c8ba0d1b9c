#include "layers/roi_align.hpp"

#include <algorithm>
#include <cmath>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

struct ModelTap {
  int64_t low;
  int64_t high;
  float weight;  ///< Of `high`.
  bool inside;
};

/// The taps of each bin along one side of a box; side 0 is y.
std::vector<std::vector<ModelTap>> taps_by_bin(const ModelRun& run, const RoiAlign& layer, const float* box, int side) {
  const int coordinate = run.has(Quirk::swapped_sides) ? 1 + side : 2 - side;
  const float shift = layer.aligned != run.has(Quirk::half_pixel_shift) ? 0.5F : 0;
  const float start = box[coordinate] * layer.spatial_scale - shift;
  const float length = box[coordinate + 2] * layer.spatial_scale - shift - start;
  const float bin = (layer.aligned ? length : std::max(length, 1.0F)) / static_cast<float>(layer.pooled[side]);
  const float adaptive = run.has(Quirk::grid_rounded_down) ? std::max(std::floor(bin), 1.0F) : std::ceil(bin);
  const float grid = layer.sampling_ratio > 0 ? static_cast<float>(layer.sampling_ratio) : adaptive;
  const int64_t size = layer.shape[2 + side];

  std::vector<std::vector<ModelTap>> bins(layer.pooled[side]);
  for (std::size_t index = 0; index < bins.size(); ++index) {
    for (int sample = 0; sample < static_cast<int>(grid); ++sample) {
      float at = start + static_cast<float>(index) * bin + (static_cast<float>(sample) + 0.5F) * bin / grid;
      if (run.has(Quirk::f16_coordinates)) at = as_f16(at);
      const float clamped = std::clamp(at, 0.0F, static_cast<float>(run.has(Quirk::unclamped_taps) ? size : size - 1));
      const auto low = static_cast<int64_t>(clamped);
      bins[index].push_back({low, run.has(Quirk::unclamped_taps) ? low + 1 : std::min(low + 1, size - 1),
                             clamped - static_cast<float>(low), at >= -1 && at <= static_cast<float>(size)});
    }
  }
  return bins;
}

float bilinear(const ModelRun& run, const float* plane, int64_t width, const ModelTap& y, const ModelTap& x) {
  const float a = plane[y.low * width + x.low];
  const float b = plane[y.low * width + x.high];
  const float c = plane[y.high * width + x.low];
  const float d = plane[y.high * width + x.high];
  if (run.has(Quirk::nested_interpolation)) {
    const float top = a + x.weight * (b - a);
    return top + y.weight * (c + x.weight * (d - c) - top);
  }
  return (1 - y.weight) * (1 - x.weight) * a + (1 - y.weight) * x.weight * b + y.weight * (1 - x.weight) * c +
         y.weight * x.weight * d;
}

float mean_of_bin(const ModelRun& run, const float* plane, int64_t width, const std::vector<ModelTap>& ys,
                  const std::vector<ModelTap>& xs) {
  float sum = 0;
  float count = 0;
  for (const ModelTap& y : ys) {
    for (const ModelTap& x : xs) {
      if (y.inside && x.inside) sum += bilinear(run, plane, width, y, x);
      if ((y.inside && x.inside) || !run.has(Quirk::outside_not_counted)) ++count;
    }
  }
  return sum / std::max(count, 1.0F);
}

}  // namespace

Floats model_roi_align(const ModelRun& run) {
  const auto& layer = run.problem.as<RoiAlign>();
  const int64_t width = layer.shape[3];
  Floats src = run.real_input(0);
  src.resize(src.size() + 2 * width + 2);  // Unclamped taps of the last plane land here.
  const Floats rois = run.real_input(1);
  Floats dst;
  for (int64_t box = 0; box < layer.boxes; ++box) {
    const auto image = static_cast<int64_t>(run.has(Quirk::batch_index_ignored) ? 0 : run.inputs[1][5 * box]);
    const auto rows = taps_by_bin(run, layer, &rois[5 * box], 0);
    const auto columns = taps_by_bin(run, layer, &rois[5 * box], 1);
    for (int64_t channel = 0; channel < layer.shape[1]; ++channel) {
      const float* plane = &src[(image * layer.shape[1] + channel) * layer.shape[2] * width];
      for (const auto& ys : rows) {
        for (const auto& xs : columns) dst.push_back(mean_of_bin(run, plane, width, ys, xs));
      }
    }
  }
  return dst;
}

const bool kModelsRoiAlign = Models::add<RoiAlign>(model_roi_align);

}  // namespace layercheck::selftest
