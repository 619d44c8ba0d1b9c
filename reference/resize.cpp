#include "layers/resize.hpp"

#include <algorithm>
#include <cmath>

#include "reference/element_deviation.hpp"
#include "reference/layers.hpp"
#include "reference/resize_coordinates.hpp"

namespace layercheck::reference {
namespace {

/// One output, and the plane of `src` that it reads.
struct ResizeSample {
  const Tensor& src;
  int64_t plane;
  ResizePlace y;
  ResizePlace x;

  static ResizeSample of(const Question& question, int64_t element) {
    const auto& layer = question.problem.as<Resize>();
    const auto [height, width] = layer.size;
    return {question.inputs[0], element / width / height, resize_place(layer, 0, element / width % height),
            resize_place(layer, 1, element % width)};
  }

  int64_t height() const { return src.shape()[2]; }
  int64_t width() const { return src.shape()[3]; }

  double pixel(int64_t row, int64_t column) const {
    const Quantization& quant = src.desc().quant;
    return (src.raw((plane * height() + row) * width() + column) - quant.zero_point) * quant.scale();
  }

  /// A pixel of weight 0 is left out.
  template <class Value>
  static double blend(const ResizePlace& place, Value value) {
    if (place.weight == 0) return value(place.pixel);
    return (1 - place.weight) * value(place.pixel) + place.weight * value(place.pixel + 1);
  }
  double along_row(int64_t row) const {
    return blend(x, [&](int64_t column) { return pixel(row, column); });
  }
  double value() const {
    return blend(y, [&](int64_t row) { return along_row(row); });
  }
};

/// Calls `take(element, sample)`.
template <class Take>
void for_each_resize_sample(const Question& question, bool in_fixed_point, Take take) {
  const auto& layer = question.problem.as<Resize>();
  const std::vector<ResizePlace> rows = resize_places(layer, 0, in_fixed_point);
  const std::vector<ResizePlace> columns = resize_places(layer, 1, in_fixed_point);
  int64_t element = 0;
  for (int64_t plane = 0; plane < layer.shape[0] * layer.shape[1]; ++plane) {
    for (const ResizePlace& y : rows) {
      for (const ResizePlace& x : columns) take(element++, ResizeSample{question.inputs[0], plane, y, x});
    }
  }
}

/// Of the pixels that a correct kernel may read for one output. The sizes are those of the finite ones.
struct BlendedPixels {
  bool are_finite = true;
  double largest = 0;
  double down = 0;  ///< The steepest step between neighbours in a column, and then in a row.
  double across = 0;

  explicit BlendedPixels(const ResizeSample& sample) {
    const auto raise = [](double& most, double value) {
      most = std::isfinite(value) ? std::max(most, std::abs(value)) : most;
    };
    for (int64_t row = sample.y.first; row <= sample.y.last; ++row) {
      for (int64_t column = sample.x.first; column <= sample.x.last; ++column) {
        const double pixel = sample.pixel(row, column);
        are_finite = are_finite && std::isfinite(pixel);
        raise(largest, pixel);
        if (row > sample.y.first) raise(down, pixel - sample.pixel(row - 1, column));
        if (column > sample.x.first) raise(across, pixel - sample.pixel(row, column - 1));
      }
    }
  }
};

Allowance bilinear_allowance(const ResizeSample& sample, double value, double share_of_largest) {
  if (!std::isfinite(value)) {
    const auto may_lose_a_pixel = [](const ResizePlace& place) {
      return place.weight > 0 && std::min(place.weight, 1 - place.weight) <= place.error;
    };
    // a + w (b - a) makes NaN of an infinity.
    return may_lose_a_pixel(sample.y) || may_lose_a_pixel(sample.x) ? Allowance::unjudged()
                                                                    : Allowance{.may_overflow = std::isinf(value)};
  }
  const BlendedPixels pixels(sample);
  // So does a weight of 0, and a difference of two pixels may overflow.
  return Allowance::around(share_of_largest * pixels.largest + sample.y.error * pixels.down +
                               sample.x.error * pixels.across + 4 * kLeastNormal,
                           !pixels.are_finite || 2 * pixels.largest > FLT_MAX);
}

Budget resize_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  // A product of two weights rounds three times, that with a pixel once, and there are three sums and a scale.
  constexpr double kBlendError = 8 * kUnitRoundoff;
  const Problem& problem = question.problem;
  const DType dtype = problem.output().dtype;
  const bool blends = problem.as<Resize>().mode == ResizeMode::bilinear;
  const bool stores_steps = blends && declared.has(Rounding::rounded_intermediates);
  Budget budget(values.size());
  if (blends) {
    // The first pass and the weights of both may be stored.
    const double share = kBlendError + (stores_steps && is_float(dtype) ? 3 * step_at(dtype, 1) / 2 : 0);
    for_each_resize_sample(
        question, declared.has(Rounding::fixed_point_math),
        [&](int64_t i, const ResizeSample& sample) { budget[i] = bilinear_allowance(sample, values[i], share); });
  }
  // An 8-bit kernel may work on the stored numbers, which reach 256 steps whatever the zero point.
  const double step = problem.input().quant.scale();
  double error = is_float(dtype) ? 0 : kBlendError * 256 * step;
  if (stores_steps) error += is_float(dtype) ? step_at(dtype, 0) / 2 : step / 2;
  for (Allowance& allowance : budget) allowance.add(error);
  return budget;
}

std::vector<double> pixels_near_a_tie(const Question& question, int64_t element) {
  const ResizeSample sample = ResizeSample::of(question, element);
  std::vector<double> pixels;
  for (int64_t row = sample.y.first; row <= sample.y.last; ++row) {
    for (int64_t column = sample.x.first; column <= sample.x.last; ++column)
      pixels.push_back(sample.pixel(row, column));
  }
  return pixels;
}

std::vector<Deviation> resize_deviations(const Question& question) {
  const TensorDesc& dst = question.problem.output();
  std::vector<Deviation> deviations;
  const auto offer = [&](const char* phrase, const char* declaration, auto fault) {
    deviations.push_back(
        deviation_by_element(phrase, declaration, dst.shape,
                             [fault](const Question& asked, int64_t i) { return fault(ResizeSample::of(asked, i)); }));
  };
  if (question.problem.as<Resize>().mode == ResizeMode::nearest) {
    const auto offer_rounding = [&](const char* phrase, double (*rounded)(double)) {
      offer(phrase, "", [rounded](const ResizeSample& at) {
        return at.pixel(std::clamp<int64_t>(std::llround(rounded(at.y.coordinate)), 0, at.height() - 1),
                        std::clamp<int64_t>(std::llround(rounded(at.x.coordinate)), 0, at.width() - 1));
      });
    };
    offer_rounding("with coordinates rounded down", [](double x) { return std::floor(x); });
    offer_rounding("with coordinates rounded up", [](double x) { return std::ceil(x); });
    offer_rounding("with coordinates rounded to the nearest pixel, ties down",
                   [](double x) { return std::ceil(x - 0.5); });
    offer_rounding("with coordinates rounded to the nearest pixel, ties up",
                   [](double x) { return std::floor(x + 0.5); });
    return deviations;
  }
  offer("with zeros around the image", "", [](const ResizeSample& at) {
    const auto share_inside = [](double x, int64_t size) {
      return 1 - std::max({0.0, -x, x - static_cast<double>(size - 1)});
    };
    return at.value() * share_inside(at.y.coordinate, at.height()) * share_inside(at.x.coordinate, at.width());
  });
  offer("with negative coordinates not clamped to 0", "", [](ResizeSample at) {
    if (at.y.coordinate < 0 && at.height() > 1) at.y.weight = at.y.coordinate;
    if (at.x.coordinate < 0 && at.width() > 1) at.x.weight = at.x.coordinate;
    return at.value();
  });
  if (is_float(dst.dtype)) {
    offer("with the weights rounded to the type of dst", "rounded_intermediates",
          [dtype = dst.dtype](const ResizeSample& at) {
            const auto blend = [dtype](const ResizePlace& place, auto value) {
              const double weight = round_to(dtype, place.weight);
              const double first = round_to(dtype, 1 - weight) * value(place.pixel);
              return weight == 0 ? first : first + weight * value(place.pixel + 1);
            };
            return blend(
                at.y, [&](int64_t row) { return blend(at.x, [&](int64_t column) { return at.pixel(row, column); }); });
          });
    offer("with rows blended and rounded first", "rounded_intermediates", [dtype = dst.dtype](const ResizeSample& at) {
      return ResizeSample::blend(at.y, [&](int64_t row) { return round_to(dtype, at.along_row(row)); });
    });
  } else {
    deviations.push_back(
        {"with coordinates and weights in fixed point", "fixed_point_math", split_at(dst.shape, 3), {}});
  }
  return deviations;
}

Answer resized(const Question& question) {
  const Problem& problem = question.problem;
  Answer answer{.values = std::vector<double>(problem.output().elements()),
                .derive_budget = resize_budget,
                .deviations = resize_deviations,
                .can_saturate = false,
                .is_flat_on_purpose = [](const Question& asked) { return asked.problem.input().elements() == 1; }};
  if (problem.as<Resize>().mode == ResizeMode::nearest) {
    answer.moves_data = problem.input().dtype == problem.output().dtype;
    answer.alternatives = pixels_near_a_tie;
  }
  for_each_resize_sample(question, false,
                         [&](int64_t i, const ResizeSample& sample) { answer.values[i] = sample.value(); });
  return answer;
}

const bool kHasResize = add_reference<Resize>(resized);

}  // namespace
}  // namespace layercheck::reference
