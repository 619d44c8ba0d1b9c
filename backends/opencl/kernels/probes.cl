// Kernels that measure or prepare the device itself.
#include "prelude.cl"

#if defined(MMA_TYPE)
#include "mma.cl"

/// Each warp does 16 tensor-core steps a round.
KERNEL multiply_rounds(global float* result, int rounds) {
  const uint bits = get_global_id(0) * 0x9e3779b1u & 0x3bff3bff;
  Sum sums[16][4] = {0};
  for (int round = 0; round < rounds; ++round) {
    UNROLL for (int i = 0; i < 16; ++i) mma(sums[i], (uint4)bits, (uint2)bits);
  }
  Sum total = 0;
  UNROLL for (int i = 0; i < 64; ++i) total += sums[i / 4][i % 4];
  if (total == 1) *result = total;
}
#elif defined(LOCAL_BYTES)
/// Never runs. It builds if the driver takes Hopper's instructions, with all the local memory that they may use.
KERNEL try_wgmma(global uint* result) {
  local uint memory[LOCAL_BYTES / 4];
  __asm__ volatile(HOPPER "wgmma.fence.sync.aligned;" : : "r"((uint)(size_t)memory) : "memory");
  memory[*result] = ITEM;
  SYNC_GROUP;
  *result = memory[ITEM];
}
#elif defined(VECTOR)
/// Each work-item does 12 x 16 vector multiply-adds a round.
KERNEL multiply_rounds(global float* result, int rounds) {
  const float factor = 1.0f / (rounds + 1), term = get_global_id(0) + 2;
  VECTOR sums[12];
  _Pragma("unroll") for (int i = 0; i < 12; ++i) sums[i] = i;
  for (int round = 0; round < rounds; ++round) {
    _Pragma("unroll") for (int i = 0; i < 12 * 16; ++i) sums[i % 12] = sums[i % 12] * factor + term;
  }
  _Pragma("unroll") for (int i = 1; i < 12; ++i) sums[0] += sums[i];
  if (sums[0].s0 == 1) *(global VECTOR*)result = sums[0];
}
#else
INLINE size_t quad_at(int i) {
  return (get_group_id(0) * QUADS + i) * GROUP + ITEM;
}

/// Copies the first half of `data` to the second.
KERNEL copy_half(global uint4* data, int half_quads) {
  uint4 held[QUADS];
  for (int i = 0; i < QUADS; ++i) held[i] = data[quad_at(i)];
  for (int i = 0; i < QUADS; ++i) data[half_quads + quad_at(i)] = held[i];
}

/// Only reads, so that the next kernel does not pay for writing back what this one left in the cache.
KERNEL read_all(global uint4* data, int absent) {
  uint4 seen = 0;
  for (int i = 0; i < QUADS; ++i) seen |= data[quad_at(i)];
  if ((seen.x | seen.y | seen.z | seen.w) == (uint)absent) data[0] = seen;
}

/// Keeps the device busy, without touching memory, while the host queues what is to be timed.
KERNEL linger(global uint4* data, int rounds) {
  uint state = rounds;
  for (int round = 0; round < rounds; ++round) state = state * state | 1;
  if (state == (uint)-rounds) data[0] = state;
}
#endif
