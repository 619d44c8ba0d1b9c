#include "reference/resize_coordinates.hpp"

#include <algorithm>
#include <cmath>

#include "reference/allowance.hpp"

namespace layercheck::reference {
namespace {

/// The least that i * in / out comes to in the usual ways to write it.
template <class Number>
double least_scaled_index(int64_t index, int64_t inputs, int64_t outputs) {
  const auto i = static_cast<Number>(index);
  const auto in = static_cast<Number>(inputs);
  const auto out = static_cast<Number>(outputs);
  return std::min<Number>(
      {i * (in / out), i / (out / in), i * (1 / (out / in)), i * in / out, i * in * (1 / out), i / out * in});
}

/// Whether a whole i * in / out may come out just under that number, and then be rounded down.
bool may_fall_short(int64_t index, int64_t inputs, int64_t outputs) {
  const int64_t whole = index * inputs / outputs;
  return std::min({least_scaled_index<float>(index, inputs, outputs),
                   least_scaled_index<double>(index, inputs, outputs)}) < static_cast<double>(whole);
}

}  // namespace

ResizePlace resize_place(const Resize& layer, std::size_t side, int64_t output, bool in_fixed_point) {
  using enum ResizeCoordinates;
  const int64_t inputs = layer.shape[2 + side];
  const int64_t outputs = layer.size[side];
  const auto in_image = [&](double pixel) {
    return std::clamp<int64_t>(std::llround(std::floor(pixel)), 0, inputs - 1);
  };
  // A quotient of exact doubles, so that it is whole or half just where the true one is.
  const auto from = static_cast<double>(layer.coordinates == align_corners ? inputs - 1 : inputs);
  const auto to = static_cast<double>(layer.coordinates == align_corners ? std::max<int64_t>(outputs - 1, 1) : outputs);
  const double shift = layer.coordinates == half_pixel ? 0.5 : 0;
  const double steps = static_cast<double>(output) + shift;
  const double x = steps * from / to - shift;

  // OpenCL lets the scale's division err by 5u. A product and two sums follow.
  double error = 8 * kUnitRoundoff * (std::abs(x) + 1);
  if (in_fixed_point) error += 0x1p-10 + steps * std::abs(std::remainder(from / to, 0x1p-10));

  if (layer.mode == ResizeMode::bilinear) {
    const double clamped = std::clamp(x, 0.0, static_cast<double>(inputs - 1));
    return {
        x, error, in_image(x), clamped - std::floor(clamped), in_image(clamped - error), in_image(clamped + error + 1)};
  }
  const double moved = layer.coordinates == asymmetric ? x : x + 0.5;
  const bool is_safely_whole =
      layer.coordinates == asymmetric && output * inputs % outputs == 0 && !may_fall_short(output, inputs, outputs);
  return {x, error, in_image(moved), 0, in_image(is_safely_whole ? moved : moved - error), in_image(moved + error)};
}

std::vector<ResizePlace> resize_places(const Resize& layer, std::size_t side, bool in_fixed_point) {
  std::vector<ResizePlace> places(layer.size[side]);
  for (int64_t i = 0; i < std::ssize(places); ++i) places[i] = resize_place(layer, side, i, in_fixed_point);
  return places;
}

}  // namespace layercheck::reference
