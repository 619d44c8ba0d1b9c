#include "backends/cpu/kernels/rope.hpp"

#include "backends/cpu/simd/float_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

LAYERCHECK_INLINE F32 with_neighbours_swapped(F32 x) {
  const auto pairs = bits_as<VectorOf<uint64_t, kLanes / 2>::Type>(x);
  return bits_as<F32>(pairs << 32 | pairs >> 32);
}

/// The heads share each load from the tables. All their loads come before any store, since a load waits for a store
/// whose address differs only in its upper bits.
template <int kHeads>
LAYERCHECK_INLINE void turn_heads(const RopeJob& job, int64_t head) {
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* cosines = job.cosines + job.table_offsets[row];
    const float* sines = job.sines + job.table_offsets[row];
    const auto read = [&](F32* values, int64_t at, int count) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kHeads; ++i)
        values[i] = load_floats(job.src.first, (head + i) * job.src.head_stride + row * job.src.row_stride + at, count);
    };
    const auto write = [&](int64_t at, int count, auto value_of) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kHeads; ++i) {
        const int64_t to = (head + i) * job.dst.head_stride + row * job.dst.row_stride + at;
        store_floats(job.dst.first, to, value_of(i), count);
      }
    };
    F32 x[kHeads];
    F32 y[kHeads];
    if (job.interleaved) {
      for_each_vector(2 * job.pairs, [&](int64_t at, int count) {
        const F32 cosine = load(cosines + at, count);
        const F32 sine = load(sines + at, count);
        read(x, at, count);
        write(at, count, [&](int i) { return fma(x[i], cosine, with_neighbours_swapped(x[i]) * sine); });
      });
    } else {
      for_each_vector(job.pairs, [&](int64_t at, int count) {
        const F32 cosine = load(cosines + at, count);
        const F32 sine = load(sines + at, count);
        read(x, at, count);
        read(y, job.pairs + at, count);
        write(at, count, [&](int i) { return fma(x[i], cosine, -(y[i] * sine)); });
        write(job.pairs + at, count, [&](int i) { return fma(y[i], cosine, x[i] * sine); });
      });
    }
    for_each_vector(job.length - 2 * job.pairs, [&](int64_t at, int count) {
      read(x, 2 * job.pairs + at, count);
      write(2 * job.pairs + at, count, [&](int i) { return x[i]; });
    });
  }
}

/// Tells the compiler the one type.
template <DType kType>
[[gnu::flatten, gnu::noinline]] void turn_rows_of(RopeJob job) {
  job.src.first.dtype = job.dst.first.dtype = kType;
  int64_t head = 0;
  for (; head + 2 <= job.heads; head += 2) turn_heads<2>(job, head);
  for (; head < job.heads; ++head) turn_heads<1>(job, head);
}

void turn_rows(const RopeJob& job) {
  with_float_type(job.src.first.dtype, [&]<DType kType>() { turn_rows_of<kType>(job); });
}

LAYERCHECK_VARIANT(RopeFamily, .turn = turn_rows);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
