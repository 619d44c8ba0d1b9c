#include "app/judge/blocks/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "datasets/random.hpp"

namespace layercheck {
namespace {

/// An axis in steps of its alignment, and the part of it that is not yet in a border.
struct SampledAxis {
  const Cutter::Axis& axis;
  Run rest;
  /// Each run of a window makes blocks of its own, so only one such axis is divided finely. The others come last.
  bool is_coarse = false;

  Runs in_indices(const Runs& steps) const {
    Runs runs;
    for (const Run& run : steps) {
      const int64_t first = run.first * axis.alignment;
      const int64_t count = std::min(run.count * axis.alignment, axis.length - first);
      if (!runs.empty() && runs.back().end() == first) {
        runs.back().count += count;
      } else {
        runs.push_back({first, count});
      }
    }
    return runs;
  }

  /// Fewer would leave the reference's vector lanes idle.
  int64_t fewest_kept() const { return std::min<int64_t>(rest.count, axis.is_window ? 4 : 16); }

  Runs spread(int64_t kept, const RandomStream& random, int64_t wanted_index) const {
    const int64_t divisions = std::min<int64_t>(kept, is_coarse ? 8 : axis.is_window ? 128 : 1 << 14);
    const int64_t length = kept / divisions;
    const int64_t wanted = wanted_index < 0 ? -1 : wanted_index / axis.alignment;
    if (kept == rest.count) return in_indices({rest});
    Runs steps;
    for (int64_t i = 0; i < divisions; ++i) {
      const int64_t low = rest.first + rest.count * i / divisions;
      const int64_t high = rest.first + rest.count * (i + 1) / divisions - length;
      int64_t first = i == 0 ? low : i + 1 == divisions ? high : random.integer(i, low, high);
      if (low <= wanted && wanted < high + length) first = std::min(wanted, high);
      steps.push_back({first, length});
    }
    return in_indices(steps);
  }
};

/// Takes the borders that `share` pays for off the axes.
std::vector<Cut> take_borders(std::vector<SampledAxis>& axes, double share) {
  constexpr double kThickest = 128;
  std::vector<Cut> borders;
  for (SampledAxis& bordered : axes) {
    const Run whole = bordered.rest;
    const auto thickness = static_cast<int64_t>(
        std::min(kThickest, share / static_cast<double>(2 * axes.size()) * static_cast<double>(whole.count)));
    if (thickness == 0) continue;
    Cut& border = borders.emplace_back();
    for (const SampledAxis& each : axes) {
      border.push_back(each.in_indices(&each == &bordered ? Runs{{0, thickness}, {whole.count - thickness, thickness}}
                                                          : Runs{each.rest}));
    }
    bordered.rest = {thickness, whole.count - 2 * thickness};
  }
  return borders;
}

/// The index along an axis of an element of `dst`.
int64_t index_along(const Cutter& cutter, const Cutter::Axis& axis, int64_t element) {
  if (element < 0) return -1;
  const Shape& shape = cutter.problem().output().shape;
  const int64_t own = axis.operand_axes[cutter.problem().input_count()];
  return unravel(element, shape)[own] / (shape[own] / axis.length);
}

}  // namespace

Coverage Coverage::sample_of(const Problem& problem, uint64_t seed) {
  // In the reference's time, as flops: about a tenth of a second, and two seconds.
  constexpr double kAlwaysAfforded = 2e8;
  constexpr double kMostAfforded = 8e9;
  constexpr double kPerOutput = 200;
  const double work = problem.layer->reference_work() + kPerOutput * static_cast<double>(problem.output().elements());
  return {std::min(std::clamp(work / 4, kAlwaysAfforded, kMostAfforded) / work, 1.0), true, seed};
}

std::vector<Cut> sampled_regions(const Cutter& cutter, const Coverage& coverage) {
  std::vector<SampledAxis> axes;
  for (const Cutter::Axis& axis : cutter.axes()) axes.push_back({axis, {0, ceil_div(axis.length, axis.alignment)}});
  double share = coverage.share;
  std::vector<Cut> regions;
  if (coverage.has_borders && share < 1) regions = take_borders(axes, share / 2);
  if (!regions.empty()) share /= 2;

  // The axes that can give up least come first, and the others make up for them.
  std::vector<std::size_t> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto slack = [&](std::size_t i) { return axes[i].rest.count / axes[i].fewest_kept(); };
  std::ranges::stable_sort(order, {}, slack);
  bool has_fine_window = false;
  for (auto i = order.rbegin(); i != order.rend(); ++i)
    axes[*i].is_coarse = axes[*i].axis.is_window && std::exchange(has_fine_window, true);
  const auto coarse =
      std::stable_partition(order.begin(), order.end(), [&](std::size_t i) { return !axes[i].is_coarse; });
  Cut lattice(axes.size());
  auto axes_left = static_cast<double>(coarse - order.begin());
  for (const std::size_t i : order) {
    const SampledAxis& axis = axes[i];
    const auto length = static_cast<double>(axis.rest.count);
    int64_t kept = axis.rest.count;
    while (kept > axis.fewest_kept() && std::pow(static_cast<double>(kept) / length, axes_left) > share)
      kept = std::max(axis.fewest_kept(), kept - ceil_div(kept, 32));
    share *= length / static_cast<double>(kept);
    axes_left = std::max(axes_left - 1, 1.0);
    lattice[i] = axis.spread(kept, RandomStream(coverage.seed, fmt::format("sample {}", i)),
                             index_along(cutter, axis.axis, coverage.element));
  }
  regions.insert(regions.begin(), std::move(lattice));
  return regions;
}

}  // namespace layercheck
