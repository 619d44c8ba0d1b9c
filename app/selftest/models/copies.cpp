#include <algorithm>
#include <cmath>

#include "app/selftest/models/model.hpp"
#include "layers/convert.hpp"
#include "layers/gather.hpp"
#include "layers/pad.hpp"
#include "layers/slice.hpp"

namespace layercheck::selftest {
namespace {

Floats table_values(const ModelRun& run) {
  const Floats values = run.real_input(0);
  if (!run.has(Quirk::block_halves_interleaved)) return values;
  // A byte of q4_0 holds values i and i + 16, not two neighbours.
  Floats misread(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) misread[i] = values[i / 32 * 32 + i % 2 * 16 + i % 32 / 2];
  return misread;
}

Floats model_gather(const ModelRun& run) {
  const auto& layer = run.problem.as<Gather>();
  const AxisSplit split = split_at(layer.shape, layer.axis_index());
  const Floats src = table_values(run);
  Floats dst;
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (const float given : run.inputs[1]) {
      auto index = static_cast<int64_t>(run.has(Quirk::index_through_f16) ? as_f16(given) : given);
      if (index < 0) index = run.has(Quirk::negative_index_clamped) ? 0 : index + split.length;
      const auto entry =
          src.begin() + (outer * split.length + std::clamp<int64_t>(index, 0, split.length - 1)) * split.inner;
      dst.insert(dst.end(), entry, entry + split.inner);
    }
  }
  return dst;
}

Floats model_slice(const ModelRun& run) {
  const auto& layer = run.problem.as<Slice>();
  const Floats src = run.real_input(0);
  Floats dst(run.problem.output().elements());
  for (int64_t i = 0; i < std::ssize(dst); ++i) {
    const Shape at = unravel(i, run.problem.output().shape);
    int64_t from = 0;
    bool is_written = true;
    for (int64_t axis = 0; axis < std::ssize(at); ++axis) {
      const Slice::Span span = layer.span(axis);
      const bool ascends = span.step < 0 && run.has(Quirk::backward_slice_ascending);
      from = from * layer.shape[axis] + span.first + (ascends ? span.count - 1 - at[axis] : at[axis]) * span.step;
      if (run.has(Quirk::slice_count_rounded_down) && std::abs(span.step) > 1 && at[axis] == span.count - 1)
        is_written = false;
    }
    if (is_written) dst[i] = src[from];
  }
  return dst;
}

/// Folds a position back until it lies among `count`.
int64_t folded_position(const ModelRun& run, PadMode mode, int64_t at, int64_t count) {
  const int64_t repeat = run.has(Quirk::reflection_repeats_edge) ? 1 : 0;
  if (mode == PadMode::edge || count == 1) return std::clamp<int64_t>(at, 0, count - 1);
  while (at < 0 || at >= count) {
    if (mode == PadMode::wrap) {
      at += at < 0 ? count : -count;
    } else {
      at = at < 0 ? -at - repeat : 2 * (count - 1) - at + repeat;
    }
  }
  return at;
}

Floats model_pad(const ModelRun& run) {
  const auto& layer = run.problem.as<Pad>();
  const Quantization& quant = run.problem.output().quant;
  const Floats src = run.real_input(0);
  const float raw_zero = -quant.scale() * static_cast<float>(quant.zero_point);
  Floats dst(run.problem.output().elements(), run.has(Quirk::pad_with_raw_zero) ? raw_zero : layer.constant_value);
  for (int64_t i = 0; i < std::ssize(dst); ++i) {
    const Shape at = unravel(i, run.problem.output().shape);
    int64_t from = 0;
    int borders = 0;
    for (int64_t axis = 0; axis < std::ssize(at); ++axis) {
      const Pad::Kept kept = layer.kept(axis);
      const int64_t position = at[axis] - kept.place;
      borders += position < 0 || position >= kept.count ? 1 : 0;
      from = from * layer.shape[axis] + kept.first + folded_position(run, layer.mode, position, kept.count);
    }
    if (borders == 0 || (layer.mode != PadMode::constant && (borders == 1 || !run.has(Quirk::corners_unfilled))))
      dst[i] = src[from];
  }
  return dst;
}

Floats model_convert(const ModelRun& run) {
  const TensorDesc& src = run.problem.input();
  const TensorDesc& dst = run.problem.output();
  Floats values = run.inputs[0];
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    float& value = values[i];
    value =
        (value - static_cast<float>(src.quant.zero_point)) * scale_at(src, run.has(Quirk::first_channel_scale) ? 0 : i);
    const auto step = static_cast<float>(step_at(dst.dtype, value));
    if (run.has(Quirk::cast_ties_away)) value = std::round(value / step) * step;
    if (run.has(Quirk::cast_through_f16)) value = as_f16(std::clamp(value, -65504.0F, 65504.0F));
    if (run.has(Quirk::unsaturated_cast) && std::abs(std::nearbyint(value / step) * step) > traits(dst.dtype).highest)
      value = NAN;
    if (run.has(Quirk::reciprocal_scale)) value = std::nearbyint(value * (1 / dst.quant.scale())) * dst.quant.scale();
  }
  return values;
}

const bool kModelsGather = Models::add<Gather>(model_gather);
const bool kModelsSlice = Models::add<Slice>(model_slice);
const bool kModelsPad = Models::add<Pad>(model_pad);
const bool kModelsConvert = Models::add<Convert>(model_convert);

}  // namespace
}  // namespace layercheck::selftest
