// Hopper's own instructions. A warpgroup is four warps. The first of a work-group only copies, and the others multiply
// straight from local memory and in the background. They meet at rings of buffers. The host spells out each `wgmma`,
// which names all its sums, as a macro; see wgmma.hpp.
#include "warp.cl"

#define WARPGROUP 128

/// The shuffle tells the compiler that all lanes agree, which keeps what follows from it in uniform registers.
INLINE uint warpgroup_number(void) {
  uint number;
  __asm__("shfl.sync.idx.b32 %0, %1, 0, 31, -1;" : "=r"(number) : "r"(ITEM / WARPGROUP));
  return number;
}

#define SET_REGISTERS(way, count) __asm__ volatile(HOPPER "setmaxnreg." way ".sync.aligned.u32 " QUOTED(count) ";")
// Each of three warpgroups starts with 168.
#define SHED_REGISTERS SET_REGISTERS("dec", 56)
#define GAIN_REGISTERS SET_REGISTERS("inc", 224)

/// Each buffer has two barriers, which tell that it is full and that it is free. Turns count the uses of all buffers.
typedef struct {
  uint buffers;
  uint barriers;
  uint count;
  uint bytes;
} Ring;

INLINE uint buffer_at(Ring ring, uint turn) {
  return ring.buffers + turn % ring.count * ring.bytes;
}

INLINE uint full_barrier(Ring ring, uint turn) {
  return ring.barriers + turn % ring.count * 16;
}

/// At least the multiplying warps call this, and then all meet. Each takes few barriers, as it starts one at a time.
INLINE void start_ring(Ring ring, uint fillers, uint reading_warps) {
  const uint barrier = LANE * 8 + (ITEM - WARPGROUP) / 32;
  if (ITEM < WARPGROUP || barrier >= 2 * ring.count) return;
  __asm__ volatile("mbarrier.init.shared.b64 [%0], %1;"
                   :
                   : "r"(ring.barriers + barrier * 8), "r"(barrier % 2 == 0 ? fillers : reading_warps)
                   : "memory");
  __asm__ volatile(HOPPER "fence.mbarrier_init.release.cluster;" : : : "memory");
}

INLINE void await_phase(uint barrier, uint phase) {
  __asm__ volatile(HOPPER
                   "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; "
                   "@!done bra again; }"
                   :
                   : "r"(barrier), "r"(phase % 2)
                   : "memory");
}

INLINE uint await_free(Ring ring, uint turn) {
  await_phase(full_barrier(ring, turn) + 8, turn / ring.count + 1);
  return buffer_at(ring, turn);
}

/// This work-item counts as a filler once the chunks that it has started to copy have arrived.
INLINE void hand_over(Ring ring, uint turn) {
  __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" : : "r"(full_barrier(ring, turn)) : "memory");
}

/// One more filler, which the copy engine stands in for.
INLINE void copy_in_bulk(Ring ring, uint turn, uint address, global const uchar* source, uint bytes) {
  __asm__ volatile(HOPPER
                   "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2; "
                   "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                   :
                   : "r"(address), "l"(source), "r"(bytes), "r"(full_barrier(ring, turn))
                   : "memory");
}

/// The tensor cores see local memory through another path, which needs a fence of its own.
INLINE uint await_full(Ring ring, uint turn) {
  await_phase(full_barrier(ring, turn), turn / ring.count);
  __asm__ volatile(HOPPER "fence.proxy.async.shared::cta;" : : : "memory");
  return buffer_at(ring, turn);
}

INLINE void release(Ring ring, uint turn) {
  __asm__ volatile(HOPPER
                   "{ .reg .pred first; setp.eq.u32 first, %1, 0; @first mbarrier.arrive.shared::cta.b64 _, [%0 + 8]; }"
                   :
                   : "r"(full_barrier(ring, turn)), "r"(LANE)
                   : "memory");
}

/// Two multiplying warpgroups take turns at the tensor cores, so that one multiplies while the other does the rest.
INLINE void await_turn(uint team) {
  __asm__ volatile("bar.sync %0, 256;" : : "r"(1 + team) : "memory");
}

INLINE void pass_turn(uint team) {
  __asm__ volatile("bar.arrive %0, 256;" : : "r"(2 - team) : "memory");
}

/// Tells the tensor cores where a step of a factor lies, in a buffer with panels of `rows` rows; see chunk_address.
INLINE ulong describe_step(uint buffer, uint rows, uint offset) {
  const uint kRowsOf128Bytes = 1 << 30;
  return upsample(8 * 8 | kRowsOf128Bytes, ((buffer & 0x3ffff) / 16 | rows * 8 << 16) + offset / 16);
}

#define BEGIN_PRODUCTS __asm__ volatile(HOPPER "wgmma.fence.sync.aligned;" : : : "memory")
#define COMMIT_PRODUCTS __asm__ volatile(HOPPER "wgmma.commit_group.sync.aligned;" : : : "memory")
#define AWAIT_PRODUCTS_BUT(count) __asm__ volatile(HOPPER "wgmma.wait_group.sync.aligned " #count ";" : : : "memory")

/// Keeps the compiler from moving work on the sums across the three above.
INLINE void pin_sums(float sums[][4], int fragments) {
  UNROLL for (int j = 0; j < fragments; ++j) {
    __asm__ volatile("" : "+f"(sums[j][0]), "+f"(sums[j][1]), "+f"(sums[j][2]), "+f"(sums[j][3]) : : "memory");
  }
}
