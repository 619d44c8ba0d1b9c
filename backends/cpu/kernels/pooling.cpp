// Folds one window at a time.

#include "backends/cpu/simd/pooling.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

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
      const Stored* row = first + offset;
      for (int64_t y = rows.count; y > 0; --y, row += rows.step) {
        const Stored* pixel = row;
        for (int64_t x = columns.count; x > 0; --x, pixel += columns.step) {
          LAYERCHECK_UNROLL
          for (int v = 0; v < kVectors; ++v) folds[v].add(read(pixel + v * kLanes, count));
        }
      }
      LAYERCHECK_UNROLL
      for (int v = 0; v < kVectors; ++v)
        store(to + v * kLanes, Fold::kDivides ? folds[v].each() * share : folds[v].each(), count);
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

  const PoolingBlock& block_;
};

template <class Codec, class Fold>
void pool_with(const PoolingBlock& block, PoolingLanes lanes) {
  const Pooler<Codec, Fold> pooler(block);
  if (lanes == PoolingLanes::channels) return pooler.across_channels();
  if (lanes == PoolingLanes::taps) return pooler.across_taps();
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
  with_pooled_codec(block.dtype, [&]<class Codec>(Codec) { pool_stored<Codec>(block, fold, lanes); });
}

LAYERCHECK_VARIANT(PoolingFamily, .pool = pool);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
