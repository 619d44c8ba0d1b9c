// The maximum may skip a NaN: the NaN still reaches the sum, and from there the whole row.

#include "backends/cpu/kernels/softmax.hpp"

#include "backends/cpu/simd/math.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

constexpr float kMinusInfinity = -__builtin_inff();

LAYERCHECK_INLINE F32 fill_tail(F32 value, int count, float filler) {
  return count == kLanes ? value : lane_numbers() < count ? value : splat(filler);
}

LAYERCHECK_INLINE F32 row_maximum(const float* row, int64_t length) {
  constexpr int kChains = 4;  // Hides the latency of max.
  F32 tops[kChains] = {splat(kMinusInfinity), splat(kMinusInfinity), splat(kMinusInfinity), splat(kMinusInfinity)};
  int64_t done = 0;
  for (; done + kChains * kLanes <= length; done += kChains * kLanes) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kChains; ++i) tops[i] = max(tops[i], load(row + done + i * kLanes));
  }
  F32 top = max(max(tops[0], tops[1]), max(tops[2], tops[3]));
  for_each_vector(length - done, [&](int64_t at, int count) {
    top = max(top, fill_tail(load(row + done + at, count), count, kMinusInfinity));
  });
  return fold_lanes(top, [](F32 a, F32 b) { return max(a, b); });
}

/// What `finish_softmax` needs of the sum of exponentials.
template <bool kLog>
LAYERCHECK_INLINE float normalizer(float sum) {
  return kLog ? __builtin_logf(sum) : 1 / sum;
}

struct Started {
  F32 power;
  F32 kept;  ///< What `finish_softmax` turns into the result.
};

template <bool kLog>
LAYERCHECK_INLINE Started start_softmax(F32 x, F32 top, float beta) {
  const F32 z = (x - top) * beta;
  const F32 power = exp_nonpositive(z);
  return {power, kLog ? z : power};
}

template <bool kLog>
LAYERCHECK_INLINE void finish_softmax(float* to, int count, F32 norm) {
  store(to, kLog ? load(to, count) - norm : load(to, count) * norm, count);
}

template <bool kLog>
[[gnu::flatten]] void softmax_along_rows(Planes planes, float beta) {
  // Short rows go through each pass together, so that one row's reductions overlap the next one's work.
  constexpr int64_t kMaxGroup = 8;
  const int64_t length = planes.columns;
  const int64_t group = length <= 256 ? kMaxGroup : 1;
  for (int64_t first = 0; first < planes.rows; first += group) {
    const int64_t rows = smaller(group, planes.rows - first);
    const float* from = static_cast<const float*>(planes.from) + first * planes.from_stride;
    float* to = static_cast<float*>(planes.to) + first * planes.to_stride;
    F32 tops[kMaxGroup];
    float norms[kMaxGroup];
    for (int64_t i = 0; i < rows; ++i) tops[i] = row_maximum(from + i * planes.from_stride, length);
    for (int64_t i = 0; i < rows; ++i) {
      const float* row = from + i * planes.from_stride;
      float* result = to + i * planes.to_stride;
      const F32 top = tops[i];
      F32 sum{};
      map_interleaved(row, result, length, [&](F32 x, int count) {
        const Started started = start_softmax<kLog>(x, top, beta);
        sum += fill_tail(started.power, count, 0);
        return started.kept;
      });
      norms[i] = normalizer<kLog>(sum_of_lanes(sum));
    }
    for (int64_t i = 0; i < rows; ++i) {
      float* result = to + i * planes.to_stride;
      const F32 norm = splat(norms[i]);
      for_each_vector(length, [&](int64_t at, int count) { finish_softmax<kLog>(result + at, count, norm); });
    }
  }
}

template <bool kLog>
[[gnu::flatten]] void softmax_along_columns(const Planes& planes, float beta) {
  alignas(F32) float tops[kMaxSoftmaxColumns];
  alignas(F32) float sums[kMaxSoftmaxColumns];
  for_each_vector(planes.columns, [&](int64_t at, int) {
    store(tops + at, splat(kMinusInfinity));
    store(sums + at, F32{});
  });
  for_each_vector<float, float>(planes, [&](const float* from, float*, int64_t at, int count) {
    store(tops + at, max(load(tops + at), load(from, count)));
  });
  for_each_vector<float, float>(planes, [&](const float* from, float* to, int64_t at, int count) {
    const Started started = start_softmax<kLog>(load(from, count), load(tops + at), beta);
    store(to, started.kept, count);
    store(sums + at, load(sums + at) + started.power);
  });
  for_each_vector(planes.columns, [&](int64_t at, int) {
    for (int i = 0; i < kLanes; ++i) sums[at + i] = normalizer<kLog>(sums[at + i]);
  });
  for_each_vector<float, float>(planes, [&](const float*, float* to, int64_t at, int count) {
    finish_softmax<kLog>(to, count, load(sums + at));
  });
}

void softmax_rows(const Planes& planes, float beta, bool log) {
  (log ? softmax_along_rows<true> : softmax_along_rows<false>)(planes, beta);
}

void softmax_columns(const Planes& planes, float beta, bool log) {
  (log ? softmax_along_columns<true> : softmax_along_columns<false>)(planes, beta);
}

LAYERCHECK_VARIANT(SoftmaxFamily, .along_rows = softmax_rows, .along_columns = softmax_columns);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
