// Gather, slice and pad: each axis of `dst` chooses among the indices of one axis of `src`.

#include <algorithm>

#include "layers/gather.hpp"
#include "layers/pad.hpp"
#include "layers/slice.hpp"
#include "reference/layers.hpp"
#include "reference/moved_values.hpp"

namespace layercheck::reference {
namespace {

/// For each axis of `src`, the index that each output along it takes.
using Selection = std::vector<Shape>;
/// In the place of an index: the output is the constant.
constexpr int64_t kNoIndex = -1;

std::vector<double> selected(const Tensor& src, const Selection& selection, double constant = 0) {
  Shape counts;
  for (const Shape& indices : selection) counts.push_back(std::ssize(indices));
  const Shape strides = row_major_strides(src.shape());
  const double zero_point = src.desc().quant.zero_point;
  std::vector<double> values(element_count(counts), constant);
  for (int64_t row = 0; row < std::ssize(values); row += counts.back()) {
    const Shape at = unravel(row, counts);
    int64_t first = 0;
    bool is_inside = true;
    for (std::size_t axis = 0; axis + 1 < at.size(); ++axis) {
      is_inside = is_inside && selection[axis][at[axis]] != kNoIndex;
      first += selection[axis][at[axis]] * strides[axis];
    }
    for (int64_t i = 0; is_inside && i < counts.back(); ++i) {
      const int64_t index = selection.back()[i];
      if (index != kNoIndex)
        values[row + i] = scale_at(src.desc(), first + index) * (src.raw(first + index) - zero_point);
    }
  }
  return values;
}

/// A fault that gives all of `dst` as `values` does.
template <class Values>
Deviation wrong_selection(const Question& question, std::string phrase, Values values) {
  const Deviation::Model model = [values](const Question& asked, std::span<const double> /*truth*/,
                                          const Row& /*row*/) { return moved_values(asked, values(asked)).values; };
  return {std::move(phrase), "", {1, question.problem.output().elements(), 1}, {model}};
}

Answer gather(const Question& question) {
  const auto& layer = question.problem.as<Gather>();
  // The diagnosis asks with other axes than the indices were made for.
  layer.check(question.problem.operands[1], question.inputs[1]);
  Selection selection;
  for (int64_t axis = 0; axis < std::ssize(layer.shape); ++axis) {
    const bool is_chosen = axis == layer.axis_index();
    Shape& indices = selection.emplace_back(is_chosen ? question.problem.input(1).elements() : layer.shape[axis]);
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      const int64_t index = is_chosen ? static_cast<int64_t>(question.inputs[1].raw(i)) : i;
      indices[i] = index < 0 ? index + layer.shape[axis] : index;
    }
  }
  return moved_values(question, selected(question.inputs[0], selection));
}

/// `changed` turns each axis' span into the one that is taken.
std::vector<double> sliced(const Question& question, Slice::Span (*changed)(Slice::Span) = nullptr) {
  const auto& layer = question.problem.as<Slice>();
  Selection selection;
  for (int64_t axis = 0; axis < std::ssize(layer.shape); ++axis) {
    const Slice::Span span = changed != nullptr ? changed(layer.span(axis)) : layer.span(axis);
    Shape& indices = selection.emplace_back(span.count);
    for (int64_t i = 0; i < span.count; ++i) indices[i] = span.first + i * span.step;
  }
  return selected(question.inputs[0], selection);
}

std::vector<Deviation> slice_deviations(const Question& question) {
  using Span = Slice::Span;
  const auto with = [&](std::string phrase, Span (*changed)(Span)) {
    return wrong_selection(question, std::move(phrase),
                           [changed](const Question& asked) { return sliced(asked, changed); });
  };
  return {with("with the elements of a negative step in ascending order",
               [](Span span) {
                 return span.step > 0 ? span : Span{span.first + (span.count - 1) * span.step, -span.step, span.count};
               }),
          with("with every step taken as 1 or -1",
               [](Span span) {
                 return Span{span.first, span.step > 0 ? 1 : -1, span.count};
               }),
          with("with starts taken as 0", [](Span span) {
            return span.step > 0 ? Span{0, span.step, span.count} : span;
          })};
}

Answer slice(const Question& question) {
  Answer answer = moved_values(question, sliced(question));
  answer.deviations = slice_deviations;
  return answer;
}

/// Which of `count` elements lies at `position`, when they lie from 0 on and the border goes on without end.
int64_t repeated_index(PadMode mode, int64_t position, int64_t count, bool mirrors_the_edge) {
  const auto within = [position](int64_t period) { return (position % period + period) % period; };
  if (position >= 0 && position < count) return position;
  if (mode == PadMode::constant || count == 0) return kNoIndex;
  if (mode == PadMode::wrap) return within(count);
  if (mode == PadMode::edge || count == 1) return std::clamp<int64_t>(position, 0, count - 1);
  if (mirrors_the_edge) return std::min(within(2 * count), 2 * count - 1 - within(2 * count));
  return std::min(within(2 * count - 2), 2 * count - 2 - within(2 * count - 2));
}

std::vector<double> padded(const Question& question, const Pad& layer, bool mirrors_the_edge = false) {
  Selection selection;
  for (int64_t axis = 0; axis < std::ssize(layer.shape); ++axis) {
    const Pad::Kept kept = layer.kept(axis);
    Shape& indices = selection.emplace_back(question.problem.output().shape[axis]);
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      const int64_t index = repeated_index(layer.mode, i - kept.place, kept.count, mirrors_the_edge);
      indices[i] = index == kNoIndex ? kNoIndex : kept.first + index;
    }
  }
  return selected(question.inputs[0], selection, layer.constant_value);
}

std::vector<Deviation> pad_deviations(const Question& question) {
  const auto with = [&](std::string phrase, const Pad& layer, bool mirrors_the_edge = false) {
    return wrong_selection(question, std::move(phrase),
                           [=](const Question& asked) { return padded(asked, layer, mirrors_the_edge); });
  };
  const auto& given = question.problem.as<Pad>();
  Pad swapped = given;
  std::rotate(swapped.pads.begin(), swapped.pads.begin() + std::ssize(given.pads) / 2, swapped.pads.end());
  std::vector<Deviation> deviations{
      with("with the pads before and after each axis swapped", swapped),
      with("with the edge itself mirrored too, as in NumPy's symmetric mode", given, true)};
  if (const TensorDesc& dst = question.problem.output(); !is_float(dst.dtype)) {
    Pad raw = given;
    raw.constant_value = dst.quant.scale() * (given.constant_value - static_cast<float>(dst.quant.zero_point));
    deviations.push_back(with("with constant_value stored as it is, without the scale and zero point", raw));
  }
  return deviations;
}

Answer pad(const Question& question) {
  Answer answer = moved_values(question, padded(question, question.problem.as<Pad>()));
  answer.deviations = pad_deviations;
  answer.can_saturate = false;
  return answer;
}

const bool kHasGather = add_reference<Gather>(gather);
const bool kHasSlice = add_reference<Slice>(slice);
const bool kHasPad = add_reference<Pad>(pad);

}  // namespace
}  // namespace layercheck::reference
