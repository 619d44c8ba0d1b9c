#include "layers/resize.hpp"

#include <algorithm>
#include <cmath>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

struct ResizeModelTap {
  int64_t low;
  int64_t high;
  float weight;  ///< Of `high`.
};

float model_coordinate(const ModelRun& run, ResizeCoordinates coordinates, int64_t inputs, int64_t outputs,
                       int64_t index) {
  const int64_t corners = coordinates == ResizeCoordinates::align_corners ? 1 : 0;
  const auto from = static_cast<float>(inputs - corners);
  const auto to = static_cast<float>(outputs - corners);
  const float shift = coordinates == ResizeCoordinates::half_pixel ? 0.5F : 0;
  const float steps = static_cast<float>(index) + shift;
  if (run.has(Quirk::times_reciprocal)) return steps / (to / from) - shift;
  const float scale = run.has(Quirk::step_of_16_bits)   ? std::floor(from / to * 0x1p16F) * 0x1p-16F
                      : run.has(Quirk::step_of_10_bits) ? std::round(from / to * 0x1p10F) * 0x1p-10F
                                                        : from / to;
  return run.has(Quirk::f16_coordinates) ? as_f16(steps * scale - shift) : steps * scale - shift;
}

ResizeModelTap model_resize_tap(const ModelRun& run, const Resize& layer, std::size_t side, int64_t index) {
  using enum ResizeCoordinates;
  const ResizeCoordinates other = layer.coordinates == half_pixel ? asymmetric : half_pixel;
  const ResizeCoordinates coordinates = run.has(Quirk::other_coordinates) ? other : layer.coordinates;
  const int64_t last = layer.shape[2 + side] - 1;
  const float x = model_coordinate(run, coordinates, last + 1, layer.size[side], index);
  const auto pixel = [last](float whole) { return std::clamp<int64_t>(std::llround(whole), 0, last); };
  if (layer.mode == ResizeMode::bilinear) {
    const float from = run.has(Quirk::edge_extrapolated) ? x : std::max(x, 0.0F);
    return {pixel(std::trunc(from)), pixel(std::trunc(from) + 1), from - std::trunc(from)};
  }
  const bool rounds_down = coordinates == asymmetric || run.has(Quirk::coordinates_rounded_down);
  const int64_t lower = pixel(rounds_down ? std::floor(x) : std::ceil(x - 0.5F));
  const int64_t upper = pixel(rounds_down ? std::floor(x) : std::floor(x + 0.5F));
  if (run.has(Quirk::tie_blended)) return {lower, upper, 0.5F};
  return run.has(Quirk::lower_pixel_on_tie) ? ResizeModelTap{lower, lower, 0} : ResizeModelTap{upper, upper, 0};
}

float model_blend(const ModelRun& run, float low, float high, const ResizeModelTap& tap) {
  if (tap.low == tap.high) return low;
  return run.has(Quirk::nested_interpolation) ? low + tap.weight * (high - low)
                                              : (1 - tap.weight) * low + tap.weight * high;
}

Floats model_resize(const ModelRun& run) {
  const auto& layer = run.problem.as<Resize>();
  const Floats src = run.real_input(0);
  Floats dst;
  for (int64_t row = 0; row < layer.shape[0] * layer.shape[1] * layer.size[0]; ++row) {
    const ResizeModelTap y = model_resize_tap(run, layer, 0, row % layer.size[0]);
    const float* above = &src[(row / layer.size[0] * layer.shape[2] + y.low) * layer.shape[3]];
    const float* below = above + (y.high - y.low) * layer.shape[3];
    for (int64_t column = 0; column < layer.size[1]; ++column) {
      const ResizeModelTap x = model_resize_tap(run, layer, 1, column);
      dst.push_back(model_blend(run, model_blend(run, above[x.low], above[x.high], x),
                                model_blend(run, below[x.low], below[x.high], x), y));
    }
  }
  return dst;
}

const bool kModelsResize = Models::add<Resize>(model_resize);

}  // namespace
}  // namespace layercheck::selftest
