#include "layers/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/tasks.hpp"
#include "reference/layers.hpp"
#include "reference/plain_sum.hpp"
#include "reference/sum_budget.hpp"

namespace layercheck::reference {
namespace {

/// What lies under one output's window.
struct Patch {
  std::vector<double> pixels;  ///< Real values, row by row, without the padding.
  int64_t width = 0;
  double divisor = 1;

  /// `pixel` takes an index of `src`.
  template <class Pixel>
  void gather(const Pooling& layer, const Shape& pooled, int64_t output, Pixel pixel) {
    const Pooling::Taps rows = layer.taps(0, output / pooled[3] % pooled[2]);
    const Pooling::Taps columns = layer.taps(1, output % pooled[3]);
    const int64_t plane = output / (pooled[2] * pooled[3]);
    width = columns.inside;
    divisor = static_cast<double>(rows.counted * columns.counted);
    pixels.resize(rows.inside * width);
    for (int64_t y = 0; y < rows.inside; ++y) {
      const int64_t row = (plane * layer.shape[2] + rows.first + y * layer.dilation[0]) * layer.shape[3];
      for (int64_t x = 0; x < width; ++x) pixels[y * width + x] = pixel(row + columns.first + x * layer.dilation[1]);
    }
  }

  static Patch of(const Question& question, int64_t output) {
    const Tensor& src = question.inputs[0];
    const Quantization& quant = src.desc().quant;
    Patch patch;
    patch.gather(question.problem.as<Pooling>(), question.problem.output().shape, output,
                 [&](int64_t i) { return (src.raw(i) - quant.zero_point) * quant.scale(); });
    return patch;
  }

  double sum() const { return std::accumulate(pixels.begin(), pixels.end(), 0.0); }
  double pooled(PoolingOp op) const {
    if (op == PoolingOp::average) return sum() / divisor;
    double largest = -HUGE_VAL;
    for (const double pixel : pixels) {
      if (std::isnan(pixel)) return pixel;
      largest = std::max(largest, pixel);
    }
    return largest;
  }
};

/// Calls `take(output, patch)`, on several threads.
template <class Take>
void for_each_patch(const Question& question, Take take) {
  const auto& layer = question.problem.as<Pooling>();
  const TensorDesc& dst = question.problem.output();
  const std::vector<double> src = question.inputs[0].real_values();
  const int64_t outputs = dst.elements();
  const int64_t per_task = ceil_div(1 << 16, layer.depth());
  const double operations = 20 * static_cast<double>(outputs) * static_cast<double>(layer.depth());
  spread_tasks(ceil_div(outputs, per_task), operations, [&](int64_t task) {
    Patch patch;
    for (int64_t output = task * per_task; output < std::min((task + 1) * per_task, outputs); ++output) {
      patch.gather(layer, dst.shape, output, [&](int64_t i) { return src[i]; });
      take(output, patch);
    }
  });
}

Budget mean_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const TensorDesc& dst = question.problem.output();
  const Precision accumulator = Precision::given(declared, Rounding::f16_accumulator);
  const bool sums_floats = is_float(dst.dtype);
  Budget budget(values.size());
  for_each_patch(question, [&](int64_t i, const Patch& patch) {
    if (sums_floats) {
      budget[i] = PlainSum(patch.pixels, std::array{patch.width}, accumulator).allowance(patch.divisor);
    } else if (declared.has(Rounding::requantizes_twice)) {
      budget[i].add(first_rounding_error(question.problem.input().quant.scale() / patch.divisor, dst.quant.scale()));
    }
    if (std::isfinite(values[i])) budget[i].add(kMeanDivisionError * std::abs(values[i]));
  });
  return budget;
}

/// Choosing is exact. Integers may be requantized, which takes an f32 product.
Budget maximum_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const Problem& problem = question.problem;
  Budget budget(values.size());
  if (is_float(problem.output().dtype)) return budget;
  const double rounded_twice = declared.has(Rounding::requantizes_twice)
                                   ? first_rounding_error(problem.input().quant.scale(), problem.output().quant.scale())
                                   : 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    budget[i].add(2 * kUnitRoundoff * std::abs(values[i]) + rounded_twice);
  return budget;
}

// What faulty kernels make of a patch.

using PatchFault = double (*)(const Pooling&, Patch&);

double without_last_pixel(const Pooling& layer, Patch& patch) {
  patch.pixels.pop_back();
  return patch.pooled(layer.op);
}

double without_median_pixel(const Pooling& layer, Patch& patch) {
  const double whole = patch.pooled(layer.op);
  if (!std::isfinite(whole)) return whole;
  const auto median = patch.pixels.begin() + std::ssize(patch.pixels) / 2;
  std::ranges::nth_element(patch.pixels, median, {}, [](double pixel) { return std::abs(pixel); });
  return whole - *median / patch.divisor;
}

double with_zeros_outside(const Pooling& layer, Patch& patch) {
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  if (std::ssize(patch.pixels) < taps) patch.pixels.push_back(0);
  patch.divisor = static_cast<double>(taps);
  return patch.pooled(layer.op);
}

double without_nans(const Pooling& layer, Patch& patch) {
  std::erase_if(patch.pixels, [](double pixel) { return std::isnan(pixel); });
  return patch.pooled(layer.op);
}

double summed_in_f16(const Pooling& /*layer*/, Patch& patch) {
  double sum = 0;
  for (const double pixel : patch.pixels) sum = round_to(DType::f16, sum + pixel);
  return sum / patch.divisor;
}

template <PatchFault kFault>
double faulty_output(const Question& question, std::span<const double> /*values*/, int64_t output) {
  Patch patch = Patch::of(question, output);
  return kFault(question.problem.as<Pooling>(), patch);
}

template <PatchFault kFault>
std::vector<double> faulty_row(const Question& question, std::span<const double> values, const Row& row) {
  std::vector<double> outputs;
  for (int64_t i = row.first; i < row.end; i += row.step) outputs.push_back(faulty_output<kFault>(question, values, i));
  return outputs;
}

std::vector<Deviation> pooling_deviations(const Question& question) {
  const AxisSplit rows = split_at(question.problem.output().shape, 3);
  std::vector<Deviation> deviations;
  if (question.problem.as<Pooling>().op == PoolingOp::max) {
    deviations.push_back({"with the padding taken as zeros", "", rows, {faulty_row<with_zeros_outside>}});
    deviations.push_back({"with NaN skipped, as by fmax", "", rows, {faulty_row<without_nans>}});
  } else {
    deviations.push_back({"with every sum divided by the whole kernel", "", rows, {faulty_row<with_zeros_outside>}});
    if (is_float(question.problem.dtype))
      deviations.push_back({"with an f16 accumulator", "f16_accumulator", rows, {faulty_row<summed_in_f16>}});
  }
  return deviations;
}

bool leaves_the_image(const Pooling& layer, const Shape& pooled) {
  return std::ranges::any_of(std::array<std::size_t, 2>{0, 1}, [&](std::size_t side) {
    return std::min(layer.taps(side, 0).inside, layer.taps(side, pooled[2 + side] - 1).inside) < layer.kernel[side];
  });
}

Answer pooling(const Question& question) {
  const auto& layer = question.problem.as<Pooling>();
  const TensorDesc& dst = question.problem.output();
  Answer answer{.values = std::vector<double>(dst.elements()),
                .derive_budget = layer.op == PoolingOp::max ? maximum_budget : mean_budget,
                .omissions = {dropped_term(faulty_output<without_last_pixel>)},
                .deviations = pooling_deviations};
  for_each_patch(question, [&](int64_t i, const Patch& patch) { answer.values[i] = patch.pooled(layer.op); });
  if (layer.op == PoolingOp::average) {
    answer.omissions.push_back(typical_term(faulty_output<without_median_pixel>));
  } else if (leaves_the_image(layer, dst.shape)) {
    answer.omissions.push_back({"zero_padding", "padding with zeros", faulty_output<with_zeros_outside>});
  }
  return answer;
}

const bool kHasPooling = add_reference<Pooling>(pooling);

}  // namespace
}  // namespace layercheck::reference
