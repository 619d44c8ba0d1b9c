#include "layers/roi_align.hpp"

#include <algorithm>
#include <cmath>

#include "core/tasks.hpp"
#include "reference/drift.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {
namespace {

/// One coordinate of a bilinear sample.
struct SampleTap {
  int64_t low;
  int64_t high;
  double high_weight;
  bool counts;    ///< Within [-1, size].
  bool doubtful;  ///< So near either limit that f32 may see it on the other side.
  bool on_pixel;  ///< So near one that f32 may take the pair on its other side.
};

/// One side of a box, in feature-map pixels.
class BoxSide {
 public:
  BoxSide(const RoiAlign& layer, double from, double to, int64_t bins, int64_t size)
      : ratio_(layer.sampling_ratio),
        bins_(bins),
        size_(size),
        start_(from * layer.spatial_scale - (layer.aligned ? 0.5 : 0)) {
    length_ = (to - from) * layer.spatial_scale;
    least_length_ = layer.aligned ? -HUGE_VAL : 1;
    bin_ = bin_for(length_);
    reach_ = std::max(std::abs(from), std::abs(to)) * layer.spatial_scale + 1;
  }

  /// The largest coordinate, whose rounding moves every sample.
  double reach() const { return reach_; }
  /// Samples per bin.
  int64_t grid() const { return grid_for(bin_); }
  /// The grid that f32 might choose instead; the same if there is no doubt.
  int64_t other_grid() const {
    if (is_exact(start_) && is_exact(bin_)) return grid();
    // A short box is lengthened to exactly one pixel, whatever the rounding of its corners.
    const double doubt = slack() * static_cast<double>(bins_);
    const int64_t smaller = grid_for(bin_for(length_ - doubt));
    return smaller != grid() ? smaller : grid_for(bin_for(length_ + doubt));
  }

  /// Bin by bin.
  std::vector<SampleTap> taps(int64_t samples) const {
    std::vector<SampleTap> result;
    const auto size = static_cast<double>(size_);
    for (int64_t i = 0; i < bins_ * samples; ++i) {
      const double spacing = bin_ / static_cast<double>(samples);
      const double at = start_ + (static_cast<double>(i) + 0.5) * spacing;
      const double clamped = std::clamp(at, 0.0, size - 1);
      const auto low = static_cast<int64_t>(clamped);
      const bool near_limit = std::min(std::abs(at + 1), std::abs(at - size)) < slack();
      result.push_back({low, std::min(low + 1, size_ - 1), clamped - static_cast<double>(low), at >= -1 && at <= size,
                        near_limit && !(is_exact(start_) && is_exact(spacing)),
                        std::abs(at - std::round(at)) < slack()});
    }
    return result;
  }

 private:
  /// Short enough in binary that f32 computes with it exactly.
  static bool is_exact(double value) { return value * 256 == std::floor(value * 256); }
  double slack() const { return 8 * kUnitRoundoff * reach_; }
  double bin_for(double length) const { return std::max(length, least_length_) / static_cast<double>(bins_); }
  int64_t grid_for(double bin) const {
    return ratio_ > 0 ? ratio_ : static_cast<int64_t>(std::max(std::ceil(bin), 0.0));
  }

  int64_t ratio_;
  int64_t bins_;
  int64_t size_;
  double start_;
  double length_;
  double least_length_;
  double bin_;
  double reach_;
};

/// A pixel with its steepest steps to a neighbour, which turn a rounded coordinate into an error.
struct SlopedPixel {
  double value;
  float step_down;
  float step_across;
  bool is_beside_special = false;  ///< A NaN or an infinity, to which it has no step.
};

std::vector<SlopedPixel> sloped_pixels(const Tensor& src) {
  const std::vector<double> values = src.real_values();
  const int64_t height = src.shape()[2];
  const int64_t width = src.shape()[3];
  std::vector<SlopedPixel> pixels(values.size());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const auto steepest = [&](int64_t position, int64_t size, int64_t stride) {
      const auto step_to = [&](int64_t other) {
        return std::isfinite(values[other]) ? std::abs(values[i] - values[other]) : 0;
      };
      return static_cast<float>(
          std::max(step_to(position > 0 ? i - stride : i), step_to(position < size - 1 ? i + stride : i)));
    };
    pixels[i] = {values[i], steepest(i / width % height, height, width), steepest(i % width, width, 1)};
  }
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    for (int64_t around = 0; around < 9 && !std::isfinite(values[i]); ++around) {
      const int64_t y = i / width % height + around / 3 - 1;
      const int64_t x = i % width + around % 3 - 1;
      if (y >= 0 && y < height && x >= 0 && x < width)
        pixels[i - i % (height * width) + y * width + x].is_beside_special = true;
    }
  }
  return pixels;
}

struct Pooled {
  double value = 0;
  Allowance allowance;
};

/// The samples of one box on one grid.
class BoxSamples {
 public:
  BoxSamples(const BoxSide& down, const BoxSide& across, const Pair& grid)
      : grid_(grid),
        ys_(down.taps(grid[0])),
        xs_(across.taps(grid[1])),
        reach_y_(down.reach()),
        reach_x_(across.reach()) {}

  Pooled pool(const SlopedPixel* plane, int64_t width, int64_t bin_y, int64_t bin_x) {
    const auto roundings = static_cast<double>(std::max(grid_[0], grid_[1]) + 2);
    double sum = 0;
    double error = 0;
    double sizes = 0;
    std::array<double, 2> doubts{};  // By how much the doubtful samples can lower and raise the sum.
    samples_.clear();
    for (const SampleTap& y : std::span(ys_).subspan(bin_y * grid_[0], grid_[0])) {
      for (const SampleTap& x : std::span(xs_).subspan(bin_x * grid_[1], grid_[1])) {
        if (!(y.counts || y.doubtful) || !(x.counts || x.doubtful)) continue;
        const SlopedPixel& a = plane[y.low * width + x.low];
        const SlopedPixel& b = plane[y.low * width + x.high];
        const SlopedPixel& c = plane[y.high * width + x.low];
        const SlopedPixel& d = plane[y.high * width + x.high];
        const double sample = (1 - y.high_weight) * ((1 - x.high_weight) * a.value + x.high_weight * b.value) +
                              y.high_weight * ((1 - x.high_weight) * c.value + x.high_weight * d.value);
        const bool counts = y.counts && x.counts;
        if (counts) sum += samples_.emplace_back(sample);
        if (y.doubtful || x.doubtful) doubts[(sample < 0) == counts ? 1 : 0] += std::abs(sample);
        const double size = std::max({std::abs(a.value), std::abs(b.value), std::abs(c.value), std::abs(d.value)});
        sizes += size;
        if ((y.on_pixel || x.on_pixel) &&
            (a.is_beside_special || b.is_beside_special || c.is_beside_special || d.is_beside_special))
          error = HUGE_VAL;
        error += 5 * kUnitRoundoff *
                 (roundings * size + reach_y_ * std::max({a.step_down, b.step_down, c.step_down, d.step_down}) +
                  reach_x_ * std::max({a.step_across, b.step_across, c.step_across, d.step_across}));
      }
    }
    const auto count = static_cast<double>(std::max<int64_t>(grid_[0] * grid_[1], 1));
    // A weight of zero on an infinite pixel gives NaN or nothing, depending on the kernel.
    if (!std::isfinite(error + sum)) return {sum / count, Allowance::unjudged()};
    Allowance allowance{stored_size(doubts[0] / count), stored_size(doubts[1] / count), 2 * sizes > FLT_MAX};
    allowance.add(std::max(error, drift_of(samples_, 2 * kUnitRoundoff * sizes)) / count);
    return {sum / count, allowance};
  }

 private:
  Pair grid_;
  std::vector<SampleTap> ys_;
  std::vector<SampleTap> xs_;
  double reach_y_;
  double reach_x_;
  std::vector<double> samples_;  ///< Of the last bin.
};

Answer roi_align(const Question& question) {
  const auto& layer = question.problem.as<RoiAlign>();
  const int64_t channels = layer.shape[1];
  const int64_t height = layer.shape[2];
  const int64_t width = layer.shape[3];
  const int64_t bins = layer.pooled[0] * layer.pooled[1];
  const std::vector<SlopedPixel> pixels = sloped_pixels(question.inputs[0]);
  const std::vector<double> rois = question.inputs[1].real_values();
  std::vector<double> values(question.problem.output().elements());
  Budget budget(values.size());

  spread_tasks(layer.boxes, 200.0 * static_cast<double>(values.size()), [&](int64_t box) {
    const auto image = static_cast<int64_t>(question.inputs[1].raw(5 * box));
    const BoxSide across(layer, rois[5 * box + 1], rois[5 * box + 3], layer.pooled[1], width);
    const BoxSide down(layer, rois[5 * box + 2], rois[5 * box + 4], layer.pooled[0], height);
    std::vector<Pair> grids{{down.grid(), across.grid()}};
    if (across.other_grid() != across.grid() || down.other_grid() != down.grid()) {
      grids.insert(grids.end(), {{down.other_grid(), across.grid()},
                                 {down.grid(), across.other_grid()},
                                 {down.other_grid(), across.other_grid()}});
    }
    for (const Pair& grid : grids) {
      BoxSamples samples(down, across, grid);
      for (int64_t i = 0; i < channels * bins; ++i) {
        const SlopedPixel* plane = &pixels[(image * channels + i / bins) * height * width];
        const Pooled pooled = samples.pool(plane, width, i % bins / layer.pooled[1], i % layer.pooled[1]);
        const int64_t at = box * channels * bins + i;
        if (&grid == grids.data()) values[at] = pooled.value;
        budget[at].join(pooled.value - values[at], pooled.allowance);
      }
    }
  });
  Answer answer = with_fixed_budget(std::move(values), std::move(budget));
  answer.can_saturate = false;  // Though a box on a tiny image gives only two values.
  return answer;
}

const bool kHasRoiAlign = add_reference<RoiAlign>(roi_align);

}  // namespace
}  // namespace layercheck::reference
