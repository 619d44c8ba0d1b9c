#include "backends/cpu/kernels/pooling.hpp"

#include <utility>

#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

// A fold gathers vectors, and gives the total of each lane or of all.

struct Largest {
  static constexpr bool kDivides = false;
  static constexpr float kNeutral = -__builtin_inff();
  // NOLINTNEXTLINE(misc-redundant-expression): true for NaN.
  static F32 combine(F32 total, F32 value) { return value != value ? value : max(value, total); }

  void add(F32 value) { total = combine(total, value); }
  F32 each() const { return total; }
  float all() const { return fold_lanes(total, combine)[0]; }

  F32 total = splat(kNeutral);
};

struct Sum {
  static constexpr bool kDivides = true;
  static constexpr float kNeutral = 0;
  static F32 combine(F32 total, F32 value) { return total + value; }

  void add(F32 value) { total += value; }
  F32 each() const { return total; }
  float all() const { return sum_of_lanes(total); }

  F32 total{};
};

struct DeepSum {
  static constexpr bool kDivides = true;
  static constexpr float kNeutral = 0;
  static F32 combine(F32 total, F32 value) { return total + value; }

  void add(F32 value) { total += __builtin_convertvector(value, Vector<double>); }
  F32 each() const { return __builtin_convertvector(total, F32); }
  float all() const {
    double sum = 0;
    for (int i = 0; i < kLanes; ++i) sum += total[i];
    return static_cast<float>(sum);
  }

  Vector<double> total{};
};

/// The taps of one window along one side that lie in the image.
struct TapRun {
  int64_t offset;  ///< Of the first, in elements, as is the step.
  int64_t step;
  int64_t count;
  int64_t counted;  ///< In a mean's divisor.
};

LAYERCHECK_INLINE TapRun tap_run(const PoolingSide& side, int64_t output) {
  const WindowSide& window = side.window;
  const int64_t start = window.origin + output * window.step;
  const int64_t last = start + (side.taps - 1) * window.tap_step;
  const int64_t step = window.tap_step * window.stride;
  if (start >= 0 && last < window.size) return {start * window.stride, step, side.taps, side.taps};
  const auto taps_below = [&](int64_t limit) -> int64_t {
    if (limit <= start) return 0;
    if (limit > last) return side.taps;
    return window.tap_step == 1 ? limit - start : (limit - start - 1) / window.tap_step + 1;
  };
  const int64_t outside = taps_below(0);
  return {(start + outside * window.tap_step) * window.stride, step, taps_below(window.size) - outside,
          taps_below(side.counted_end) - taps_below(side.counted_first)};
}

template <std::size_t... kLane>
LAYERCHECK_INLINE F32 even_lanes(F32 low, F32 high, std::index_sequence<kLane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, (2 * kLane)...);
}

template <class Codec, class Fold>
class Pooler {
 public:
  explicit Pooler(const PoolingBlock& block) : block_(block) {}

  [[gnu::flatten, gnu::noinline]] void across_channels() const {
    constexpr int kVectors = 4;
    for_each_window([channels = block_.channels](const Patch& patch, float* to) {
      int64_t done = 0;
      for (; done + kVectors * kLanes <= channels; done += kVectors * kLanes)
        patch.template pool_vectors<kVectors>(done, to + done, kLanes);
      for_each_vector(channels - done,
                      [&](int64_t at, int count) { patch.template pool_vectors<1>(done + at, to + done + at, count); });
    });
  }

  [[gnu::flatten, gnu::noinline]] void one_by_one() const {
    for_each_window([&](const Patch& patch, float* to) {
      for (int64_t i = 0; i < block_.channels; ++i)
        patch.template pool_vectors<1>(i * block_.src_channel_stride, to + i * block_.dst_channel_stride, 1);
    });
  }

  [[gnu::flatten, gnu::noinline]] void across_taps() const {
    for_each_window([&](Patch patch, float* to) {
      if (patch.columns.count == patch.rows.step) {
        patch.columns.count *= patch.rows.count;
        patch.rows.count = 1;
      }
      for (int64_t i = 0; i < block_.channels; ++i)
        to[i * block_.dst_channel_stride] = patch.pool_rows(i * block_.src_channel_stride);
    });
  }

  /// Folds the rows under each row of outputs into a line, and then along the lines.
  [[gnu::flatten, gnu::noinline]] void across_columns() const {
    const PoolingBlock block = block_;
    // What lies outside the image stays neutral from one channel to the next.
    for_each_vector(block.y.outputs * block.line_stride,
                    [&](int64_t at, int count) { store(block.lines + at, splat(Fold::kNeutral), count); });
    float* counted = block.lines + block.y.outputs * block.line_stride;
    for (int64_t i = 0; Fold::kDivides && i < block.x.outputs + kLanes; ++i)
      counted[i] = i < block.x.outputs ? static_cast<float>(tap_run(block.x, i).counted) : 1;
    for (int64_t channel = 0; channel < block.channels; ++channel) {
      fill_lines(block, channel);
      if (block.x.window.step == 1) {
        fold_lines(block, channel, counted, [](const float* from, int /*count*/) { return load(from); });
      } else if (block.x.window.step == 2) {
        fold_lines(block, channel, counted, [](const float* from, int /*count*/) {
          return even_lanes(load(from), load(from + kLanes), std::make_index_sequence<kLanes>());
        });
      } else {
        fold_lines(block, channel, counted, [step = block.x.window.step](const float* from, int count) {
          F32 values{};
          LAYERCHECK_UNROLL
          for (int i = 0; i < kLanes; ++i) values[i] = from[i < count ? i * step : 0];
          return values;
        });
      }
    }
  }

 private:
  using Stored = typename Codec::Stored;

  /// One window. An offset moves it to another channel.
  struct Patch {
    const Stored* first;
    int32_t zero_point;
    TapRun rows;
    TapRun columns;
    float share;  ///< Of one pixel in the result.

    F32 read(const Stored* from, int count) const { return Codec::decode(load(from, count), zero_point); }

    template <int kVectors>
    void pool_vectors(int64_t offset, float* to, int count) const {
      Fold folds[kVectors];
      for (int64_t y = 0; y < rows.count; ++y) {
        for (int64_t x = 0; x < columns.count; ++x) {
          const Stored* pixel = first + offset + y * rows.step + x * columns.step;
          LAYERCHECK_UNROLL
          for (int v = 0; v < kVectors; ++v) folds[v].add(read(pixel + v * kLanes, count));
        }
      }
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v) store(to + v * kLanes, folds[v].each() * share, count);
    }

    float pool_rows(int64_t offset) const {
      Fold fold;
      for (int64_t y = 0; y < rows.count; ++y) {
        const Stored* row = first + offset + y * rows.step;
        const auto pair_at = [&](int64_t at) {
          return Fold::combine(read(row + at, kLanes), read(row + at + kLanes, kLanes));
        };
        int64_t done = 0;
        for (; done + 4 * kLanes <= columns.count; done += 4 * kLanes)
          fold.add(Fold::combine(pair_at(done), pair_at(done + 2 * kLanes)));
        for_each_vector(columns.count - done, [&](int64_t at, int count) {
          fold.add(lane_numbers() < count ? read(row + done + at, count) : splat(Fold::kNeutral));
        });
      }
      return fold.all() * share;
    }
  };

  template <class Take>
  void for_each_window(Take take) const {
    const PoolingBlock block = block_;
    for (int64_t y = 0; y < block.y.outputs; ++y) {
      const TapRun rows = tap_run(block.y, y);
      for (int64_t x = 0; x < block.x.outputs; ++x) {
        const TapRun columns = tap_run(block.x, x);
        const float share = Fold::kDivides ? 1 / static_cast<float>(rows.counted * columns.counted) : 1;
        take(Patch{static_cast<const Stored*>(block.src) + rows.offset + columns.offset, block.zero_point, rows,
                   columns, share},
             block.dst + y * block.y.dst_stride + x * block.x.dst_stride);
      }
    }
  }

  static void fill_lines(const PoolingBlock& block, int64_t channel) {
    const WindowSide& x = block.x.window;
    const int64_t first = x.origin < 0 ? 0 : x.origin;
    const int64_t last = x.origin + (block.x.outputs - 1) * x.step + (block.x.taps - 1) * x.tap_step;
    const Stored* plane = static_cast<const Stored*>(block.src) + channel * block.src_channel_stride + first;
    for (int64_t y = 0; y < block.y.outputs; ++y) {
      const TapRun rows = tap_run(block.y, y);
      float* line = block.lines + y * block.line_stride + (first - x.origin);
      for_each_vector(smaller(last + 1, x.size) - first, [&](int64_t at, int count) {
        const Stored* from = plane + rows.offset + at;
        F32 total = Codec::decode(load(from, count), block.zero_point);
        for (int64_t tap = 1; tap < rows.count; ++tap)
          total = Fold::combine(total, Codec::decode(load(from + tap * rows.step, count), block.zero_point));
        store(line + at, total, count);
      });
    }
  }

  /// `read(from, count)` gives that tap of `count` neighbouring windows.
  template <class Read>
  static void fold_lines(const PoolingBlock& block, int64_t channel, const float* counted, Read read) {
    const WindowSide& x = block.x.window;
    for (int64_t y = 0; y < block.y.outputs; ++y) {
      const auto counted_rows = static_cast<float>(tap_run(block.y, y).counted);
      float* to = block.dst + channel * block.dst_channel_stride + y * block.y.dst_stride;
      for_each_vector(block.x.outputs, [&](int64_t at, int count) {
        const float* from = block.lines + y * block.line_stride + at * x.step;
        F32 total = read(from, count);
        for (int64_t tap = 1; tap < block.x.taps; ++tap)
          total = Fold::combine(total, read(from + tap * x.tap_step, count));
        store(to + at, Fold::kDivides ? total / (load(counted + at) * counted_rows) : total, count);
      });
    }
  }

  const PoolingBlock& block_;
};

template <class Codec, class Fold>
void pool_with(const PoolingBlock& block, PoolingLanes lanes) {
  const Pooler<Codec, Fold> pooler(block);
  if (lanes == PoolingLanes::channels) return pooler.across_channels();
  if (lanes == PoolingLanes::taps) return pooler.across_taps();
  if constexpr (!__is_same(Fold, DeepSum)) {
    if (lanes == PoolingLanes::columns) return pooler.across_columns();
  }
  pooler.one_by_one();
}

template <class Codec>
void pool_stored(const PoolingBlock& block, PoolingFold fold, PoolingLanes lanes) {
  if (fold == PoolingFold::max) return pool_with<Codec, Largest>(block, lanes);
  if constexpr (sizeof(typename Codec::Stored) == 1) {
    if (fold == PoolingFold::deep_mean) return pool_with<Codec, DeepSum>(block, lanes);
  }
  pool_with<Codec, Sum>(block, lanes);
}

void pool(const PoolingBlock& block, PoolingFold fold, PoolingLanes lanes) {
  if (block.dtype == DType::f32) return pool_stored<F32Codec>(block, fold, lanes);
  if (block.dtype == DType::f16) return pool_stored<F16Codec>(block, fold, lanes);
  if (block.dtype == DType::bf16) return pool_stored<BF16Codec>(block, fold, lanes);
  if (block.dtype == DType::qasymm8) return pool_stored<U8Codec>(block, fold, lanes);
  if (block.dtype == DType::qasymm8_signed) return pool_stored<S8Codec>(block, fold, lanes);
  unhandled_type("pooling", block.dtype);
}

LAYERCHECK_VARIANT(PoolingFamily, .pool = pool);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
