#include "backends/cpu/kernels/rope.hpp"

#include "backends/cpu/simd/float_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

LAYERCHECK_INLINE F32 with_neighbours_swapped(F32 x) {
  const auto pairs = bits_as<VectorOf<uint64_t, kLanes / 2>::Type>(x);
  return bits_as<F32>(pairs << 32 | pairs >> 32);
}

LAYERCHECK_INLINE void turn_each_row(const RopeJob& job) {
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* cosines = job.cosines + job.table_offsets[row];
    const float* sines = job.sines + job.table_offsets[row];
    const auto read = [&](int64_t at, int count) { return load_floats(job.src, row * job.src_stride + at, count); };
    const auto write = [&](int64_t at, F32 value, int count) {
      store_floats(job.dst, row * job.dst_stride + at, value, count);
    };
    if (job.interleaved) {
      for_each_vector(2 * job.pairs, [&](int64_t at, int count) {
        const F32 x = read(at, count);
        write(at, fma(x, load(cosines + at, count), with_neighbours_swapped(x) * load(sines + at, count)), count);
      });
    } else {
      for_each_vector(job.pairs, [&](int64_t at, int count) {
        const F32 first = read(at, count);
        const F32 second = read(job.pairs + at, count);
        const F32 cosine = load(cosines + at, count);
        const F32 sine = load(sines + at, count);
        write(at, fma(first, cosine, -(second * sine)), count);
        write(job.pairs + at, fma(second, cosine, first * sine), count);
      });
    }
    for_each_vector(job.length - 2 * job.pairs,
                    [&](int64_t at, int count) { write(2 * job.pairs + at, read(2 * job.pairs + at, count), count); });
  }
}

/// Tells the compiler the one type.
template <DType kType>
[[gnu::flatten]] void turn_rows_of(RopeJob job) {
  job.src.dtype = job.dst.dtype = kType;
  turn_each_row(job);
}

void turn_rows(const RopeJob& job) {
  if (job.src.dtype == DType::f32) return turn_rows_of<DType::f32>(job);
  (job.src.dtype == DType::f16 ? turn_rows_of<DType::f16> : turn_rows_of<DType::bf16>)(job);
}

LAYERCHECK_VARIANT(RopeFamily, .turn = turn_rows);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
