// A pass over each row for its mean if that is subtracted, one for the squares and one for the output. Each adds the
// residual again, which costs less than keeping the f32 sum.

#include "backends/cpu/kernels/norm.hpp"

#include "backends/cpu/simd/float_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

template <bool kResidual, bool kCenters>
struct NormPasses {
  NormJob job;

  LAYERCHECK_INLINE F32 input(int64_t at, int count) const {
    const F32 x = load_floats(job.src, at, count);
    return kResidual ? x + load_floats(job.residual, at, count) : x;
  }

  /// Of `term(x)` over a row.
  template <class Term>
  LAYERCHECK_INLINE float mean_of(int64_t first, Term term) const {
    constexpr int kChains = 4;  // Hides the latency of the additions.
    F32 sums[kChains] = {};
    int64_t done = 0;
    for (; done + kChains * kLanes <= job.length; done += kChains * kLanes) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kChains; ++i) sums[i] += term(input(first + done + i * kLanes, kLanes));
    }
    F32 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for_each_vector(job.length - done, [&](int64_t at, int count) {
      const F32 value = term(input(first + done + at, count));
      sum += !kCenters || count == kLanes ? value : lane_numbers() < count ? value : F32{};
    });
    return sum_of_lanes(sum) / static_cast<float>(job.length);
  }

  LAYERCHECK_INLINE void write_row(int64_t row, float mean, float factor) const {
    const int64_t first = row * job.stride;
    const float* scale = job.scale + row * job.weight_stride;
    const float* bias = kCenters ? job.bias + row * job.weight_stride : nullptr;
    const auto write = [&](int64_t at, int count, F32 scales, F32 biases) {
      const F32 x = input(first + at, count);
      if (kResidual) store_floats(job.sum, first + at, x, count);
      store_floats(job.dst, first + at, kCenters ? fma((x - mean) * factor, scales, biases) : x * factor * scales,
                   count);
    };
    if (!kCenters || job.spread == 1) {
      return for_each_vector(job.length, [&](int64_t at, int count) {
        write(at, count, load(scale + at, count), kCenters ? load(bias + at, count) : F32{});
      });
    }
    for (int64_t start = 0; start < job.length; start += job.spread) {
      const F32 scales = splat(*scale++);
      const F32 biases = splat(*bias++);
      for_each_vector(job.spread, [&](int64_t at, int count) { write(start + at, count, scales, biases); });
    }
  }

  LAYERCHECK_INLINE void run() const {
    // Short rows go through each pass together, so that one row's root overlaps the next one's work.
    constexpr int64_t kMaxGroup = 8;
    const int64_t group = job.length <= 256 ? kMaxGroup : 1;
    for (int64_t row = 0; row < job.rows; row += group) {
      const int64_t rows = smaller(group, job.rows - row);
      float means[kMaxGroup] = {};
      float factors[kMaxGroup];
      for (int64_t i = 0; kCenters && i < rows; ++i)
        means[i] = mean_of((row + i) * job.stride, [](F32 x) { return x; });
      for (int64_t i = 0; i < rows; ++i) {
        const float mean = kCenters ? means[i] : 0;
        const float variance = mean_of((row + i) * job.stride, [mean](F32 x) { return (x - mean) * (x - mean); });
        factors[i] = 1 / __builtin_sqrtf(variance + job.epsilon);
      }
      for (int64_t i = 0; i < rows; ++i) write_row(row + i, means[i], factors[i]);
    }
  }
};

/// Tells the compiler the one type, which takes the choices among types out of the loops.
template <class Passes, DType kType>
[[gnu::flatten]] void normalize_rows_of(NormJob job) {
  job.src.dtype = job.residual.dtype = job.dst.dtype = job.sum.dtype = kType;
  Passes{job}.run();
}

template <class Passes>
[[gnu::flatten]] void normalize_mixed_rows(NormJob job) {
  Passes{job}.run();
}

template <bool kResidual, bool kCenters>
void normalize_by_type(const NormJob& job) {
  using Passes = NormPasses<kResidual, kCenters>;
  const DType type = job.src.dtype;
  if (job.dst.dtype != type || (kResidual && (job.residual.dtype != type || job.sum.dtype != type)))
    return normalize_mixed_rows<Passes>(job);
  if (type == DType::f32) return normalize_rows_of<Passes, DType::f32>(job);
  if (type == DType::f16) return normalize_rows_of<Passes, DType::f16>(job);
  normalize_rows_of<Passes, DType::bf16>(job);
}

void normalize_rows(const NormJob& job) {
  if (job.residual.data != nullptr)
    return (job.bias != nullptr ? normalize_by_type<true, true> : normalize_by_type<true, false>)(job);
  (job.bias != nullptr ? normalize_by_type<false, true> : normalize_by_type<false, false>)(job);
}

LAYERCHECK_VARIANT(NormFamily, .normalize = normalize_rows);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
