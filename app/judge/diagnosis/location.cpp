#include "app/judge/diagnosis/location.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace layercheck {
namespace {

constexpr int64_t kWidestVector = 128;

/// What one index along each axis of the output is called.
Words axis_nouns(const FailedRun& failure) {
  const int64_t rank = std::ssize(failure.shape());
  if (Words own = failure.oracle.problem().layer->axis_nouns(); std::ssize(own) == rank) return own;
  if (rank == 4) return {"image", "channel", "row", "column"};
  Words nouns;
  for (int64_t axis = 0; axis < rank; ++axis)
    nouns.push_back(axis == rank - 1 ? "column" : axis == rank - 2 ? "row" : fmt::format("axis-{} slice", axis));
  return nouns;
}

std::string plural_of(const std::string& noun) {
  return noun + (noun.ends_with('x') ? "es" : "s");
}

/// "the last column", "the last 3 columns"
std::string end_phrase(const char* end, int64_t count, const std::string& noun) {
  return count == 1 ? fmt::format("the {} {}", end, noun) : fmt::format("the {} {} {}", end, count, plural_of(noun));
}

std::string last_phrase(int64_t count, int64_t extent, const std::string& noun) {
  for (int64_t block = 2; block <= kWidestVector && block < extent; block *= 2) {
    if (extent % block != count) continue;
    return fmt::format("{} (the tail of {} after blocks of {})", end_phrase("last", count, noun), extent, block);
  }
  return end_phrase("last", count, noun);
}

std::string ordinal(int64_t number) {
  const int64_t last = number / 10 % 10 == 1 ? 0 : number % 10;
  return fmt::format("{}{}", number, last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

/// The indices along an axis that hold a wrong element, in order.
Shape indices_with_errors(const FailedRun& failure, int64_t axis) {
  const AxisSplit split = split_at(failure.shape(), axis);
  ElementSet hit;
  failure.comparison.wrong.for_each([&](int64_t i) { hit.insert(i / split.inner % split.length); });
  Shape indices;
  hit.for_each([&](int64_t index) { indices.push_back(index); });
  return indices;
}

/// Empty if the indices follow no pattern.
std::string pattern_along_axis(const Shape& indices, int64_t extent, const std::string& noun) {
  const int64_t count = std::ssize(indices);
  const int64_t first = indices.front();
  const int64_t span = indices.back() - first + 1;
  if (span == extent && 2 * count > extent + 1) return {};
  int64_t period = 0;
  for (const int64_t index : indices) period = std::gcd(period, index - first);
  if (period > 1 && count >= 3 && 2 * count * period > extent)
    return fmt::format("every {} {}, from {} {}", ordinal(period), noun, noun, first);
  // A wrong kernel hits the right value now and then, so a long run may have gaps.
  if (4 * span > 3 * extent || 4 * count < 3 * span) return {};
  if (first + span == extent) return last_phrase(span, extent, noun);
  if (first == 0) return end_phrase("first", span, noun);
  return span == 1 ? fmt::format("{} {}", noun, first)
                   : fmt::format("{} {} to {}", plural_of(noun), first, indices.back());
}

/// Elementwise kernels see one long row, whatever the shape.
std::string flat_tail(const FailedRun& failure) {
  const Comparison& comparison = failure.comparison;
  const int64_t width = failure.shape().back();
  const int64_t count = comparison.mismatches;
  if (count >= kWidestVector || count % width == 0 || width == comparison.elements) return {};
  bool is_suffix = true;
  comparison.wrong.for_each([&](int64_t i) { is_suffix = is_suffix && i >= comparison.elements - count; });
  return is_suffix ? last_phrase(count, comparison.elements, "element") : "";
}

std::string image_border(const FailedRun& failure) {
  const Shape& shape = failure.shape();
  if (!failure.operand().is_image()) return {};
  int64_t depth = 0;
  failure.comparison.wrong.for_each([&](int64_t i) {
    const int64_t y = i / shape[3] % shape[2];
    const int64_t x = i % shape[3];
    depth = std::max(depth, 1 + std::min({y, x, shape[2] - 1 - y, shape[3] - 1 - x}));
  });
  if (depth > 3 || 2 * depth >= std::min(shape[2], shape[3])) return {};
  const double interior =
      static_cast<double>((shape[2] - 2 * depth) * (shape[3] - 2 * depth)) / static_cast<double>(shape[2] * shape[3]);
  const double odds_by_chance = std::pow(1 - interior, failure.comparison.mismatches);
  if (odds_by_chance > 0.01) return {};
  return fmt::format("the border of the image, {} deep", depth);
}

Words confining_phrases(const FailedRun& failure) {
  if (std::string tail = flat_tail(failure); !tail.empty()) return {tail};
  const Shape& shape = failure.shape();
  const Words nouns = axis_nouns(failure);
  Words phrases;
  bool names_rows_or_columns = false;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    std::string phrase = pattern_along_axis(indices_with_errors(failure, axis), shape[axis], nouns[axis]);
    if (phrase.empty()) continue;
    phrases.push_back(std::move(phrase));
    names_rows_or_columns = axis + 2 >= std::ssize(shape);
  }
  if (std::string border = names_rows_or_columns ? "" : image_border(failure); !border.empty())
    phrases.push_back(std::move(border));
  return phrases;
}

/// One side of a heat map: an axis of the output in at most 32 bands.
struct MapSide {
  AxisSplit split{1, 1, 1};
  std::string label;

  int64_t bands() const { return std::min<int64_t>(split.length, 32); }
  int64_t band_of(int64_t element) const { return element / split.inner % split.length * bands() / split.length; }
};

}  // namespace

Location locate_errors(const FailedRun& failure) {
  const Comparison& comparison = failure.comparison;
  if (comparison.elements == 1) return {"the only element is wrong", false};
  if (comparison.mismatches == comparison.compared) return {"the errors lie everywhere", false};
  const Words phrases = confining_phrases(failure);
  if (!phrases.empty()) {
    // Two or three errors are confined to somewhere even if they fall at random.
    const bool is_telling = comparison.mismatches > 3 || comparison.budget_used > 1000;
    return {"the errors lie only in " + join(phrases, ", within "), is_telling};
  }
  const double share = static_cast<double>(comparison.mismatches) / static_cast<double>(comparison.compared);
  return {fmt::format("the errors {}, in {:.3g}% of the elements", share < 0.5 ? "are scattered" : "lie everywhere",
                      100 * share),
          false};
}

HeatMap heat_map_of(const FailedRun& failure) {
  const Shape& shape = failure.shape();
  const Words nouns = axis_nouns(failure);
  std::vector<MapSide> sides;
  for (int64_t axis = std::ssize(shape); axis-- > 0;) {
    if (shape[axis] > 1)
      sides.push_back({split_at(shape, axis), fmt::format("{} {}", shape[axis], plural_of(nouns[axis]))});
  }
  sides.resize(2);
  const MapSide& across = sides[0];
  const MapSide& down = sides[1];
  HeatMap map{down.bands(), across.bands(), down.label, across.label,
              std::vector<double>(down.bands() * across.bands())};
  std::vector<double> totals(map.cells.size());
  for (std::size_t block = 0; block < failure.oracle.block_count(); ++block) {
    failure.oracle.place(block, failure.output).for_each_run([&](const Run& run, int64_t /*index*/) {
      for (int64_t i = run.first; i < run.end(); ++i) {
        const int64_t cell = down.band_of(i) * map.columns + across.band_of(i);
        totals[cell] += 1;
        map.cells[cell] += failure.comparison.wrong.contains(i) ? 1 : 0;
      }
    });
  }
  for (std::size_t cell = 0; cell < totals.size(); ++cell) map.cells[cell] /= std::max(totals[cell], 1.0);
  return map;
}

}  // namespace layercheck
