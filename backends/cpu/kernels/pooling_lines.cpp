// Folds the rows under a row of outputs into a line, and then along that line. Windows that overlap share the first
// step.

#include <type_traits>

#include "backends/cpu/simd/pooling.hpp"
#include "backends/cpu/simd/shuffles.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// Calls `action(count)`, with a constant for the usual counts of taps so that their loops unroll.
template <class Action>
LAYERCHECK_INLINE void with_tap_count(int64_t count, Action action) {
  if (count == 3) return action(std::integral_constant<int64_t, 3>());
  if (count == 2) return action(std::integral_constant<int64_t, 2>());
  if (count == 5) return action(std::integral_constant<int64_t, 5>());
  action(count);
}

/// Of `read(tap)` for one tap or more. Both forms take the taps in order, since the threads' blocks decide between
/// them. Callers mark their lambdas `always_inline`, because GCC's `flatten` stops at a helper that is.
template <class Fold, class Count, class Read>
LAYERCHECK_INLINE F32 fold_taps(Count count, Read read) {
  if constexpr (std::is_integral_v<Count>) {
    F32 total = read(0);
    for (int64_t tap = 1; tap < count; ++tap) total = Fold::combine(total, read(tap));
    return total;
  } else {
    if (count == 2) return Fold::combine(read(0), read(1));
    const F32 three = Fold::combine_three(read(0), read(1), read(2));
    return count == 3 ? three : Fold::combine_three(three, read(3), read(4));
  }
}

/// Each element of `planes.to` gets `taps` from that of `planes.from` on, times `share` if kScales.
template <class Codec, class Fold, bool kScales>
[[gnu::flatten, gnu::noinline]] void fold_planes(const Planes& planes, const TapRun& taps, float share,
                                                 int32_t zero_point) {
  const auto* from = static_cast<const typename Codec::Stored*>(planes.from);
  auto* to = static_cast<float*>(planes.to);
  const int64_t from_stride = planes.from_stride;
  const int64_t to_stride = planes.to_stride;
  const int64_t step = taps.step;
  const bool adjoin = from_stride == planes.columns && to_stride == planes.columns;
  const int64_t rows = adjoin ? 1 : planes.rows;
  const int64_t length = adjoin ? planes.rows * planes.columns : planes.columns;
  const auto fold = [&](auto count_of_taps, int64_t at, int count) __attribute__((always_inline)) {
    const F32 total = fold_taps<Fold>(
        count_of_taps, [&](int64_t tap) __attribute__((always_inline)) {
          return Codec::decode(load(from + tap * step + at, count), zero_point);
        });
    store(to + at, kScales ? total * share : total, count);
  };
  if (length < kLanes) {
    for (int64_t left = rows; left > 0; --left, from += from_stride, to += to_stride)
      fold(taps.count, 0, static_cast<int>(length));
    return;
  }
  with_tap_count(taps.count, [&](auto count_of_taps) {
    for (int64_t left = rows; left > 0; --left, from += from_stride, to += to_stride)
      cover_with_vectors(length, [&](int64_t at) { fold(count_of_taps, at, kLanes); });
  });
}

using PlaneFolder = void (*)(const Planes&, const TapRun&, float, int32_t);

/// Channels are dense. The line holds the pixels under some outputs of one row.
template <class Fold>
[[gnu::noinline]] void pool_pixel_lines(const PoolingBlock& block, PlaneFolder fill_line, int64_t element_bytes) {
  const WindowSide& x = block.x.window;
  const int64_t channels = block.channels;
  const int64_t span = (block.x.taps - 1) * x.tap_step + 1;
  const int64_t most = (block.line_stride / channels - span) / x.step + 1;
  PoolingSide in_line = block.x;
  in_line.window.stride = channels;
  for (int64_t y = 0; y < block.y.outputs; ++y) {
    const TapRun rows = tap_run(block.y, y);
    for (int64_t output = 0; output < block.x.outputs;) {
      const int64_t end = smaller(output + most, block.x.outputs);
      const int64_t start = x.origin + output * x.step;
      const int64_t first = start < 0 ? 0 : start;
      const int64_t pixels = smaller(x.origin + (end - 1) * x.step + span, x.size) - first;
      const std::byte* src =
          static_cast<const std::byte*>(block.src) + (rows.offset + first * x.stride) * element_bytes;
      fill_line({src, x.stride, block.lines, channels, pixels, channels}, rows, 1, block.zero_point);
      while (output < end) {
        const TapRun columns = tap_run(in_line, output);
        // Once a window lies in the image, so do the next ones, up to the border.
        const int64_t left = x.origin + output * x.step;
        const int64_t alike =
            left < 0 || left + span > x.size ? 1 : smaller((x.size - span - left) / x.step + 1, end - output);
        fold_planes<F32Codec, Fold, Fold::kDivides>(
            {block.lines + (columns.offset - first * channels), x.step * channels,
             block.dst + y * block.y.dst_stride + output * block.x.dst_stride, block.x.dst_stride, alike, channels},
            columns, Fold::kDivides ? 1 / static_cast<float>(rows.counted * columns.counted) : 1, 0);
        output += alike;
      }
    }
  }
}

/// Rows of outputs of one channel, each with a line.
struct LineBatch {
  int64_t channel;
  const TapRun* rows;
  int64_t count;
  const float* counted_columns;
  float* dst;
};

template <class Codec, class Fold>
[[gnu::flatten, gnu::noinline]] void fill_lines(const PoolingBlock& block, const LineBatch& batch) {
  const WindowSide& x = block.x.window;
  const int64_t first = x.origin < 0 ? 0 : x.origin;
  const int64_t last = x.origin + (block.x.outputs - 1) * x.step + (block.x.taps - 1) * x.tap_step;
  const int64_t width = smaller(last + 1, x.size) - first;
  const int64_t step = batch.rows->step;
  const int64_t line_stride = block.line_stride;
  const int32_t zero_point = block.zero_point;
  const auto* plane =
      static_cast<const typename Codec::Stored*>(block.src) + batch.channel * block.src_channel_stride + first;
  float* line = block.lines + (first - x.origin);
  const auto fold = [&](auto taps, const TapRun& rows, int64_t at, int count) __attribute__((always_inline)) {
    return fold_taps<Fold>(
        taps, [&](int64_t tap) __attribute__((always_inline)) {
          return Codec::decode(load(plane + rows.offset + tap * step + at, count), zero_point);
        });
  };
  const TapRun* const end = batch.rows + batch.count;
  if (width >= kLanes) {
    for (const TapRun* row = batch.rows; row != end; ++row, line += line_stride) {
      const TapRun rows = *row;
      with_tap_count(rows.count, [&](auto taps) {
        cover_with_vectors(width, [&](int64_t at) { store(line + at, fold(taps, rows, at, kLanes)); });
      });
    }
    return;
  }
  // A whole vector is quicker to load than a part of one, and stays in the buffer if another channel follows.
  const bool is_followed = batch.channel + 1 < block.channels && block.src_channel_stride >= kLanes;
  const auto count = static_cast<int>(width);
  for (const TapRun* row = batch.rows; row != end; ++row, line += line_stride) {
    const F32 total = is_followed ? fold(row->count, *row, 0, kLanes) : fold(row->count, *row, 0, count);
    store(line, lane_numbers() < count ? total : splat(Fold::kNeutral));
  }
}

/// `read(from, count)` gives that tap of `count` neighbouring windows, in lanes that `in_order` sorts.
template <class Fold, class Taps, class Read, class Sort>
[[gnu::flatten, gnu::noinline]] void fold_lines_with(const PoolingBlock& block, const LineBatch& batch, Taps taps,
                                                     Read read, Sort in_order) {
  const int64_t step = block.x.window.step;
  const int64_t tap_step = block.x.window.tap_step;
  const int64_t outputs = block.x.outputs;
  const int64_t line_stride = block.line_stride;
  const int64_t dst_stride = block.y.dst_stride;
  const float* const counted = batch.counted_columns;
  const float* line = block.lines;
  float* to = batch.dst;
  // A short row may run over into the next ones, which are written later.
  const bool planes_adjoin = block.dst_channel_stride == block.y.outputs * outputs;
  const float* const whole_end = dst_stride != outputs ? to
                                 : planes_adjoin       ? block.dst + block.channels * block.dst_channel_stride
                                                       : to + batch.count * outputs;
  for (const TapRun *rows = batch.rows, *end = rows + batch.count; rows != end;
       ++rows, line += line_stride, to += dst_stride) {
    const auto counted_rows = static_cast<float>(rows->counted);
    const auto result_at = [&](int64_t at, int count) __attribute__((always_inline)) {
      const F32 total = in_order(fold_taps<Fold>(
          taps, [&](int64_t tap)
                    __attribute__((always_inline)) { return read(line + at * step + tap * tap_step, count); }));
      return Fold::kDivides ? total / (load(counted + at) * counted_rows) : total;
    };
    if (outputs >= kLanes) {
      cover_with_vectors(outputs, [&](int64_t at) { store(to + at, result_at(at, kLanes)); });
    } else {
      const auto count = static_cast<int>(outputs);
      store(to, result_at(0, count), whole_end - to >= kLanes ? kLanes : count);
    }
  }
}

template <class Fold>
void fold_lines(const PoolingBlock& block, const LineBatch& batch) {
  const int64_t step = block.x.window.step;
  const auto as_it_is = [](F32 total) { return total; };
  if (step > 2) {
    const auto gather = [step](const float* from, int count) {
      F32 values{};
      LAYERCHECK_UNROLL
      for (int i = 0; i < kLanes; ++i) values[i] = from[i < count ? i * step : 0];
      return values;
    };
    return fold_lines_with<Fold>(block, batch, block.x.taps, gather, as_it_is);
  }
  with_tap_count(block.x.taps, [&](auto taps) {
    if (step == 1)
      return fold_lines_with<Fold>(
          block, batch, taps, [](const float* from, int /*count*/) { return load(from); }, as_it_is);
    fold_lines_with<Fold>(
        block, batch, taps,
        [](const float* from, int /*count*/) { return unzip<0, 0>(load(from), load(from + kLanes)); },
        [](F32 total) { return unzipped_in_order(total); });
  });
}

using LineFiller = void (*)(const PoolingBlock&, const LineBatch&);

/// Rows are dense.
template <class Fold>
[[gnu::noinline]] void pool_plane_lines(const PoolingBlock& block, LineFiller fill) {
  // What lies outside the image stays neutral from one use of a line to the next.
  const int64_t line_floats = block.line_count * block.line_stride;
  for (int64_t at = 0; at < line_floats; at += kLanes) store(block.lines + at, splat(Fold::kNeutral));
  float* counted = block.lines + line_floats;
  for (int64_t i = 0; Fold::kDivides && i < block.x.outputs + kLanes; ++i)
    counted[i] = i < block.x.outputs ? static_cast<float>(tap_run(block.x, i).counted) : 1;
  TapRun rows[kMostPoolingLines];
  for (int64_t y = 0; y < block.y.outputs; ++y) rows[y] = tap_run(block.y, y);
  for (int64_t channel = 0; channel < block.channels; ++channel) {
    for (int64_t y = 0; y < block.y.outputs; y += block.line_count) {
      const LineBatch batch{channel, rows + y, smaller(block.line_count, block.y.outputs - y), counted,
                            block.dst + channel * block.dst_channel_stride + y * block.y.dst_stride};
      fill(block, batch);
      fold_lines<Fold>(block, batch);
    }
  }
}

template <class Fold>
void pool_lines_with(const PoolingBlock& block, PoolingLanes lanes) {
  with_pooled_codec(block.dtype, [&]<class Codec>(Codec) {
    if (lanes == PoolingLanes::columns) return pool_plane_lines<Fold>(block, fill_lines<Codec, Fold>);
    pool_pixel_lines<Fold>(block, fold_planes<Codec, Fold, false>, sizeof(typename Codec::Stored));
  });
}

void pool_lines(const PoolingBlock& block, PoolingFold fold, PoolingLanes lanes) {
  (fold == PoolingFold::max ? pool_lines_with<Largest> : pool_lines_with<Sum>)(block, lanes);
}

LAYERCHECK_VARIANT(PoolingLineFamily, .pool = pool_lines);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
