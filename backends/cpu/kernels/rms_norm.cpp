// Two passes over each row. The second adds the residual again, which costs less than keeping the f32 sum.

#include "backends/cpu/kernels/rms_norm.hpp"

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

LAYERCHECK_INLINE F32 load_floats(const FloatRows& from, int64_t at, int count) {
  if (from.dtype == DType::f32) return load(reinterpret_cast<const float*>(from.data) + at, count);
  const Vector<uint16_t> bits = load(reinterpret_cast<const uint16_t*>(from.data) + at, count);
  return from.dtype == DType::f16 ? from_f16(bits) : from_bf16(bits);
}

LAYERCHECK_INLINE void store_floats(const FloatRows& to, int64_t at, F32 value, int count) {
  if (to.dtype == DType::f32) return store(reinterpret_cast<float*>(to.data) + at, value, count);
  store(reinterpret_cast<uint16_t*>(to.data) + at, to.dtype == DType::f16 ? to_f16(value) : to_bf16(value), count);
}

template <bool kResidual>
LAYERCHECK_INLINE F32 load_norm_input(const RmsNormRows& job, int64_t at, int count) {
  const F32 x = load_floats(job.src, at, count);
  return kResidual ? x + load_floats(job.residual, at, count) : x;
}

template <bool kResidual>
LAYERCHECK_INLINE float sum_of_squares(const RmsNormRows& job, int64_t first) {
  constexpr int kChains = 4;  // Hides the latency of the additions.
  F32 sums[kChains] = {};
  int64_t done = 0;
  for (; done + kChains * kLanes <= job.length; done += kChains * kLanes) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kChains; ++i) {
      const F32 x = load_norm_input<kResidual>(job, first + done + i * kLanes, kLanes);
      sums[i] += x * x;
    }
  }
  F32 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for_each_vector(job.length - done, [&](int64_t at, int count) {
    const F32 x = load_norm_input<kResidual>(job, first + done + at, count);
    sum += x * x;
  });
  return sum_of_lanes(sum);
}

template <bool kResidual>
LAYERCHECK_INLINE void normalize_each_row(const RmsNormRows& job) {
  // Short rows go through each pass together, so that one row's root overlaps the next one's work.
  constexpr int64_t kMaxGroup = 8;
  const int64_t group = job.length <= 256 ? kMaxGroup : 1;
  for (int64_t row = 0; row < job.rows; row += group) {
    const int64_t rows = smaller(group, job.rows - row);
    float factors[kMaxGroup];
    for (int64_t i = 0; i < rows; ++i) {
      const float squares = sum_of_squares<kResidual>(job, (row + i) * job.stride);
      factors[i] = 1 / __builtin_sqrtf(squares / static_cast<float>(job.length) + job.epsilon);
    }
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t first = (row + i) * job.stride;
      const F32 factor = splat(factors[i]);
      for_each_vector(job.length, [&](int64_t at, int count) {
        const F32 x = load_norm_input<kResidual>(job, first + at, count);
        if (kResidual) store_floats(job.sum, first + at, x, count);
        store_floats(job.dst, first + at, x * factor * load(job.scale + at, count), count);
      });
    }
  }
}

/// Tells the compiler the one type, which takes the choices among types out of the loops.
template <bool kResidual, DType kType>
[[gnu::flatten]] void normalize_rows_of(RmsNormRows job) {
  job.src.dtype = job.residual.dtype = job.dst.dtype = job.sum.dtype = kType;
  normalize_each_row<kResidual>(job);
}

template <bool kResidual>
[[gnu::flatten]] void normalize_mixed_rows(RmsNormRows job) {
  normalize_each_row<kResidual>(job);
}

template <bool kResidual>
void normalize_by_type(const RmsNormRows& job) {
  const DType type = job.src.dtype;
  if (job.dst.dtype != type || (kResidual && (job.residual.dtype != type || job.sum.dtype != type)))
    return normalize_mixed_rows<kResidual>(job);
  if (type == DType::f32) return normalize_rows_of<kResidual, DType::f32>(job);
  if (type == DType::f16) return normalize_rows_of<kResidual, DType::f16>(job);
  normalize_rows_of<kResidual, DType::bf16>(job);
}

void normalize_rows(const RmsNormRows& job) {
  (job.residual.data != nullptr ? normalize_by_type<true> : normalize_by_type<false>)(job);
}

LAYERCHECK_VARIANT(RmsNormFamily, .normalize = normalize_rows);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
